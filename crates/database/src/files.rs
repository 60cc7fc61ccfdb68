//! Which of the machine's files SQL may read and write.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use weir_types::{Error, Result, SqlState, error};

#[derive(Clone, Debug, Default)]
pub enum Files {
    /// Whatever the process may. For a database embedded in the user's own program.
    #[default]
    Anywhere,
    /// Only what lies under these folders once links are resolved. A relative path starts at the first.
    Under(Vec<PathBuf>),
}

impl Files {
    pub(crate) fn open(&self, name: &str) -> Result<File> {
        File::open(self.resolve(name)?).map_err(|cause| io_error(&format!("open file \"{name}\" for reading"), &cause))
    }

    pub(crate) fn create(&self, name: &str) -> Result<File> {
        let path = self.resolve(name)?;
        File::create(path).map_err(|cause| io_error(&format!("open file \"{name}\" for writing"), &cause))
    }

    fn resolve(&self, name: &str) -> Result<PathBuf> {
        let Files::Under(folders) = self else { return Ok(name.into()) };
        let refusal = || {
            error!(INSUFFICIENT_PRIVILEGE, "file \"{name}\" is outside the folders that the server may use")
                .with_hint("Start the server with --files, or use psql's \\copy for a file on the client.")
        };
        let path = real_path(&folders.first().ok_or_else(refusal)?.join(name)).ok_or_else(refusal)?;
        if !folders.iter().filter_map(|folder| folder.canonicalize().ok()).any(|folder| path.starts_with(folder)) {
            return Err(refusal());
        }
        // Opening a pipe would block where no cancel request reaches.
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(error!(WRONG_OBJECT_TYPE, "\"{name}\" is not a regular file"));
        }
        Ok(path)
    }
}

pub(crate) fn io_error(action: &str, cause: &io::Error) -> Error {
    let code = match cause.kind() {
        io::ErrorKind::NotFound => SqlState::UNDEFINED_FILE,
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => SqlState::INSUFFICIENT_PRIVILEGE,
        io::ErrorKind::IsADirectory | io::ErrorKind::NotADirectory => SqlState::WRONG_OBJECT_TYPE,
        io::ErrorKind::StorageFull => SqlState::DISK_FULL,
        _ => SqlState::IO_ERROR,
    };
    let cause = cause.to_string();
    let reason = cause.split(" (os error").next().unwrap_or_default();
    Error::new(code, format!("could not {action}: {reason}"))
}

/// Where a path leads, even if its last parts do not exist yet, so that a refusal says nothing of what exists
/// outside. `None` for a link that leads nowhere, which creating the file would follow, and for `..` after a missing
/// part.
fn real_path(path: &Path) -> Option<PathBuf> {
    let mut missing = Vec::new();
    let mut existing = path;
    while existing.symlink_metadata().is_err() {
        missing.push(existing.file_name()?);
        existing = existing.parent()?;
    }
    let mut real = existing.canonicalize().ok()?;
    real.extend(missing.iter().rev());
    Some(real)
}
