//! The log: one line on standard error for each event, as text or as JSON.
//!
//! ```text
//! 2026-03-01T09:30:00.000000Z  WARN login failed protocol=postgres role="an n" sqlstate=28P01
//! {"time":"2026-03-01T09:30:00.000000Z","level":"warn","message":"login failed","role":"an n","sqlstate":"28P01"}
//! ```
//!
//! Whatever an event holds passes through here, so no caller needs to escape anything. No text can start a line or a
//! field, or steer a terminal, and tokens and the passwords in URLs are masked.

use std::fmt::{self, Write};

use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::time::{FormatTime, SystemTime};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;
use weir_database::without_credentials;

#[derive(Clone, Copy)]
pub enum Format {
    Text,
    Json,
}

#[derive(Default)]
struct Entry {
    message: String,
    fields: Vec<(&'static str, Datum)>,
}

enum Datum {
    /// A number or a Boolean, which both formats spell alike.
    Bare(String),
    Text(String),
}

pub fn start(level: Level, format: Format) {
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(level).event_format(format).init();
}

impl<S, N> FormatEvent<S, N> for Format
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, _: &FmtContext<'_, S, N>, mut out: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        let (level, mut entry) = (*event.metadata().level(), Entry::default());
        // Libraries' own debugging could show what they send, and with that a password.
        if level > Level::INFO && !event.metadata().target().starts_with("weir") {
            return Ok(());
        }
        event.record(&mut entry);
        match self {
            Format::Text => entry.write_text(level, &mut out),
            Format::Json => entry.write_json(level, &mut out),
        }
    }
}

impl Entry {
    fn write_text(&self, level: Level, out: &mut Writer<'_>) -> fmt::Result {
        SystemTime.format_time(out)?;
        write!(out, " {level:>5} ")?;
        self.message.chars().try_for_each(|character| write_visibly(character, out))?;
        for (name, datum) in &self.fields {
            write!(out, " {name}=")?;
            let is_plain = |character: char| character.is_ascii_graphic() && !"\"=\\".contains(character);
            match datum {
                Datum::Text(text) if text.is_empty() || !text.chars().all(is_plain) => write_quoted(text, out),
                Datum::Bare(text) | Datum::Text(text) => out.write_str(text),
            }?;
        }
        writeln!(out)
    }

    fn write_json(&self, level: Level, out: &mut Writer<'_>) -> fmt::Result {
        out.write_str("{\"time\":\"")?;
        SystemTime.format_time(out)?;
        write!(out, "\",\"level\":\"{}\",\"message\":", level.as_str().to_ascii_lowercase())?;
        write_quoted(&self.message, out)?;
        for (name, datum) in &self.fields {
            write!(out, ",\"{name}\":")?;
            match datum {
                Datum::Bare(text) => out.write_str(text),
                Datum::Text(text) => write_quoted(text, out),
            }?;
        }
        writeln!(out, "}}")
    }

    fn bare(&mut self, field: &Field, value: impl ToString) {
        self.fields.push((field.name(), Datum::Bare(value.to_string())));
    }
}

impl Visit for Entry {
    fn record_str(&mut self, field: &Field, value: &str) {
        match (field.name(), without_credentials(value)) {
            ("message", text) => self.message = text,
            (name, text) => self.fields.push((name, Datum::Text(text))),
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.bare(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.bare(field, value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.bare(field, value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        if value.is_finite() { self.bare(field, value) } else { self.record_debug(field, &value) }
    }
}

/// As a string of JSON.
fn write_quoted(text: &str, out: &mut impl Write) -> fmt::Result {
    out.write_char('"')?;
    for character in text.chars() {
        if matches!(character, '"' | '\\') {
            out.write_char('\\')?;
        }
        write_visibly(character, out)?;
    }
    out.write_char('"')
}

/// Beside the control characters, Unicode has two that end a line and several that reorder one.
fn write_visibly(character: char, out: &mut impl Write) -> fmt::Result {
    match character {
        '\n' => out.write_str(r"\n"),
        '\r' => out.write_str(r"\r"),
        '\t' => out.write_str(r"\t"),
        '\0'..='\x1f' | '\x7f'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            write!(out, r"\u{:04x}", u32::from(character))
        }
        _ => out.write_char(character),
    }
}
