//! The interactive shell: prompts, line editing and history.

use std::borrow::Cow;
use std::io::{self, BufRead, Write};
use std::mem::take;
use std::path::PathBuf;

use anyhow::Result;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::Hinter;
use rustyline::history::{FileHistory, History};
use rustyline::validate::Validator;
use rustyline::{Behavior, ColorMode, CompletionType, Config};
use weir::Status;

use super::completion::Names;
use super::link::CopySource;
use super::report::may_hold_secret;
use super::runner::{Runner, Step};
use super::script::{Pending, ends_data};

const HISTORY_ENTRIES: usize = 10_000;

type Editor<H> = rustyline::Editor<H, FileHistory>;

pub fn run(runner: &mut Runner) -> Result<Step> {
    let config = Config::builder().completion_type(CompletionType::List).max_history_size(HISTORY_ENTRIES)?.build();
    let history_file = std::env::home_dir().map(|home| home.join(".weir_history"));
    let history = FileHistory::with_config(&config);
    let mut shell = Shell { config, history, history_file, names: Names::default(), names_are_stale: true };
    if let Some(path) = &shell.history_file {
        // There is no file before the first entry.
        let _ = shell.history.load(path);
    }
    runner.timing = true;
    writeln!(io::stdout(), r"Weir {}. End a statement with ; or type \? for help.", env!("CARGO_PKG_VERSION"))?;
    while shell.take_entry(runner)? != Step::Quit {}
    Ok(Step::Done)
}

pub fn ask_password(user: &str) -> Result<String> {
    let config = Config::builder().color_mode(ColorMode::Forced).behavior(Behavior::PreferTerm).build();
    // On such a terminal the editor leaves echoing to the system, which would show the password.
    let plain = std::env::var("TERM").is_ok_and(|name| ["dumb", "cons25", "emacs"].contains(&name.as_str()));
    anyhow::ensure!(!plain, "the server asks for a password; set WEIR_PASSWORD");
    let mut editor = Editor::with_config(config)?;
    editor.set_helper(Some(Mask));
    Ok(editor.readline(&format!("Password for {user}: "))?)
}

struct Shell {
    config: Config,
    history: FileHistory,
    history_file: Option<PathBuf>,
    names: Names,
    names_are_stale: bool,
}

impl Shell {
    /// Reads lines until no statement is left unfinished, and runs each as it is completed.
    fn take_entry(&mut self, runner: &mut Runner) -> Result<Step> {
        self.refresh_names(runner);
        let (mut pending, mut entry) = (Pending::default(), String::new());
        loop {
            let line = match self.read_line(&prompt(runner.link.status(), &pending)) {
                Ok(line) => line + "\n",
                Err(ReadlineError::Interrupted) => return Ok(Step::Done),
                Err(ReadlineError::Eof) => return Ok(Step::Quit),
                Err(cause) => return Err(cause.into()),
            };
            entry.push_str(&line);
            if pending.is_empty() && matches!(line.trim().trim_end_matches(';'), "exit" | "quit") {
                return Ok(Step::Quit);
            }
            if pending.is_command(&line) {
                self.remember(&entry);
                return runner.meta(&line);
            }
            let statements = pending.push(&line, 1);
            pending.drop_if_blank();
            if pending.is_empty() {
                self.remember(&entry);
            }
            for statement in statements {
                self.names_are_stale |= may_change_names(&statement.sql);
                if runner.execute(&statement.sql, None, &mut Typed::default())? == Step::Failed {
                    return Ok(Step::Failed);
                }
            }
            if pending.is_empty() {
                return Ok(Step::Done);
            }
        }
    }

    /// An editor takes over SIGINT for as long as it exists, so none may while a statement runs.
    fn read_line(&mut self, prompt: &str) -> rustyline::Result<String> {
        let mut editor = Editor::with_history(self.config.clone(), take(&mut self.history))?;
        editor.set_helper(Some(take(&mut self.names)));
        let line = editor.readline(prompt);
        self.history = take(editor.history_mut());
        self.names = editor.helper_mut().map(take).unwrap_or_default();
        line
    }

    /// Waits for the end of a transaction, which a query of the shell's own must not disturb.
    fn refresh_names(&mut self, runner: &mut Runner) {
        if self.names_are_stale && runner.link.status() == Status::Idle {
            self.names = Names::load(&mut runner.link).unwrap_or_default();
            self.names_are_stale = false;
        }
    }

    fn remember(&mut self, entry: &str) {
        let added = !may_hold_secret(entry) && self.history.add(entry.trim()).is_ok_and(|added| added);
        if let Some(path) = self.history_file.as_ref().filter(|_| added) {
            // A home folder that cannot be written costs only the history.
            let _ = self.history.append(path);
        }
    }
}

/// As in psql: `-` or the open quote in an unfinished statement, `*` in a transaction, `!` in a failed one.
fn prompt(status: Status, pending: &Pending) -> String {
    let progress = if pending.is_empty() { '=' } else { pending.open().unwrap_or('-') };
    let transaction = match status {
        Status::Idle => "",
        Status::InTransaction => "*",
        Status::Failed => "!",
    };
    format!("weir{progress}{transaction}> ")
}

fn may_change_names(sql: &str) -> bool {
    let verb = sql.split_whitespace().next().unwrap_or_default();
    ["create", "alter", "drop"].iter().any(|known| verb.eq_ignore_ascii_case(known))
}

/// The data of a `COPY`, typed or pasted. It bypasses the editor, for which Tab would not be a character.
#[derive(Default)]
struct Typed {
    started: bool,
}

impl CopySource for Typed {
    fn next_piece(&mut self, piece: &mut Vec<u8>) -> io::Result<()> {
        if !std::mem::replace(&mut self.started, true) {
            writeln!(io::stderr(), r"Enter the rows, then \. on a line of its own.")?;
        }
        io::stdin().lock().read_until(b'\n', piece)?;
        if ends_data(piece) {
            piece.clear();
        }
        Ok(())
    }
}

/// Shows stars in place of what is typed.
struct Mask;

impl Highlighter for Mask {
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        "*".repeat(line.chars().count()).into()
    }

    fn highlight_char(&self, _: &str, _: usize, _: CmdKind) -> bool {
        true
    }
}

impl Completer for Mask {
    type Candidate = String;
}

impl Hinter for Mask {
    type Hint = String;
}

impl Validator for Mask {}

impl rustyline::Helper for Mask {}
