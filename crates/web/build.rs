//! Lists the console's built files, for `console.rs` to embed.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let folder = |name| env::var_os(name).map(PathBuf::from).ok_or(io::ErrorKind::NotFound);
    let root = folder("CARGO_MANIFEST_DIR")?.join("../../console/dist");
    // Relative, so that a checkout which is moved is not built again.
    println!("cargo::rerun-if-changed=../../console/dist");
    let mut names = Vec::new();
    if root.is_dir() {
        list(&root, "", &mut names)?;
    }
    names.sort();
    let mut code = String::from("&[\n");
    for name in names {
        let path = format!("/../../console/dist{name}");
        let _ = writeln!(code, "({name:?}, include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {path:?}))),");
    }
    fs::write(folder("OUT_DIR")?.join("files.rs"), code + "]")
}

fn list(folder: &Path, prefix: &str, names: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = format!("{prefix}/{}", entry.file_name().to_string_lossy());
        match entry.path().is_dir() {
            _ if name.contains("/.") => {}
            true => list(&entry.path(), &name, names)?,
            false => names.push(name),
        }
    }
    Ok(())
}
