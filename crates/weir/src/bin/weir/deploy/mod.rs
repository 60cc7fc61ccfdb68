//! `weir export`, `plan` and `apply`. The server does the work: these carry files to it and from it.

mod folder;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use weir_parser::quote_literal;
use weir_server::client::{Diagnostic, Reply};

use crate::sql::link::{Link, Listener, Place};
use crate::sql::report::{self, Origin};
use crate::sql::script::StandardInput;
use crate::text::lookalike;

/// Of `plan --check`. A failure is 1, and a wrong flag 2.
const HAS_STEPS: u8 = 3;
const LOSES_DATA: u8 = 4;

#[derive(clap::Args)]
#[command(after_help = "It needs --url, --data or WEIR_URL. No rows and no secrets are written.\n\
    The files of objects that have been dropped since an earlier export are removed.")]
pub struct ExportFlags {
    /// The folder, which is created if it is missing
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Args)]
pub struct PlanFlags {
    #[command(flatten)]
    wanted: Wanted,
    /// End with status 3 if there is anything to do, and with 4 if that loses data
    #[arg(long)]
    check: bool,
}

#[derive(clap::Args)]
pub struct ApplyFlags {
    #[command(flatten)]
    wanted: Wanted,
    /// Also take the steps that lose data
    #[arg(long)]
    allow_drop: bool,
}

#[derive(clap::Args)]
struct Wanted {
    /// The folder of definitions: every .sql file in it, at any depth
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    place: Place,
    /// More definitions, read after the folder's: this server's own URLs and secrets (repeatable)
    #[arg(long, value_name = "FILE")]
    with: Vec<PathBuf>,
    /// SQL to run first, in the same transaction: renames, and conversions of data
    #[arg(long, value_name = "FILE")]
    first: Option<PathBuf>,
}

/// Keeps the rows, and passes warnings on.
#[derive(Default)]
struct Replies(Vec<Vec<String>>);

pub fn export(flags: &ExportFlags) -> Result<ExitCode> {
    flags.place.check_exists()?;
    let Some(rows) = with_link(&flags.place, |link| ask(link, "SHOW DEFINITIONS", None))? else {
        return Ok(ExitCode::FAILURE);
    };
    let files = Vec::from_iter(rows.iter().filter_map(|row| Some((&**row.first()?, &**row.get(1)?))));
    let folder::Changes { written, removed } = folder::write(&flags.folder, &files)?;
    let (count, folder) = (counted(files.len(), "file"), flags.folder.display());
    writeln!(io::stdout(), "{count} in {folder}: {written} written, {removed} removed")?;
    Ok(ExitCode::SUCCESS)
}

pub fn plan(PlanFlags { wanted, check }: &PlanFlags) -> Result<ExitCode> {
    let Some(steps) = wanted.send("PLAN", "", "ROLLBACK")? else { return Ok(ExitCode::FAILURE) };
    let losses = print(&steps)?;
    let verdict = match (counted(steps.len(), "step"), losses) {
        _ if steps.is_empty() => "Nothing to do: the database is as the files say.".to_owned(),
        (count, 0) => format!("{count}. No data is lost."),
        (count, _) => format!("{count}, {losses} with a loss of data, so weir apply needs --allow-drop."),
    };
    writeln!(io::stdout(), "-- {verdict}")?;
    Ok(match (*check && !steps.is_empty(), losses) {
        (false, _) => ExitCode::SUCCESS,
        (true, 0) => HAS_STEPS.into(),
        (true, _) => LOSES_DATA.into(),
    })
}

pub fn apply(ApplyFlags { wanted, allow_drop }: &ApplyFlags) -> Result<ExitCode> {
    let Some(steps) = wanted.send("APPLY", &format!(" WITH (allow_drop = {allow_drop})"), "COMMIT")? else {
        writeln!(io::stderr(), "Nothing was changed.")?;
        return Ok(ExitCode::FAILURE);
    };
    print(&steps)?;
    match steps.len() {
        0 if wanted.first.is_none() => writeln!(io::stdout(), "-- Nothing to do: the database is as the files say."),
        count => writeln!(io::stdout(), "-- Applied {}.", counted(count, "step")),
    }?;
    Ok(ExitCode::SUCCESS)
}

impl Wanted {
    /// Gives the steps, or `None` after an error that has been reported.
    fn send(&self, verb: &str, options: &str, end: &str) -> Result<Option<Vec<Vec<String>>>> {
        let mut paths = folder::list(&self.folder)?;
        // One that lies in the folder is not also a definition, nor read twice.
        paths.retain(|path| !self.with.iter().chain(&self.first).any(|other| folder::is_same_file(path, other)));
        ensure!(!paths.is_empty(), "{} has no .sql files", self.folder.display());
        let mut files = Vec::new();
        for path in paths.iter().chain(&self.with) {
            files.push(format!(
                "{} AS {}",
                quote_literal(&path.to_string_lossy()),
                quote_literal(&folder::read(path)?)
            ));
        }
        let statement = format!("{verb} DEFINITIONS ({}){options}", files.join(", "));
        let first = self.first.as_ref().map(|path| folder::read_first(path).map(|it| (path.to_string_lossy(), it)));
        let first = first.transpose()?;
        if end != "COMMIT" {
            self.place.check_exists()?;
        }
        with_link(&self.place, |link| {
            let first = first.iter().map(|(file, sql)| (&**sql, Some(Origin { file, line: 1 })));
            for (sql, origin) in [("BEGIN", None)].into_iter().chain(first) {
                if ask(link, sql, origin)?.is_none() {
                    return Ok(None);
                }
            }
            let Some(steps) = ask(link, &statement, None)? else { return Ok(None) };
            Ok(ask(link, end, None)?.map(|_| steps))
        })
    }
}

fn with_link<T>(place: &Place, work: impl FnOnce(&mut Link) -> Result<T>) -> Result<T> {
    ensure!(!place.is_memory(), "name a server with --url or WEIR_URL, or a data folder with --data");
    let mut link = place.open()?;
    let outcome = work(&mut link);
    link.close().and(outcome)
}

/// `None` after an error that has been reported. The SQL is quoted only if it has an origin.
fn ask(link: &mut Link, sql: &str, origin: Option<Origin<'_>>) -> Result<Option<Vec<Vec<String>>>> {
    let mut replies = Replies::default();
    let Some(error) = link.run(sql, &mut replies, &mut StandardInput)? else { return Ok(Some(replies.0)) };
    let error = Diagnostic { hint: lookalike(&error.message).or(error.hint.clone()), ..error };
    write!(io::stderr(), "{}", report::render(&error, origin.map_or("", |_| sql), origin))?;
    Ok(None)
}

/// Prints the steps as SQL, and counts those that lose data.
fn print(steps: &[Vec<String>]) -> Result<usize> {
    let (mut text, mut losses) = (String::new(), 0);
    for step in steps {
        let [action, object, statement, loss] = &step[..] else { anyhow::bail!("the server sent no plan") };
        text += &format!("-- {action} {}\n", object.replace('\n', " "));
        if !loss.is_empty() {
            text += &format!("-- LOSES DATA: {}\n", loss.replace('\n', " "));
            losses += 1;
        }
        text += &if statement.is_empty() { "\n".to_owned() } else { format!("{statement};\n\n") };
    }
    // A definition must not command the terminal.
    let text = text.replace("\r\n", "\n").replace(|it: char| it.is_control() && !matches!(it, '\n' | '\t'), "\u{fffd}");
    io::stdout().write_all(text.as_bytes())?;
    Ok(losses)
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Listener for Replies {
    fn hear(&mut self, reply: Reply<'_>) -> io::Result<()> {
        match reply {
            Reply::Notice(notice) => write!(io::stderr(), "{}", report::render(&notice, "", None)),
            reply => self.0.hear(reply),
        }
    }
}
