//! `CREATE MODEL ... FROM`: copies a transformer's files from a hub or a folder into the database.

use std::io::Read;

use weir_link::model::Repository;
use weir_types::{Clock, Error, Interrupt, Purpose, Result, SystemClock, error};

use super::slot::{Runnable, Slot};
use super::stored::Writer;
use crate::Files;
use crate::catalog::role::READ_SERVER_FILES;
use crate::catalog::{Weights, WeightsOrigin};
use crate::files::{io_error, may_not_read};
use crate::session::Session;

const SCHEME: &str = "hf://";
const BLOCK: usize = 1 << 20;

pub enum Place<'a> {
    Hub { repository: &'a str, revision: Option<&'a str> },
    Folder(&'a str),
}

struct Folder {
    files: Files,
    name: String,
    interrupt: Interrupt,
}

impl<'a> Place<'a> {
    /// Fails unless the current role may take a model from there.
    pub fn new(session: &Session, written: &'a str) -> Result<Place<'a>> {
        let Some(name) = written.strip_prefix(SCHEME) else {
            if written.contains("://") {
                return Err(Error::unsupported("a model from a URL").with_hint("Give 'hf://owner/name', or a folder."));
            }
            let may = session.context.acts_as(READ_SERVER_FILES);
            return if may { Ok(Place::Folder(written)) } else { Err(may_not_read("CREATE MODEL")) };
        };
        let (repository, revision) = name.split_once('@').map_or((name, None), |(name, at)| (name, Some(at)));
        if !is_path(repository, 2) || revision.is_some_and(|revision| !is_path(revision, 8)) {
            return Err(error!(INVALID_PARAMETER_VALUE, "invalid name of a model on the hub: \"{written}\"")
                .with_hint("Write it as 'hf://owner/name', or 'hf://owner/name@revision'."));
        }
        // As for a connection: the server reaches out, and with its own token.
        match session.context.is_superuser() {
            true => Ok(Place::Hub { repository, revision }),
            false => Err(error!(INSUFFICIENT_PRIVILEGE, "must be superuser to download a model")),
        }
    }

    /// The model is loaded from what has been stored, as it will be after each start.
    pub fn fetch(&self, session: &mut Session) -> Result<Weights> {
        let (shared, interrupt) = (session.shared.clone(), session.context.interrupt.clone());
        let transformers = shared.models.transformers()?;
        let mut repository: Box<dyn Repository> = match self {
            Place::Folder(name) => Box::new(Folder::open(&shared.files, name, &interrupt)?),
            Place::Hub { repository, revision } => {
                let hub = shared.models.hub.as_ref().ok_or_else(|| Error::unsupported("a hub in this build"))?;
                hub.open(repository, *revision, &interrupt)?
            }
        };
        let names = transformers.needed_files(&mut *repository)?;
        let sizes = names.iter().map(|name| Ok(repository.size(name)?.unwrap_or_default()));
        let bytes = sizes.collect::<Result<Vec<_>>>()?.into_iter().fold(0, u64::saturating_add);
        // Once as rows, and at least once more to compute with.
        shared.budget.check((bytes as usize).min(usize::MAX / 8) * 2, Purpose::Write)?;
        let mut writer = Writer::new(session)?;
        for name in names {
            writer.begin_file(name);
            repository.read(name, &mut |bytes| writer.write(session, bytes))?;
        }
        let (table, files) = writer.finish(session)?;
        let loaded = shared.models.load(None, &files, Purpose::Write, &interrupt)?;
        let Runnable::Transformer(it) = &loaded.runnable else { return Err(Error::internal("no transformer")) };
        let origin = WeightsOrigin::Transformer {
            labels_words: it.labels_words(),
            architecture: it.architecture().to_owned(),
            labels: it.labels().to_vec(),
            parameters: it.parameters(),
            commit: repository.commit().map(str::to_owned),
        };
        Ok(Weights { table, files: files.into_list(), created: SystemClock.now(), origin, slot: Slot::holding(loaded) })
    }
}

impl Folder {
    fn open(files: &Files, name: &str, interrupt: &Interrupt) -> Result<Folder> {
        let metadata = files.locate(name)?.metadata().map_err(|cause| {
            io_error(&format!("open folder \"{name}\""), &cause)
                .with_hint("For a model on the hub, write 'hf://owner/name'.")
        })?;
        if !metadata.is_dir() {
            return Err(error!(WRONG_OBJECT_TYPE, "\"{name}\" is not a folder")
                .with_hint("Give the folder that has the model's config.json."));
        }
        Ok(Folder { files: files.clone(), name: name.trim_end_matches('/').to_owned(), interrupt: interrupt.clone() })
    }

    fn path(&self, file: &str) -> String {
        if self.name.is_empty() { file.to_owned() } else { format!("{}/{file}", self.name) }
    }
}

/// Each file is located by itself, since it may be a link.
impl Repository for Folder {
    fn commit(&self) -> Option<&str> {
        None
    }

    fn size(&mut self, name: &str) -> Result<Option<u64>> {
        let metadata = self.files.locate(&self.path(name))?.metadata().ok();
        Ok(metadata.filter(|metadata| metadata.is_file()).map(|metadata| metadata.len()))
    }

    fn read(&mut self, name: &str, take: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let path = self.path(name);
        let failed = |cause| io_error(&format!("read file \"{path}\""), &cause);
        let (mut file, mut block) = (self.files.open(&path)?, vec![0; BLOCK]);
        let version = |file: &std::fs::File| file.metadata().map(|it| (it.len(), it.modified().ok())).map_err(failed);
        let first = version(&file)?;
        while let count @ 1.. = file.read(&mut block).map_err(failed)? {
            self.interrupt.check()?;
            take(&block[..count])?;
        }
        if version(&file)? == first { Ok(()) } else { Err(weir_link::store::changed(&path)) }
    }
}

/// Whether it is at most so many plain names, with slashes between them.
fn is_path(text: &str, most: usize) -> bool {
    let is_plain = |next: char| next.is_ascii_alphanumeric() || matches!(next, '-' | '_' | '.' | '+');
    let is_name = |name: &str| (1..=200).contains(&name.len()) && !name.starts_with('.') && name.chars().all(is_plain);
    text.split('/').count() <= most && text.split('/').all(is_name)
}
