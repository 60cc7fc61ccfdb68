//! Checks the crates' manifests against the layering that `docs/architecture.md` describes.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use toml::{Table, Value};

/// By folder, lowest first. A crate may use only those in earlier rows, in its tests too.
const LAYERS: &[&[&str]] = &[
    &["types", "disk", "slt", "postings", "spelling", "tagger", "transformer"],
    &["encoding", "simulation", "generator", "address", "contact", "language"],
    &["parser", "storage", "files", "matching", "search", "tsearch", "entity", "sentiment", "classify"],
    &["functions", "link", "document"],
    &["plan", "connect", "message", "quality", "text"],
    &["exec"],
    &["stream"],
    &["database"],
    &["columnar"],
    &["server"],
    &["web"],
    &["weir"],
];

/// What a crate must not know of, though it lies beneath.
const APART: &[(&str, &str)] = &[
    ("functions", "storage"),
    ("plan", "storage"),
    ("link", "storage"),
    ("connect", "storage"),
    ("database", "connect"),
    ("text", "transformer"),
    ("database", "transformer"),
];

/// Outside libraries, by the start of their names, and the only crates that may use them.
const CONFINED: &[(&str, &[&str])] = &[
    ("datafusion", &["columnar"]),
    ("candle", &["transformer"]),
    ("tokio", &["columnar", "connect"]),
    ("futures", &["columnar", "connect"]),
    ("rustls", &["server", "connect", "web"]),
];

pub fn check(crates: &Path) -> Result<()> {
    let (mut checked, mut faults) = (0, Vec::new());
    for entry in fs::read_dir(crates).with_context(|| format!("could not read {}", crates.display()))? {
        let folder = entry?.path();
        let (manifest, name) = (folder.join("Cargo.toml"), folder.file_name().unwrap_or_default().to_string_lossy());
        if !manifest.is_file() {
            continue;
        }
        checked += 1;
        let manifest: Table = fs::read_to_string(&manifest)?.parse().with_context(|| manifest.display().to_string())?;
        match layer(&name) {
            Some(own) => faults.extend(dependencies(&manifest).into_iter().filter_map(|used| fault(&name, own, used))),
            None => faults.push(format!("{name} has no layer; give it one in xtask/src/layers.rs")),
        }
    }
    faults.sort();
    ensure!(faults.is_empty(), "the layering is broken:\n{}", faults.join("\n"));
    ensure!(checked > 0, "{} holds no crate", crates.display());
    println!("{checked} crates keep to their layers");
    Ok(())
}

fn layer(name: &str) -> Option<usize> {
    LAYERS.iter().position(|row| row.contains(&name))
}

fn fault(name: &str, own: usize, package: &str) -> Option<String> {
    let Some(used) = package.strip_prefix("weir-").or((package == "weir").then_some(package)) else {
        let (_, users) = CONFINED.iter().find(|(start, users)| package.starts_with(start) && !users.contains(&name))?;
        return Some(format!("{name} uses {package}, which is only for {}", users.join(" and ")));
    };
    if layer(used).is_none_or(|layer| layer >= own) {
        return Some(format!("{name} uses {used}, which is not beneath it"));
    }
    APART.contains(&(name, used)).then(|| format!("{name} uses {used}, which it must know nothing of"))
}

/// The packages named by every kind of dependency, for any target.
fn dependencies(manifest: &Table) -> Vec<&str> {
    let tables = |value| Value::as_table(value).into_iter().flatten();
    let targets = manifest.get("target").into_iter().flat_map(tables).flat_map(|(_, target)| tables(target));
    let lists = manifest.iter().chain(targets).filter(|(key, _)| key.ends_with("dependencies"));
    let entries = lists.flat_map(|(_, list)| tables(list));
    entries.map(|(key, entry)| entry.get("package").and_then(Value::as_str).unwrap_or(key)).collect()
}
