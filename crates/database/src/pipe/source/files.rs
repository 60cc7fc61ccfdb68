//! The source of new files. Each is loaded as by `IMPORT`, in one transaction with the record that it has been.
//!
//! The record of a file is `file <path>`: the version 1, its [`Fate`], and the version of the file that met it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use weir_exec::{Host, Loaded, Tolerance};
use weir_files::{FILES_AHEAD, Input, Options, Survey};
use weir_link::is_passing;
use weir_link::store::{Entry, as_folder};
use weir_storage::LockMode;
use weir_types::{Error, Result, SqlState, error};

use crate::catalog::Pipe;
use crate::federation::Linked;
use crate::lake::{Lake, Wildcards};
use crate::pipe::{Method, Worker, is_of_data};
use crate::session::Session;
use crate::transfer::{Load, positions, set_file_option};

pub static METHOD: Method = Method { options: &OPTIONS, fixed: &[], prepare, run, discard: None };

const OWN_OPTIONS: [&str; 5] = ["path", "every", "settle", "on_change", "extra_columns"];
const OPTIONS: [&str; OWN_OPTIONS.len() + Options::NAMES.len()] = {
    let (mut all, mut at) = ([""; OWN_OPTIONS.len() + Options::NAMES.len()], 0);
    while at < all.len() {
        all[at] = if at < OWN_OPTIONS.len() { OWN_OPTIONS[at] } else { Options::NAMES[at - OWN_OPTIONS.len()] };
        at += 1;
    }
    all
};
const EVERY: Duration = Duration::from_secs(5);
const SETTLE: Duration = Duration::from_secs(2);
const KEY: &str = "file ";
const VERSION: u8 = 1;

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Loaded,
    /// Nothing of it was loaded. It is tried again once it changes.
    Refused,
    /// It could not be opened, which is no fault of its contents. It is tried again at each look.
    Barred,
}

struct Watch {
    lake: Lake,
    path: String,
    /// Those of the path or, if it has none, all that lies under it.
    wildcards: Wildcards,
    /// A web server, which is the one store that is only read, lists no files.
    is_listed: bool,
    every: Duration,
    /// How long a file must be seen unchanged, since it may still be being written.
    settle: Duration,
    loads_changed: bool,
    ignores_extra: bool,
    options: Options,
    /// By path, each with a version.
    records: HashMap<String, (Fate, String)>,
    unsettled: HashMap<String, (Instant, String)>,
    /// That a file has not fitted into memory. It waits for the next look, and holds up no other.
    shortage: Option<Error>,
}

fn prepare(session: &mut Session, pipe: &mut Pipe, linked: &Arc<Linked>) -> Result<()> {
    let watch = Watch::new(session, pipe, linked)?;
    if !watch.is_listed && (watch.path.is_empty() || watch.is_pattern()) {
        let refusal = Error::unsupported("listing the files of a web server").with_hint("Name one file as the path.");
        return Err(watch.lake.blame(refusal));
    }
    Ok(())
}

fn run(worker: &mut Worker) -> Result<()> {
    let mut watch = Watch::new(&worker.session, &worker.pipe, worker.linked())?;
    for key in worker.keys(KEY)? {
        let (fate, version) = match worker.load(&key)?.as_deref() {
            Some([VERSION, fate @ 0..=2, version @ ..]) => {
                ([Fate::Loaded, Fate::Refused, Fate::Barred][*fate as usize], String::from_utf8_lossy(version).into())
            }
            _ => return Err(worker.damaged()),
        };
        watch.records.insert(key[KEY.len()..].to_owned(), (fate, version));
    }
    worker.commit()?;
    loop {
        let (due, files) = (Instant::now() + watch.every, watch.look(&worker.session)?);
        let ready = watch.ready(files);
        watch.take_all(worker, &ready)?;
        let settled = watch.unsettled.values().map(|(since, _)| *since + watch.settle).min();
        let due = settled.map_or(due, |settled| settled.min(due));
        worker.commit()?;
        while Instant::now() < due {
            worker.rest(due.saturating_duration_since(Instant::now()))?;
        }
    }
}

impl Watch {
    fn new(session: &Session, pipe: &Pipe, linked: &Arc<Linked>) -> Result<Watch> {
        let (lake, given, mut options) = (Lake::of(linked)?, &pipe.options, Options::default());
        for (name, text) in given.0.iter().filter(|(name, _)| Options::NAMES.contains(&name.as_str())) {
            set_file_option(session, &mut options, name, text)?;
        }
        options.format.map_or(Ok(()), |format| options.check_for(format))?;
        let path = lake.path(given.text("path").unwrap_or_default())?;
        let pattern = if path.contains(['*', '?', '[']) { path.clone() } else { format!("{}**", as_folder(&path)) };
        let bounded = |name: &str, least: Duration| match given.duration(name)? {
            Some(time) if time < least || time > Duration::from_secs(366 * 86_400) => {
                Err(given.invalid(name, &format!("Give an interval between {least:?} and a year.")))
            }
            time => Ok(time),
        };
        let usual = if lake.ask(|store| Ok(store.shows_unfinished()))? { SETTLE } else { Duration::ZERO };
        Ok(Watch {
            wildcards: Wildcards::new(&pattern)?,
            every: bounded("every", Duration::from_millis(1))?.unwrap_or(EVERY),
            settle: bounded("settle", Duration::ZERO)?.unwrap_or(usual),
            loads_changed: given.word("on_change", &["reject", "load"])? == Some("load"),
            ignores_extra: given.word("extra_columns", &["fail", "ignore"])? == Some("ignore"),
            is_listed: lake.check_writable().is_ok(),
            records: HashMap::new(),
            unsettled: HashMap::new(),
            shortage: None,
            lake,
            path,
            options,
        })
    }

    fn is_pattern(&self) -> bool {
        self.path.contains(['*', '?', '['])
    }

    /// All the files that there are now.
    fn look(&self, session: &Session) -> Result<Vec<Entry>> {
        let crew = session.crew();
        if !self.is_pattern() && !self.path.is_empty() {
            let file = self.lake.ask(|store| store.find(&self.path, &crew.interrupt))?.filter(|file| file.size > 0);
            if file.is_some() || !self.is_listed {
                return Ok(Vec::from_iter(file));
            }
        }
        self.lake.matching(&self.wildcards, &crew)
    }

    /// Those that are new or changed, and have settled.
    fn ready(&mut self, mut files: Vec<Entry>) -> Vec<Entry> {
        let (mut before, now) = (std::mem::take(&mut self.unsettled), Instant::now());
        files.retain(|file| match self.records.get(&file.path) {
            Some((fate, version)) if *version == file.version => *fate == Fate::Barred,
            _ => {
                let seen = before.remove(&file.path).filter(|(_, version)| *version == file.version);
                let since = seen.map_or(now, |(since, _)| since);
                if now < since + self.settle {
                    self.unsettled.insert(file.path.clone(), (since, file.version.clone()));
                }
                now >= since + self.settle
            }
        });
        files
    }

    fn take_all(&mut self, worker: &mut Worker, files: &[Entry]) -> Result<()> {
        self.shortage = None;
        let (lake, budget, format) = (self.lake.clone(), worker.session.shared.budget.clone(), self.options.format);
        let mut inputs = files.iter().map(|file| lake.input(file.clone(), &budget).with_folders());
        let mut upcoming = VecDeque::new();
        for (done, file) in files.iter().enumerate() {
            upcoming.extend(inputs.by_ref().take(FILES_AHEAD - upcoming.len()).map(|it| (it.warm(format), it)));
            let Some((_warmth, input)) = upcoming.pop_front() else { break };
            self.take(worker, file, input)?;
            self.report(worker, files.len() - done - 1);
        }
        self.report(worker, 0);
        Ok(())
    }

    fn report(&self, worker: &Worker, left: usize) {
        let position =
            Some(format!("{} {}", self.records.len(), if self.records.len() == 1 { "file" } else { "files" }));
        match &self.shortage {
            Some(error) => worker.report_trouble(position, error.clone()),
            None => worker.report(position, Some(((left + self.unsettled.len()) as u64, "files"))),
        }
    }

    fn take(&mut self, worker: &mut Worker, file: &Entry, input: Input) -> Result<()> {
        let earlier = self.records.get(&file.path).map(|(fate, _)| *fate);
        let (fate, fault) = match earlier {
            Some(Fate::Loaded) if !self.loads_changed => {
                let fault = error!(OBJECT_IN_USE, "the file has changed since it was loaded, and is not loaded again");
                (Fate::Loaded, Some(fault))
            }
            _ => match self.load(worker, input)? {
                Ok(counts) => {
                    worker.count(counts.loaded, counts.rejected);
                    (Fate::Loaded, None)
                }
                // The next look finds it as it is then.
                Err(fault) if fault.code == SqlState::OBJECT_IN_USE => return worker.commit(),
                Err(mut fault) if fault.code == SqlState::OUT_OF_MEMORY => {
                    fault.message.insert_str(0, &format!("{}: ", file.path));
                    self.shortage = Some(fault);
                    return worker.commit();
                }
                Err(fault) if !is_barrier(&fault) => (Fate::Refused, Some(fault)),
                Err(fault) => (Fate::Barred, Some(fault).filter(|_| earlier != Some(Fate::Barred))),
            },
        };
        fault.map_or(Ok(()), |fault| worker.reject(file.path.clone(), &fault, ""))?;
        let record = (fate, file.version.clone());
        if self.records.get(&file.path) != Some(&record) {
            worker.save(&format!("{KEY}{}", file.path), &[&[VERSION, fate as u8], file.version.as_bytes()].concat())?;
        }
        worker.commit_lazily()?;
        self.records.insert(file.path.clone(), record);
        Ok(())
    }

    /// The inner error is the file's fault, and nothing of the file has then been loaded.
    fn load(&self, worker: &mut Worker, input: Input) -> Result<Result<Loaded>> {
        worker.check()?;
        let table =
            worker.session.context.catalog.relation(worker.pipe.end).ok_or_else(crate::pipe::restart)?.table.clone();
        let expected = Vec::from_iter(table.visible_columns().map(|(_, column)| (column.name.as_str(), column.ty)));
        let survey =
            match Survey::new(&[input], self.options.clone(), &expected, &worker.session.crew(), &mut |_| Ok(())) {
                Ok(survey) => Arc::new(survey),
                Err(fault) if is_of_file(&fault) || is_barrier(&fault) => return Ok(Err(fault)),
                Err(error) => return Err(error),
            };
        let table = worker.table(worker.pipe.end, LockMode::RowExclusive)?;
        super::check_rights(&worker.session, &table)?;
        let matched = positions(survey.columns(), &table, self.ignores_extra);
        let mut load = match matched.and_then(|positions| Load::new(&worker.session, &survey, &table, &positions)) {
            Ok(load) => load,
            Err(fault) => return Ok(Err(fault)),
        };
        load.source = Some(worker.pipe.name.as_str().into());
        let (tolerance, mut own) = (Tolerance { rejects_faults: true, most_rejects: None }, None);
        // Only an error of the data is undone and handed back, so the file's own go by that name meanwhile.
        let loaded = worker.attempt(|worker| {
            load.run(&mut worker.session, tolerance, &mut |_| Ok(())).map_err(|error| match is_of_file(&error) {
                true => error!(DATA_EXCEPTION, "{}", own.insert(error).message),
                false => error,
            })
        })?;
        Ok(loaded.map(|(_, counts)| counts).map_err(|fault| own.unwrap_or(fault)))
    }
}

fn is_of_file(error: &Error) -> bool {
    let codes = [
        SqlState::FEATURE_NOT_SUPPORTED,
        SqlState::UNDEFINED_COLUMN,
        SqlState::OBJECT_IN_USE,
        SqlState::INVALID_NAME,
        SqlState::OUT_OF_MEMORY,
    ];
    is_of_data(error) || codes.contains(&error.code)
}

fn is_barrier(error: &Error) -> bool {
    !is_passing(error) && (error.code == SqlState::INSUFFICIENT_PRIVILEGE || error.code.as_str().starts_with("58"))
}
