//! The one place that touches files. Tests put a disk here that loses, tears and reorders unflushed writes.

mod direct;

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::PathBuf;

use crate::direct::DirectFile;

/// A flat folder of files. Creating, renaming or removing one is durable only after [`Disk::sync_folder`].
pub trait Disk: Send + Sync {
    /// What to call the folder in messages.
    fn describe(&self) -> String;
    /// Creates the folder if need be, and keeps other openers out until the guard is dropped or the process ends.
    /// Fails with [`io::ErrorKind::WouldBlock`] if another holds it.
    fn lock(&self) -> io::Result<Box<dyn Send + Sync>>;
    fn list(&self) -> io::Result<Vec<String>>;
    /// Creates an empty file, in place of any of that name.
    fn create(&self, name: &str) -> io::Result<Box<dyn DiskFile>>;
    fn open(&self, name: &str) -> io::Result<Box<dyn DiskFile>>;
    /// Opens a file for writes that mostly start where the last one ended, and are flushed at once. A write may put
    /// zeros after its end, up to the next multiple of 4 KiB.
    fn open_to_append(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        self.open(name)
    }
    /// Replaces `to` atomically. Open handles follow the file.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    fn remove(&self, name: &str) -> io::Result<()>;
    fn sync_folder(&self) -> io::Result<()>;
}

/// An open file. A write is durable only after [`DiskFile::sync`].
pub trait DiskFile: Send + Sync {
    fn size(&self) -> io::Result<u64>;
    /// Fills all of `bytes`, or fails.
    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()>;
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;
}

/// A folder of the operating system's, whose files only their owner can read.
#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

impl Folder {
    pub fn new(path: impl Into<PathBuf>) -> Folder {
        Folder(path.into())
    }

    /// Fails where the system or the file system has no direct I/O.
    fn direct_file(&self, name: &str) -> io::Result<File> {
        cfg_select! {
            target_os = "linux" => OpenOptions::new().write(true).custom_flags(libc::O_DIRECT).open(self.0.join(name)),
            _ => Err(io::Error::new(io::ErrorKind::Unsupported, name)),
        }
    }

    fn file(&self, name: &str, create: bool) -> io::Result<File> {
        OpenOptions::new().read(true).write(true).create(create).truncate(create).mode(0o600).open(self.0.join(name))
    }
}

impl Disk for Folder {
    fn describe(&self) -> String {
        self.0.display().to_string()
    }

    fn lock(&self) -> io::Result<Box<dyn Send + Sync>> {
        if !self.0.is_dir() {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
            File::open(self.0.join(".."))?.sync_all()?;
        }
        let file = self.file("lock", true)?;
        match file.try_lock() {
            Ok(()) => Ok(Box::new(FolderLock(file))),
            Err(TryLockError::WouldBlock) => Err(io::ErrorKind::WouldBlock.into()),
            Err(TryLockError::Error(cause)) => Err(cause),
        }
    }

    fn list(&self) -> io::Result<Vec<String>> {
        fs::read_dir(&self.0)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(self.file(name, true)?))
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(self.file(name, false)?))
    }

    fn open_to_append(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        let cached = self.file(name, false)?;
        match self.direct_file(name) {
            Ok(direct) => Ok(Box::new(DirectFile::new(cached, direct))),
            Err(_) => Ok(Box::new(cached)),
        }
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.0.join(from), self.0.join(to))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.0.join(name))
    }

    fn sync_folder(&self) -> io::Result<()> {
        File::open(&self.0)?.sync_all()
    }
}

impl DiskFile for File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.read_exact_at(bytes, offset)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.write_all_at(bytes, offset)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }
}

/// Unlocks explicitly, since a child process between its fork and its exec would keep a closed file locked.
struct FolderLock(File);

impl Drop for FolderLock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
