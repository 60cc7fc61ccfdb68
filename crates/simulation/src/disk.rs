//! A disk in memory that can be watched, filled up, switched off, and made to fail or ignore any call.

use std::io;
use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;
use weir_disk::{Disk, DiskFile};

use crate::Contents;

/// Clones are the same disk.
#[derive(Clone, Default)]
pub struct SimulatedDisk(Arc<Mutex<State>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Lock,
    List,
    Open,
    Size,
    Read,
    Create,
    Write,
    Flush,
    Rename,
    Remove,
    FlushFolder,
}

#[derive(Debug)]
pub struct Call {
    pub action: Action,
    /// The file's name at the time, or empty.
    pub name: String,
}

type Choice = Box<dyn FnMut(&Call) -> bool + Send>;
type Observer = Box<dyn FnMut(&Call, &Contents) + Send>;

#[derive(Default)]
struct State {
    contents: Contents,
    is_locked: bool,
    capacity: Option<usize>,
    /// The changes that are left before the power goes.
    power: Option<usize>,
    flushes: usize,
    observer: Option<Observer>,
    fails: Option<Choice>,
    ignores: Option<Choice>,
}

struct Handle(SimulatedDisk, usize);

struct Guard(SimulatedDisk);

impl Action {
    pub fn is_change(self) -> bool {
        !matches!(self, Action::Lock | Action::List | Action::Open | Action::Size | Action::Read)
    }
}

impl SimulatedDisk {
    /// See [`Contents::crash`].
    pub fn crash(&self, rng: &mut Rng) -> SimulatedDisk {
        self.0.lock().contents.crash(rng)
    }

    /// See [`Contents::kill`].
    pub fn copy(&self) -> SimulatedDisk {
        self.0.lock().contents.kill()
    }

    /// Calls `observer` before each change.
    pub fn observe(&self, observer: impl FnMut(&Call, &Contents) + Send + 'static) {
        self.0.lock().observer = Some(Box::new(observer));
    }

    /// The calls that `fails` picks fail. A failed write is half done, and a failed flush loses its writes for good.
    pub fn fail(&self, fails: impl FnMut(&Call) -> bool + Send + 'static) {
        self.0.lock().fails = Some(Box::new(fails));
    }

    /// The flushes that `ignores` picks succeed and do nothing, as if the code had left them out.
    pub fn ignore_flushes(&self, ignores: impl FnMut(&Call) -> bool + Send + 'static) {
        self.0.lock().ignores = Some(Box::new(ignores));
    }

    /// After so many more changes, every call fails and does nothing.
    pub fn cut_power_after(&self, changes: usize) {
        self.0.lock().power = Some(changes);
    }

    pub fn is_off(&self) -> bool {
        self.0.lock().power == Some(0)
    }

    /// Lets the files grow by only so many bytes from now on, or without limit.
    pub fn leave_room(&self, bytes: Option<usize>) {
        let state = &mut *self.0.lock();
        state.capacity = bytes.map(|bytes| state.contents.used() + bytes);
    }

    /// The size of all files.
    pub fn used(&self) -> usize {
        self.0.lock().contents.used()
    }

    pub fn flushes(&self) -> usize {
        self.0.lock().flushes
    }

    pub fn names(&self, prefix: &str) -> Vec<String> {
        self.0.lock().contents.names.keys().filter(|name| name.starts_with(prefix)).cloned().collect()
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        let contents = &self.0.lock().contents;
        contents.files[contents.names[name]].bytes.to_vec()
    }

    /// A copy, all flushed, in which one file has been changed.
    pub fn with(&self, name: &str, edit: impl FnOnce(&mut Vec<u8>)) -> SimulatedDisk {
        let mut edited = self.read(name);
        edit(&mut edited);
        let contents = &self.0.lock().contents;
        let files = contents.names.iter().map(|(name, file)| (name.clone(), contents.files[*file].bytes.clone()));
        SimulatedDisk::holding(Contents::flushed(files.chain([(name.to_owned(), Arc::new(edited))])))
    }

    pub(crate) fn holding(contents: Contents) -> SimulatedDisk {
        SimulatedDisk(Arc::new(Mutex::new(State { contents, ..State::default() })))
    }

    fn call<T>(&self, action: Action, name: &str, run: impl FnOnce(&mut State) -> io::Result<T>) -> io::Result<T> {
        let state = &mut *self.0.lock();
        if state.admit(&Call { action, name: name.to_owned() })? { run(state) } else { Err(failure()) }
    }
}

impl State {
    /// Says whether the call is to succeed. With no power, it is an error.
    fn admit(&mut self, call: &Call) -> io::Result<bool> {
        if self.power == Some(0) {
            return Err(io::Error::other("the power is off"));
        }
        if call.action.is_change() {
            self.power = self.power.map(|left| left - 1);
            self.observer.iter_mut().for_each(|observer| observer(call, &self.contents));
        }
        Ok(!self.fails.as_mut().is_some_and(|fails| fails(call)))
    }

    fn obeys(&mut self, call: &Call) -> bool {
        !self.ignores.as_mut().is_some_and(|ignores| ignores(call))
    }
}

impl Disk for SimulatedDisk {
    fn describe(&self) -> String {
        "simulated".to_owned()
    }

    fn lock(&self) -> io::Result<Box<dyn Send + Sync>> {
        match self.call(Action::Lock, "", |state| Ok(std::mem::replace(&mut state.is_locked, true)))? {
            true => Err(io::ErrorKind::WouldBlock.into()),
            false => Ok(Box::new(Guard(self.clone()))),
        }
    }

    fn list(&self) -> io::Result<Vec<String>> {
        self.call(Action::List, "", |state| Ok(state.contents.names.keys().cloned().collect()))
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        let file = self.call(Action::Create, name, |state| state.contents.rename(None, Some(name)))?;
        Ok(Box::new(Handle(self.clone(), file)))
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        let file = self.call(Action::Open, name, |state| Ok(state.contents.names.get(name).copied()))?;
        Ok(Box::new(Handle(self.clone(), file.ok_or(io::ErrorKind::NotFound)?)))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.call(Action::Rename, from, |state| state.contents.rename(Some(from), Some(to)).map(drop))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.call(Action::Remove, name, |state| state.contents.rename(Some(name), None).map(drop))
    }

    fn sync_folder(&self) -> io::Result<()> {
        self.call(Action::FlushFolder, "", |state| {
            if state.obeys(&Call { action: Action::FlushFolder, name: String::new() }) {
                state.contents.flush_names();
            }
            Ok(())
        })
    }
}

impl Handle {
    /// `run` is told whether the call is to succeed.
    fn call<T>(&self, action: Action, run: impl FnOnce(&mut State, &Call, bool) -> io::Result<T>) -> io::Result<T> {
        let state = &mut *self.0.0.lock();
        let call = Call { action, name: state.contents.name_of(self.1) };
        let succeeds = state.admit(&call)?;
        run(state, &call, succeeds).and_then(|result| succeeds.then_some(result).ok_or_else(failure))
    }
}

impl DiskFile for Handle {
    fn size(&self) -> io::Result<u64> {
        self.call(Action::Size, |state, _, _| Ok(state.contents.files[self.1].bytes.len() as u64))
    }

    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.call(Action::Read, |state, _, _| {
            let found = state.contents.files[self.1].bytes.get(offset as usize..offset as usize + bytes.len());
            bytes.copy_from_slice(found.ok_or(io::ErrorKind::UnexpectedEof)?);
            Ok(())
        })
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.call(Action::Write, |state, _, succeeds| {
            let growth = (offset as usize + bytes.len()).saturating_sub(state.contents.files[self.1].bytes.len());
            if growth > 0 && state.capacity.is_some_and(|capacity| state.contents.used() + growth > capacity) {
                return Err(io::ErrorKind::StorageFull.into());
            }
            let done = if succeeds { bytes } else { &bytes[..bytes.len() / 2] };
            state.contents.files[self.1].write(offset as usize, done);
            Ok(())
        })
    }

    fn sync(&self) -> io::Result<()> {
        self.call(Action::Flush, |state, call, succeeds| {
            state.flushes += 1;
            if !succeeds {
                state.contents.files[self.1].forget_writes();
            } else if state.obeys(call) {
                state.contents.files[self.1].flush();
            }
            Ok(())
        })
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.0.0.lock().is_locked = false;
    }
}

fn failure() -> io::Error {
    io::Error::other("simulated failure")
}
