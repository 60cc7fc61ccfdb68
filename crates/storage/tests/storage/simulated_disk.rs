//! A disk in memory that knows what has been flushed. A crash keeps that, and any of the other sectors and names.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;
use weir_storage::{Disk, DiskFile};

const SECTOR: usize = 512;

#[derive(Clone, Default)]
pub struct SimulatedDisk(Arc<Mutex<State>>);

/// Takes away a name, gives one to a file, or both at once.
type Rename = (Option<String>, Option<(String, usize)>);
type Observer = Box<dyn FnMut(&Contents) + Send>;

#[derive(Default)]
struct State {
    contents: Contents,
    is_locked: bool,
    is_full: bool,
    fails_flushes: bool,
    flushes: usize,
    observer: Option<Observer>,
}

#[derive(Default)]
pub struct Contents {
    files: Vec<File>,
    names: BTreeMap<String, usize>,
    flushed_names: BTreeMap<String, usize>,
    renames: Vec<Rename>,
}

#[derive(Default)]
struct File {
    bytes: Vec<u8>,
    flushed: Vec<u8>,
    writes: Vec<(usize, Vec<u8>)>,
}

struct Handle(SimulatedDisk, usize);

struct Guard(SimulatedDisk);

impl SimulatedDisk {
    /// What a power cut now might leave.
    pub fn crash(&self, rng: &mut Rng) -> SimulatedDisk {
        self.0.lock().contents.crash(rng)
    }

    /// What killing the process now leaves: every write.
    pub fn copy(&self) -> SimulatedDisk {
        let contents = &self.0.lock().contents;
        SimulatedDisk::of(contents.names.iter().map(|(name, file)| (name.clone(), contents.files[*file].bytes.clone())))
    }

    /// Calls `observer` before each change.
    pub fn observe(&self, observer: impl FnMut(&Contents) + Send + 'static) {
        self.0.lock().observer = Some(Box::new(observer));
    }

    /// While it is full, no file can grow.
    pub fn set_full(&self, is_full: bool) {
        self.0.lock().is_full = is_full;
    }

    pub fn fail_flushes(&self, fails: bool) {
        self.0.lock().fails_flushes = fails;
    }

    pub fn flushes(&self) -> usize {
        self.0.lock().flushes
    }

    pub fn names(&self, prefix: &str) -> Vec<String> {
        self.list().unwrap().into_iter().filter(|name| name.starts_with(prefix)).collect()
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        let contents = &self.0.lock().contents;
        contents.files[contents.names[name]].bytes.clone()
    }

    /// A copy in which one file has been changed.
    pub fn with(&self, name: &str, edit: impl FnOnce(&mut Vec<u8>)) -> SimulatedDisk {
        let mut files: BTreeMap<_, _> =
            self.names("").into_iter().map(|name| (name.clone(), self.read(&name))).collect();
        edit(files.get_mut(name).unwrap());
        SimulatedDisk::of(files)
    }

    fn of(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> SimulatedDisk {
        let mut contents = Contents::default();
        for (name, bytes) in files {
            contents.names.insert(name, contents.files.len());
            contents.files.push(File { flushed: bytes.clone(), bytes, writes: Vec::new() });
        }
        contents.flushed_names = contents.names.clone();
        SimulatedDisk(Arc::new(Mutex::new(State { contents, ..State::default() })))
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> io::Result<T>) -> io::Result<T> {
        let state = &mut *self.0.lock();
        state.observer.iter_mut().for_each(|observer| observer(&state.contents));
        change(state)
    }
}

impl Contents {
    pub fn crash(&self, rng: &mut Rng) -> SimulatedDisk {
        let mut names = self.flushed_names.clone();
        for (old, new) in self.renames.iter().filter(|_| rng.bool()) {
            names.retain(|name, _| Some(name) != old.as_ref());
            names.extend(new.clone());
        }
        let survival = [0.0, 0.5, 0.95, 1.0][rng.usize(..4)];
        SimulatedDisk::of(names.into_iter().map(|(name, file)| {
            let File { flushed, writes, .. } = &self.files[file];
            let mut bytes = flushed.clone();
            for (offset, written) in writes {
                let (head, rest) = written.split_at(written.len().min(SECTOR - offset % SECTOR));
                let mut at = *offset;
                for sector in [head].into_iter().chain(rest.chunks(SECTOR)) {
                    if rng.f64() < survival {
                        put(&mut bytes, at, sector);
                    }
                    at += sector.len();
                }
            }
            (name, bytes)
        }))
    }

    fn rename(&mut self, old: Option<&str>, new: Option<&str>) -> io::Result<usize> {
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
}

impl Disk for SimulatedDisk {
    fn describe(&self) -> String {
        "simulated".to_owned()
    }

    fn lock(&self) -> io::Result<Box<dyn Send + Sync>> {
        if std::mem::replace(&mut self.0.lock().is_locked, true) {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        Ok(Box::new(Guard(self.clone())))
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.0.lock().contents.names.keys().cloned().collect())
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(Handle(self.clone(), self.change(|state| state.contents.rename(None, Some(name)))?)))
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        let file = *self.0.lock().contents.names.get(name).ok_or(io::ErrorKind::NotFound)?;
        Ok(Box::new(Handle(self.clone(), file)))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.change(|state| state.contents.rename(Some(from), Some(to)).map(drop))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.change(|state| state.contents.rename(Some(name), None).map(drop))
    }

    fn sync_folder(&self) -> io::Result<()> {
        self.change(|State { contents, .. }| {
            (contents.flushed_names, contents.renames) = (contents.names.clone(), Vec::new());
            Ok(())
        })
    }
}

impl DiskFile for Handle {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.0.lock().contents.files[self.1].bytes.len() as u64)
    }

    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        let file = &self.0.0.lock().contents.files[self.1].bytes;
        bytes.copy_from_slice(
            file.get(offset as usize..offset as usize + bytes.len()).ok_or(io::ErrorKind::UnexpectedEof)?,
        );
        Ok(())
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.0.change(|state| {
            let file = &mut state.contents.files[self.1];
            if state.is_full && offset as usize + bytes.len() > file.bytes.len() {
                return Err(io::ErrorKind::StorageFull.into());
            }
            put(&mut file.bytes, offset as usize, bytes);
            file.writes.push((offset as usize, bytes.to_vec()));
            Ok(())
        })
    }

    fn sync(&self) -> io::Result<()> {
        self.0.change(|state| {
            state.flushes += 1;
            let File { flushed, writes, .. } = &mut state.contents.files[self.1];
            // As on Linux, a failed flush forgets its writes, and a second try reports success.
            let writes = std::mem::take(writes);
            if state.fails_flushes {
                return Err(io::Error::other("simulated failure"));
            }
            writes.iter().for_each(|(offset, bytes)| put(flushed, *offset, bytes));
            Ok(())
        })
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.0.0.lock().is_locked = false;
    }
}

fn put(file: &mut Vec<u8>, offset: usize, bytes: &[u8]) {
    file.extend_from_slice(&vec![0; (offset + bytes.len()).saturating_sub(file.len())]);
    file[offset..offset + bytes.len()].copy_from_slice(bytes);
}
