//! The files of a simulated disk: as a reader finds them, as they have been flushed, and the changes in between.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use fastrand::Rng;

use crate::SimulatedDisk;

const SECTOR: usize = 512;

#[derive(Clone, Default)]
pub struct Contents {
    pub(crate) files: Vec<File>,
    pub(crate) names: BTreeMap<String, usize>,
    flushed_names: BTreeMap<String, usize>,
    renames: Vec<Rename>,
}

/// Takes away a name, gives one to a file, or both at once.
type Rename = (Option<String>, Option<(String, usize)>);

#[derive(Clone, Default)]
pub(crate) struct File {
    pub bytes: Arc<Vec<u8>>,
    flushed: Arc<Vec<u8>>,
    writes: Vec<(usize, Vec<u8>)>,
}

impl Contents {
    /// What a power cut might leave: all that was flushed, and any of the other sectors and changes of names.
    pub fn crash(&self, rng: &mut Rng) -> SimulatedDisk {
        let mut names = self.flushed_names.clone();
        for (old, new) in self.renames.iter().filter(|_| rng.bool()) {
            names.retain(|name, _| Some(name) != old.as_ref());
            names.extend(new.clone());
        }
        let files = names.into_iter().map(|(name, file)| (name, self.files[file].crash(rng)));
        SimulatedDisk::holding(Contents::flushed(files))
    }

    /// What killing the process leaves: every change, and no more of them flushed than before.
    pub fn kill(&self) -> SimulatedDisk {
        SimulatedDisk::holding(self.clone())
    }

    pub(crate) fn flushed(files: impl IntoIterator<Item = (String, Arc<Vec<u8>>)>) -> Contents {
        let mut contents = Contents::default();
        for (name, bytes) in files {
            contents.names.insert(name, contents.files.len());
            contents.files.push(File { flushed: bytes.clone(), bytes, writes: Vec::new() });
        }
        contents.flush_names();
        contents
    }

    pub(crate) fn used(&self) -> usize {
        self.names.values().map(|file| self.files[*file].bytes.len()).sum()
    }

    /// Empty for a file that has been removed.
    pub(crate) fn name_of(&self, file: usize) -> String {
        self.names.iter().find(|(_, named)| **named == file).map(|(name, _)| name.clone()).unwrap_or_default()
    }

    /// With no old name it creates a file, and with no new one it removes it.
    pub(crate) fn rename(&mut self, old: Option<&str>, new: Option<&str>) -> io::Result<usize> {
        let file = match old {
            Some(old) => self.names.remove(old).ok_or(io::ErrorKind::NotFound)?,
            None => {
                self.files.push(File::default());
                self.files.len() - 1
            }
        };
        let new = new.map(|new| (new.to_owned(), file));
        self.names.extend(new.clone());
        self.renames.push((old.map(str::to_owned), new));
        Ok(file)
    }

    pub(crate) fn flush_names(&mut self) {
        (self.flushed_names, self.renames) = (self.names.clone(), Vec::new());
    }
}

impl File {
    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        put(&mut self.bytes, offset, bytes);
        self.writes.push((offset, bytes.to_vec()));
    }

    pub fn flush(&mut self) {
        self.writes.drain(..).for_each(|(offset, bytes)| put(&mut self.flushed, offset, &bytes));
    }

    /// As on Linux after a failed flush: readers still find the writes, and no later flush saves them.
    pub fn forget_writes(&mut self) {
        self.writes.clear();
    }

    fn crash(&self, rng: &mut Rng) -> Arc<Vec<u8>> {
        let (mut bytes, survival) = (self.flushed.clone(), [0.0, 0.5, 0.95, 1.0][rng.usize(..4)]);
        for (offset, written) in &self.writes {
            let (head, rest) = written.split_at(written.len().min(SECTOR - offset % SECTOR));
            let mut at = *offset;
            for sector in [head].into_iter().chain(rest.chunks(SECTOR)) {
                if rng.f64() < survival {
                    put(&mut bytes, at, sector);
                }
                at += sector.len();
            }
        }
        bytes
    }
}

fn put(file: &mut Arc<Vec<u8>>, offset: usize, bytes: &[u8]) {
    let file = Arc::make_mut(file);
    file.extend_from_slice(&vec![0; (offset + bytes.len()).saturating_sub(file.len())]);
    file[offset..offset + bytes.len()].copy_from_slice(bytes);
}
