//! The sink of rolling files.
//!
//! Entries gather here until they are many or old enough, and are then a **roll**: one file in each of their folders.
//! Its last position is stored, durably, before any file is shown, and its files are named by its first. So after a crash
//! the same entries make the same files, and those that are there already are left alone.

use std::sync::Arc;
use std::time::{Duration, Instant};

use weir_exec::Host;
use weir_exec::copy::{Direction, Options};
use weir_files::Format;
use weir_link::store::as_folder;
use weir_parser::ast::{Ident, NamedOption, OptionValue};
use weir_types::{Crew, Error, Locale, Result, Style, Type, Value, error};

use super::{Entry, Feed, Shape};
use crate::catalog::Pipe;
use crate::command::{Export, Layout};
use crate::federation::Linked;
use crate::lake::{Lake, MOST_PARTITIONS, Partitions};
use crate::pipe::{Method, Worker};
use crate::session::Session;
use crate::settings::{Syntax, split_names};

pub static METHOD: Method = Method {
    options: &["path", "format", "partition_by", "every", "file_size", "key", "start"],
    fixed: &["path", "format", "partition_by", "key", "start"],
    prepare,
    run,
    discard: None,
};

/// The last position of the latest roll that was begun.
const ROLL: &str = "roll";
const EVERY: Duration = Duration::from_secs(10);
const FILE_BYTES: usize = 128 << 20;
/// Rejected rows wait in memory for their roll.
const MOST_REJECTED_BYTES: usize = 4 << 20;
/// While entries keep coming, `sys.drain` waits so long for a roll.
const HURRIED: Duration = Duration::from_secs(1);
const CHANGE_COLUMNS: [(&str, Type); 2] = [("_op", Type::Text), ("_position", Type::Int8)];

struct Plan {
    lake: Lake,
    /// Empty, or with `/` at its end.
    folder: String,
    format: Format,
    columns: Vec<(String, Type)>,
    keys: Vec<String>,
    every: Duration,
    file_bytes: usize,
    crew: Crew,
    locale: Locale,
}

struct Roll {
    since: Instant,
    last: i64,
    rows: u64,
    partitions: Partitions,
    /// Each with its position and its text.
    rejected: Vec<(i64, Error, String)>,
    rejected_bytes: usize,
    is_full: bool,
}

fn prepare(session: &mut Session, pipe: &mut Pipe, linked: &Arc<Linked>) -> Result<()> {
    Plan::new(session, pipe, linked, &Shape::of(pipe, &session.context.catalog)?)?.roll().map(drop)
}

fn run(worker: &mut Worker) -> Result<()> {
    let mut feed = Feed::open(worker)?;
    let plan = Plan::new(&worker.session, &worker.pipe, worker.linked(), &feed.shape)?;
    let mut unfinished = worker.load_numbers(ROLL)?.map(|[last]| last).filter(|last| *last > feed.position());
    worker.commit()?;
    let mut open: Option<Roll> = None;
    loop {
        let patience = match &open {
            _ if unfinished.is_some() => plan.every,
            Some(_) if worker.is_awaited() => Duration::ZERO,
            Some(roll) => plan.every.saturating_sub(roll.since.elapsed()),
            None => plan.every,
        };
        let entries = feed.next(worker, patience)?;
        let is_idle = entries.is_empty();
        for entry in entries {
            let mut roll = open.take().map_or_else(|| plan.roll(), Ok)?;
            plan.add(&mut roll, entry, feed.shape.has_changes)?;
            match unfinished.map_or(roll.is_full, |last| roll.last >= last) {
                true => plan.publish(worker, &mut feed, roll, unfinished.take().is_some())?,
                false => open = Some(roll),
            }
        }
        let is_due = |roll: &mut Roll| {
            let age = roll.since.elapsed();
            age >= plan.every || (worker.is_awaited() && (is_idle || age >= HURRIED))
        };
        if let Some(roll) = open.take_if(|roll| unfinished.is_none() && is_due(roll)) {
            plan.publish(worker, &mut feed, roll, false)?;
        }
    }
}

impl Plan {
    fn new(session: &Session, pipe: &Pipe, linked: &Arc<Linked>, shape: &Shape) -> Result<Plan> {
        let (lake, given, mut columns) = (Lake::of(linked)?, &pipe.options, shape.columns.clone());
        lake.check_writable()?;
        let folder = as_folder(&lake.path(given.text("path").unwrap_or_default())?);
        if folder.contains(['*', '?']) {
            return Err(given.invalid("path", "Give a folder. The sink names its files."));
        }
        let keys = match given.text("partition_by").map(|text| split_names(text, ',')) {
            Some(None) => return Err(given.invalid("partition_by", "Give columns, with commas between.")),
            keys => keys.flatten().unwrap_or_default(),
        };
        for (name, ty) in CHANGE_COLUMNS.into_iter().filter(|_| shape.has_changes) {
            if columns.iter().any(|(own, _)| own == name) {
                return Err(error!(DUPLICATE_COLUMN, "a sink of changes adds the column \"{name}\" itself"));
            }
            columns.push((name.to_owned(), ty));
        }
        let size = |text: &str| {
            let with_unit = || Some(Syntax::Memory(1, 1).count(text)?.saturating_mul(1024));
            let bytes = text.parse().ok().or_else(with_unit).filter(|bytes| *bytes > 0);
            bytes.map(|bytes| bytes as usize).ok_or_else(|| given.invalid("file_size", "Give a size such as '64MB'."))
        };
        let every = given.duration("every")?.unwrap_or(EVERY);
        if every.is_zero() || every > Duration::from_secs(366 * 86_400) {
            return Err(given.invalid("every", "Give an interval above zero, and of at most a year."));
        }
        Ok(Plan {
            format: given
                .word("format", &["parquet", "csv", "json"])?
                .and_then(Format::named)
                .unwrap_or(Format::Parquet),
            file_bytes: given.text("file_size").map_or(Ok(FILE_BYTES), size)?,
            crew: session.crew(),
            locale: Locale { style: Style::default(), ..session.context.locale.clone() },
            lake,
            folder,
            columns,
            keys,
            every,
        })
    }

    fn roll(&self) -> Result<Roll> {
        let columns = Vec::from_iter(self.columns.iter().map(|(name, ty)| (name.as_str(), *ty)));
        let partitions = Partitions::new(&columns, &Vec::from_iter(self.keys.iter().map(String::as_str)), &self.crew)?;
        let (last, rows, rejected, rejected_bytes, is_full) = Default::default();
        Ok(Roll { since: Instant::now(), last, rows, partitions, rejected, rejected_bytes, is_full })
    }

    fn add(
        &self,
        roll: &mut Roll,
        Entry { position, is_delete, mut values, .. }: Entry,
        has_changes: bool,
    ) -> Result<()> {
        let width = values.len();
        if has_changes {
            values.extend([if is_delete { "delete" } else { "upsert" }.into(), Value::Int(position)]);
        }
        let mut own = self.columns.iter().zip(&values).filter(|((name, _), _)| !self.keys.contains(name));
        let fit = own.try_for_each(|((name, ty), value)| weir_files::write::check(self.format, name, *ty, value));
        match fit.and_then(|()| roll.partitions.push(&values)) {
            Ok(bytes) => {
                roll.rows += 1;
                roll.is_full = bytes >= self.file_bytes || roll.partitions.folders().len() == MOST_PARTITIONS;
            }
            Err(fault) if matches!(&fault.code.as_str()[..2], "0A" | "22") => {
                let raw = weir_exec::csv_line(&values[..width], &self.locale);
                roll.rejected_bytes += raw.len() + fault.message.len();
                roll.rejected.push((position, fault, raw));
                roll.is_full = roll.rejected_bytes >= MOST_REJECTED_BYTES;
            }
            Err(error) => return Err(error),
        }
        roll.last = position;
        Ok(())
    }

    /// With `is_again`, some of its files may be there, and drafts of others.
    fn publish(&self, worker: &mut Worker, feed: &mut Feed, roll: Roll, is_again: bool) -> Result<()> {
        worker.save_numbers(ROLL, &[roll.last]).and_then(|()| worker.commit())?;
        let name = format!("part-{}-{:016}.{}", worker.pipe.token, feed.position() + 1, self.format.name());
        let layout = self.layout()?;
        for own in roll.partitions.folders() {
            let folder = format!("{}{own}", self.folder);
            if is_again && self.clear_drafts(&folder, &name)? {
                continue;
            }
            let (rows, path) = ((&roll.partitions, own), format!("{folder}{name}"));
            layout.write_folder(rows, (&self.lake, &path), (&self.locale, &self.crew))?.finish()?;
        }
        for (position, fault, raw) in &roll.rejected {
            worker.reject(format!("position {position}"), fault, raw)?;
        }
        worker.count(roll.rows, 0);
        feed.done(worker, roll.last).and_then(|()| worker.commit())
    }

    /// Says whether the file itself is there.
    fn clear_drafts(&self, folder: &str, name: &str) -> Result<bool> {
        let (interrupt, mut drafts) = (&self.crew.interrupt, Vec::new());
        self.lake.ask(|store| {
            store.list(&format!("{folder}."), false, interrupt, &mut |file| {
                drafts.extend(Some(file.path).filter(|path| path[folder.len()..].contains(name)));
                Ok(())
            })?;
            drafts.iter().try_for_each(|draft| store.delete(draft, interrupt))?;
            Ok(store.find(&format!("{folder}{name}"), interrupt)?.is_some())
        })
    }

    fn layout(&self) -> Result<Layout<'static>> {
        if self.format != Format::Csv {
            return Ok(Layout::Other(Export { format: self.format, options: Vec::new() }));
        }
        let option = |(name, text): (&str, &str)| NamedOption {
            name: Ident { name: name.to_owned(), position: 0 },
            value: Some(OptionValue::Text(text.to_owned())),
        };
        Options::parse(&[("format", "csv"), ("header", "true")].map(option), Direction::To).map(Layout::Postgres)
    }
}
