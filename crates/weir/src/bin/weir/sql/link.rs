//! The two ways to a database, embedded and remote, behind one call that tells a [`Listener`] what happens.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use weir::{Client, Connection, Database, Error, Format, Options, ResultColumn, Row, Severity, SqlState, Status};
use weir::{Tag, Type};
use weir_server::client::{Diagnostic, Refusal, Remote, Reply, Url};

// The flags that say where the database is.
#[derive(clap::Args)]
pub struct Place {
    /// A server, as postgresql://user:password@host:port/database
    #[arg(long, conflicts_with = "data")]
    url: Option<String>,
    /// A data folder, to open with no server
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// The database to use, in place of weir or of the URL's
    #[arg(short, long, value_name = "NAME")]
    database: Option<String>,
}

pub enum Link {
    Local(Database, Box<Connection>),
    Remote(Box<Remote>, Status),
}

/// Takes a statement's replies, all as text. [`Reply::Ready`] and [`Reply::CopyIn`] are not passed on.
pub trait Listener {
    fn hear(&mut self, reply: Reply<'_>) -> io::Result<()>;

    /// The next reply may be long in coming.
    fn pause(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Where `COPY` and `IMPORT` get the data of `FROM STDIN`.
pub trait CopySource {
    /// Appends the next piece, or nothing at the end.
    fn next_piece(&mut self, piece: &mut Vec<u8>) -> io::Result<()>;
}

impl Place {
    pub fn is_memory(&self) -> bool {
        self.data.is_none() && self.url().is_none()
    }

    /// For a command that only reads, to which a new and empty data folder would be a wrong answer.
    pub fn check_exists(&self) -> anyhow::Result<()> {
        let is_empty = |data: &&Path| std::fs::read_dir(data).map_or(true, |mut entries| entries.next().is_none());
        self.data.as_deref().filter(is_empty).map_or(Ok(()), |data| bail!("{} holds no database", data.display()))
    }

    pub fn open(&self) -> anyhow::Result<Link> {
        match (&self.data, self.url()) {
            (None, Some(url)) => Link::remote(&url, self.database.as_deref()),
            (data, _) => Link::local(data.as_deref(), self.database.as_deref()),
        }
    }

    fn url(&self) -> Option<String> {
        self.url.clone().or_else(|| std::env::var("WEIR_URL").ok().filter(|url| !url.is_empty()))
    }
}

impl Link {
    fn local(data: Option<&Path>, name: Option<&str>) -> anyhow::Result<Link> {
        let database = Database::open_with(Options { dir: data.map(Path::to_owned), ..Options::default() });
        let database = database.with_context(|| match data {
            Some(data) => format!("could not open {}", data.display()),
            None => "could not open a database in memory".to_owned(),
        })?;
        let connection = database.connect_to(name.unwrap_or(weir_database::NAME))?;
        Ok(Link::Local(database, Box::new(connection)))
    }

    fn remote(url: &str, database: Option<&str>) -> anyhow::Result<Link> {
        let mut url: Url = url.parse()?;
        url.database = database.map_or(url.database, str::to_owned);
        let variable = |name| std::env::var(name).ok().filter(|password| !password.is_empty());
        url.password = url.password.or_else(|| variable("WEIR_PASSWORD")).or_else(|| variable("PGPASSWORD"));
        loop {
            match Remote::connect(&url) {
                Ok(remote) => return Ok(Link::Remote(Box::new(remote), Status::Idle)),
                Err(Refusal::Failed(why)) => bail!("{} ({})", why.message, why.code),
                Err(Refusal::NeedsPassword) if io::stdin().is_terminal() => {
                    url.password = Some(super::shell::ask_password(&url.user)?);
                }
                Err(Refusal::NeedsPassword) => bail!("the server asks for a password; set WEIR_PASSWORD"),
            }
        }
    }

    pub fn status(&self) -> Status {
        match self {
            Link::Local(_, connection) => connection.status(),
            Link::Remote(_, status) => *status,
        }
    }

    /// A function that cancels the running statement from another thread.
    pub fn canceller(&self) -> Box<dyn Fn() + Send> {
        match self {
            Link::Local(_, connection) => {
                let interrupt = connection.interrupt();
                Box::new(move || interrupt.cancel())
            }
            Link::Remote(remote, _) => {
                let canceller = remote.canceller();
                Box::new(move || drop(canceller.cancel().inspect_err(|error| tracing::warn!("{error}"))))
            }
        }
    }

    /// Gives the error of a statement that fails. `Err` is for a lost connection or a listener that cannot write.
    pub fn run(
        &mut self,
        sql: &str,
        listener: &mut dyn Listener,
        source: &mut dyn CopySource,
    ) -> anyhow::Result<Option<Diagnostic>> {
        match self {
            Link::Local(_, connection) => {
                let mut relay = Relay { listener, source, piece: Vec::new(), failure: None };
                let outcome = connection.stream(sql, &mut relay);
                relay.failure.map_or(Ok(()), Err)?;
                Ok(outcome.err().map(|error| Diagnostic::new("ERROR", &error, sql)))
            }
            Link::Remote(remote, status) => {
                remote.send(sql)?;
                let mut failure = None;
                *status = loop {
                    if remote.is_drained() {
                        listener.pause()?;
                    }
                    match remote.reply()? {
                        Reply::Ready(status) => break status,
                        Reply::Error(error) if error.is_fatal() => bail!("{} ({})", error.message, error.code),
                        Reply::Error(error) => failure = Some(error),
                        Reply::CopyIn => send_copy_data(remote, source)?,
                        reply => listener.hear(reply)?,
                    }
                };
                Ok(failure)
            }
        }
    }

    /// The rows of a query as text, with null as empty, or `None` if it fails.
    pub fn rows(&mut self, sql: &str) -> Option<Vec<Vec<String>>> {
        let mut rows = Vec::new();
        let failure = self.run(sql, &mut rows, &mut super::script::StandardInput).ok()?;
        failure.is_none().then_some(rows)
    }

    pub fn close(self) -> anyhow::Result<()> {
        if let Link::Local(database, connection) = self {
            drop(connection);
            database.close()?;
        }
        Ok(())
    }
}

fn send_copy_data(remote: &mut Remote, source: &mut dyn CopySource) -> weir::Result<()> {
    let mut piece = Vec::new();
    loop {
        piece.clear();
        match source.next_piece(&mut piece) {
            Ok(()) if piece.is_empty() => return remote.copy_end(None),
            Ok(()) => remote.copy_data(&piece)?,
            Err(cause) => return remote.copy_end(Some(&cause.to_string())),
        }
    }
}

impl Listener for Vec<Vec<String>> {
    fn hear(&mut self, reply: Reply<'_>) -> io::Result<()> {
        if let Reply::Row(cells) = reply {
            self.push(cells.into_iter().map(|cell| cell.unwrap_or_default().to_owned()).collect());
        }
        Ok(())
    }
}

/// Words an embedded database's results as a server would send them.
struct Relay<'a> {
    listener: &'a mut dyn Listener,
    source: &'a mut dyn CopySource,
    piece: Vec<u8>,
    failure: Option<io::Error>,
}

impl Relay<'_> {
    fn tell(&mut self, reply: Reply<'_>) -> weir::Result<()> {
        let outcome = self.listener.hear(reply);
        self.check(outcome)
    }

    fn check(&mut self, outcome: io::Result<()>) -> weir::Result<()> {
        outcome.map_err(|cause| {
            self.failure = Some(cause);
            Error::new(SqlState::IO_ERROR, "could not write the result")
        })
    }
}

impl Client for Relay<'_> {
    fn columns(&mut self, columns: &[ResultColumn]) -> weir::Result<()> {
        let columns: Vec<(&str, Type)> = columns.iter().map(|column| (column.name.as_str(), column.ty)).collect();
        self.tell(Reply::Columns(columns))
    }

    fn row(&mut self, row: Row<'_>) -> weir::Result<()> {
        let texts: Vec<_> =
            row.values.iter().map(|value| (!value.is_null()).then(|| value.to_text(row.locale))).collect();
        self.tell(Reply::Row(texts.iter().map(Option::as_deref).collect()))
    }

    fn complete(&mut self, tag: Tag) -> weir::Result<()> {
        self.tell(Reply::Complete(&tag.to_string()))
    }

    fn notice(&mut self, severity: Severity, notice: &Error) -> weir::Result<()> {
        self.tell(Reply::Notice(Diagnostic::new(severity.as_str(), notice, "")))
    }

    fn caught_up(&mut self) -> weir::Result<()> {
        let outcome = self.listener.pause();
        self.check(outcome)
    }

    fn copy_in_start(&mut self, _: Format, _: usize) -> weir::Result<()> {
        Ok(())
    }

    fn copy_in_data(&mut self) -> weir::Result<Option<&[u8]>> {
        self.piece.clear();
        let read = self.source.next_piece(&mut self.piece);
        read.map_err(|cause| Error::new(SqlState::QUERY_CANCELED, format!("COPY from stdin failed: {cause}")))?;
        Ok((!self.piece.is_empty()).then_some(&self.piece))
    }

    fn copy_out_start(&mut self, _: Format, _: usize) -> weir::Result<()> {
        self.tell(Reply::CopyOut)
    }

    fn copy_out_data(&mut self, data: &[u8]) -> weir::Result<()> {
        self.tell(Reply::CopyData(data))
    }
}
