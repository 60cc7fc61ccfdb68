//! Python's cache of one repository. It is only read, since the database keeps a copy of its own.
//!
//! `refs/{revision}` holds a commit, and `snapshots/{commit}/{file}` is a link to `blobs/{hash}`.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use weir_link::model::Repository;
use weir_link::store::io_state;
use weir_types::{Error, Interrupt, Result};

use super::digest::Digest;
use super::{Entry, HubSettings, is_commit};

const BLOCK: usize = 1 << 20;

pub struct Cache {
    folder: Option<PathBuf>,
    interrupt: Interrupt,
}

/// The files of one commit, for when the hub may not be asked.
pub struct Snapshot {
    cache: Cache,
    folder: PathBuf,
    commit: String,
}

impl Cache {
    pub fn new(settings: &HubSettings, repository: &str, interrupt: &Interrupt) -> Cache {
        let folder =
            settings.cache.as_ref().map(|root| root.join(format!("models--{}", repository.replace('/', "--"))));
        Cache { folder, interrupt: interrupt.clone() }
    }

    pub fn snapshot(self, revision: &str) -> Option<Snapshot> {
        let folder = self.folder.as_ref()?;
        let commit = match is_commit(revision) {
            true => revision.to_lowercase(),
            false => fs::read_to_string(folder.join("refs").join(revision)).ok()?.trim().to_owned(),
        };
        let folder = folder.join("snapshots").join(&commit);
        (is_commit(&commit) && folder.is_dir()).then_some(Snapshot { cache: self, folder, commit })
    }

    /// It is read through for this, since a damaged one should cost a download and not the statement.
    pub fn whole_blob(&self, name: &str, entry: &Entry) -> Result<Option<PathBuf>> {
        let blob = self.folder.as_ref().map(|folder| folder.join("blobs").join(&entry.hash));
        let blob = blob.filter(|blob| blob.metadata().is_ok_and(|it| it.is_file() && it.len() == entry.size));
        let blob = blob.filter(|blob| self.read(blob, name, Some(&entry.hash), &mut |_| Ok(())).is_ok());
        self.interrupt.check().map(|()| blob)
    }

    pub fn read(
        &self,
        path: &Path,
        name: &str,
        hash: Option<&str>,
        take: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let failed = |cause| Error::new(io_state(&cause), format!("could not read {name} in the cache: {cause}"));
        let (mut file, mut block) = (File::open(path).map_err(failed)?, vec![0; BLOCK]);
        let size = file.metadata().map_err(failed)?.len();
        let mut digest = hash.and_then(|hash| Digest::new(hash, size));
        while let count @ 1.. = file.read(&mut block).map_err(failed)? {
            self.interrupt.check()?;
            digest.iter_mut().for_each(|digest| digest.add(&block[..count]));
            take(&block[..count])?;
        }
        digest.map_or(Ok(()), |digest| digest.check(name))
    }
}

impl Repository for Snapshot {
    fn commit(&self) -> Option<&str> {
        Some(&self.commit)
    }

    fn size(&mut self, name: &str) -> Result<Option<u64>> {
        Ok(self.folder.join(name).metadata().ok().filter(|it| it.is_file()).map(|it| it.len()))
    }

    /// Where the file system has no links, nothing tells a file's hash.
    fn read(&mut self, name: &str, take: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let path = self.folder.join(name);
        let blob = path.read_link().ok();
        self.cache.read(&path, name, blob.as_ref().and_then(|blob| blob.file_name()?.to_str()), take)
    }
}
