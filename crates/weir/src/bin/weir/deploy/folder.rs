//! A folder of definitions: finding and reading its files, and bringing it up to date with an export.

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use weir_database::EXPORT_MARK;
use weir_parser::ast::Statement;

use crate::text;

/// All that an export writes lies under these.
const EXPORTED: [&str; 4] = ["schemas", "roles", "extensions", "privileges.sql"];

#[derive(Default)]
pub struct Changes {
    pub written: usize,
    pub removed: usize,
}

/// Its SQL files at any depth, in order of path. Whatever cannot be read is an error, since it would read as a drop.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut waiting, mut seen, mut files) = (vec![folder.to_owned()], BTreeSet::new(), Vec::new());
    while let Some(folder) = waiting.pop() {
        let failed = || format!("could not read the folder {}", folder.display());
        // Links may lead in a circle.
        if !seen.insert(folder.canonicalize().with_context(failed)?) {
            continue;
        }
        for entry in fs::read_dir(&folder).with_context(failed)? {
            let path = entry.with_context(failed)?.path();
            // What version control, editors and file managers keep for themselves.
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if name.starts_with(['.', '#', '~']) || name == "__MACOSX" {
                continue;
            }
            if path.is_dir() {
                waiting.push(path);
            } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sql")) {
                files.push(path);
            }
        }
    }
    files.sort();
    Ok(files)
}

/// A file's text. If none of its lines ends in a plain LF, an editor or git has chosen their ends, and LF comes back.
/// Otherwise a CR is part of a definition.
pub fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = text::open(path).and_then(|mut file| file.read_to_end(&mut bytes));
    read.with_context(|| format!("could not read {}", path.display()))?;
    let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let good = &text[..text.find('\0').unwrap_or(text.len())];
    if good.len() < bytes.len() {
        let column = good.rsplit(['\n', '\r']).next().unwrap_or_default().chars().count() + 1;
        bail!(
            "{}:{}:{column}: this is not UTF-8; save the file as UTF-8",
            path.display(),
            text::count_line_ends(good) + 1
        );
    }
    let is_converted = text.matches('\n').count() == text.matches("\r\n").count();
    let text = if is_converted { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.to_owned() };
    // These two lines of a dump are for psql.
    Ok(match text.starts_with("--\n-- PostgreSQL database dump") {
        true => text.replace("\n\\restrict ", "\n-- ").replace("\n\\unrestrict ", "\n-- "),
        false => text,
    })
}

/// Likewise, for SQL that must leave the transaction open. One that does not parse is left to the server to report.
pub fn read_first(path: &Path) -> Result<String> {
    let sql = read(path)?;
    let ends = |it: &weir_parser::Parsed| matches!(it.statement, Statement::Commit { .. } | Statement::Rollback { .. });
    let is_ended = weir_parser::parse(&sql).is_ok_and(|statements| statements.iter().any(ends));
    ensure!(!is_ended, "{} runs within the deployment's transaction, so it cannot COMMIT or ROLLBACK", path.display());
    Ok(sql)
}

pub fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

/// Writes the files that differ, and removes those of an earlier export that are not among them.
pub fn write(folder: &Path, files: &[(&str, &str)]) -> Result<Changes> {
    if let Some((name, _)) = files.iter().find(|(name, _)| !is_exported(Path::new(name))) {
        return Err(anyhow!("the server names a file {name:?}, which has no place in an export"));
    }
    let (mut changes, mut current) = (Changes::default(), BTreeSet::new());
    for (name, text) in files {
        let path = folder.join(name);
        if fs::read(&path).ok().is_none_or(|old| old != text.as_bytes()) {
            let written = fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| fs::write(&path, text));
            written.with_context(|| format!("could not write {}", path.display()))?;
            changes.written += 1;
        }
        current.insert(path);
    }
    let mut waiting = Vec::from(EXPORTED.map(|name| folder.join(name)));
    while let Some(path) = waiting.pop() {
        // No link is followed.
        let Ok(found) = path.symlink_metadata() else { continue };
        if found.is_dir() {
            waiting.extend(fs::read_dir(&path)?.filter_map(|entry| Some(entry.ok()?.path())));
        } else if found.is_file() && !current.contains(&path) && is_own(folder, &path) {
            fs::remove_file(&path).with_context(|| format!("could not remove {}", path.display()))?;
            changes.removed += 1;
            let mut parents = path.ancestors().skip(1).take_while(|parent| *parent != folder);
            let _ = parents.try_for_each(fs::remove_dir);
        }
    }
    Ok(changes)
}

fn is_own(folder: &Path, path: &Path) -> bool {
    path.strip_prefix(folder).is_ok_and(is_exported) && read(path).is_ok_and(|text| text.starts_with(EXPORT_MARK))
}

/// Whether an export could have a file of this name.
fn is_exported(name: &Path) -> bool {
    let is_safe =
        |part: &str| part.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || b"_-".contains(&it));
    let is_part = |part: Component<'_>| part.as_os_str().to_str().is_some_and(is_safe);
    EXPORTED.iter().any(|top| name.starts_with(top))
        && name.extension().is_some_and(|extension| extension == "sql")
        && name.with_extension("").components().all(is_part)
}
