//! The superuser's password: from `WEIR_PASSWORD`, or else generated once into the data folder.

use std::env::{self, VarError};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use weir::Database;

const FILE_NAME: &str = "password";

pub fn settle(database: &Database, data: &Path) -> Result<()> {
    let file = data.join(FILE_NAME);
    match env::var("WEIR_PASSWORD") {
        Ok(password) if !password.is_empty() => {
            // A generated password that no longer works would only mislead.
            if database.set_password(&password)? && file.exists() {
                fs::remove_file(&file).with_context(|| format!("could not remove {}", file.display()))?;
            }
            return Ok(());
        }
        Err(VarError::NotUnicode(_)) => bail!("WEIR_PASSWORD is not UTF-8"),
        _ if database.has_password() => {}
        _ => {
            // The file comes first: after a crash between the two steps, the next start makes a new password.
            let password = weir_server::generate_password()?;
            write_private(data, &file, &password).with_context(|| format!("could not write {}", file.display()))?;
            database.set_password(&password)?;
        }
    }
    if file.exists() {
        tracing::info!("the password of the user weir is in {}", file.display());
    }
    Ok(())
}

/// A temporary file is readable by its owner alone from the moment that it exists.
fn write_private(folder: &Path, file: &Path, password: &str) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(draft, "{password}")?;
    draft.as_file().sync_all()?;
    draft.persist(file)?;
    File::open(folder)?.sync_all()
}
