//! The client of Hugging Face's hub, set by the same variables as Python's.
//!
//! `HEAD {endpoint}/{repository}/resolve/{revision}/{file}` tells a file's size and hash, and the commit that the revision
//! stands for. All later requests name that commit, so the files belong together even if the branch moves. A file comes
//! from Python's cache if that has it whole, and otherwise from the hub or wherever that redirects to.

mod cache;
mod digest;
mod requests;
mod settings;

use std::collections::HashMap;

use weir_link::model::{Hub, Repository};
use weir_types::{Error, Interrupt, Result, error};

use self::cache::Cache;
use self::requests::Requests;
pub use self::settings::HubSettings;

/// Every model has it.
const FIRST_FILE: &str = "config.json";

pub struct HuggingFace(pub HubSettings);

/// What the hub says of a file.
#[derive(Clone)]
struct Entry {
    size: u64,
    /// In hexadecimal: the SHA-256 of a large file, or Git's id of a small one.
    hash: String,
    commit: String,
}

struct Online {
    requests: Requests,
    cache: Cache,
    commit: String,
    entries: HashMap<String, Option<Entry>>,
}

impl HuggingFace {
    pub fn from_environment() -> HuggingFace {
        HuggingFace(HubSettings::new(|name| std::env::var(name).ok()))
    }
}

impl Hub for HuggingFace {
    fn open(&self, repository: &str, revision: Option<&str>, interrupt: &Interrupt) -> Result<Box<dyn Repository>> {
        let (cache, revision) = (Cache::new(&self.0, repository, interrupt), revision.unwrap_or("main"));
        if self.0.is_offline {
            return Ok(Box::new(cache.snapshot(revision).ok_or_else(|| not_cached(repository))?));
        }
        let requests = Requests::new(&self.0, repository, interrupt)?;
        let first = requests.entry(revision, FIRST_FILE)?.ok_or_else(|| {
            error!(UNDEFINED_FILE, "the hub has no model \"{repository}\" with a {FIRST_FILE} at \"{revision}\"")
        })?;
        if is_commit(revision) && !first.commit.eq_ignore_ascii_case(revision) {
            return Err(error!(PROTOCOL_VIOLATION, "the hub gave commit {} for {revision}", first.commit));
        }
        let (commit, entries) = (first.commit.clone(), HashMap::from([(FIRST_FILE.to_owned(), Some(first))]));
        Ok(Box::new(Online { requests, cache, commit, entries }))
    }
}

impl Online {
    fn entry(&mut self, name: &str) -> Result<Option<Entry>> {
        if !self.entries.contains_key(name) {
            self.entries.insert(name.to_owned(), self.requests.entry(&self.commit, name)?);
        }
        Ok(self.entries[name].clone())
    }
}

impl Repository for Online {
    fn commit(&self) -> Option<&str> {
        Some(&self.commit)
    }

    fn size(&mut self, name: &str) -> Result<Option<u64>> {
        Ok(self.entry(name)?.map(|entry| entry.size))
    }

    fn read(&mut self, name: &str, take: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let entry = self.entry(name)?.ok_or_else(|| error!(UNDEFINED_FILE, "the model has no {name}"))?;
        match self.cache.whole_blob(name, &entry)? {
            Some(blob) => self.cache.read(&blob, name, Some(&entry.hash), take),
            None => self.requests.download(&self.commit, name, &entry, take),
        }
    }
}

fn is_commit(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

fn not_cached(repository: &str) -> Error {
    error!(UNDEFINED_FILE, "model \"{repository}\" is not in the cache, and HF_HUB_OFFLINE is set")
        .with_hint("Download it into the cache first, or load it from a folder.")
}
