//! Hosts, e-mail addresses, URLs and the paths of files.

use super::text::Text;
use super::{Found, Kind, exponent};

/// How far each reading has gone without finding an end. One that starts before there would find none either.
#[derive(Default)]
pub struct Addresses {
    no_host_before: usize,
    no_path_before: usize,
}

/// What a path has just had.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Name,
    DotInName,
    Slash,
    Tilde,
    FirstDot,
    Dot,
    TwoDots,
}

impl Addresses {
    /// A host, or an e-mail address.
    pub fn host(&mut self, text: Text, start: usize) -> Option<Found> {
        if start < self.no_host_before {
            return None;
        }
        let (host, stop) = labels(text, start);
        let email = text.byte(stop - 1).is_ascii_alphanumeric().then(|| email(text, stop)).flatten();
        self.no_host_before = stop;
        email.or(host.map(|end| (Kind::Host, end)))
    }

    /// The path that goes on from a name which ends here.
    pub fn file(&mut self, text: Text, at: usize) -> Option<Found> {
        self.walk(text, at, if text.byte(at) == b'.' { Step::DotInName } else { Step::Slash })
    }

    /// The path that starts here, with a sign.
    pub fn path(&mut self, text: Text, at: usize) -> Option<Found> {
        match text.byte(at) {
            b'.' => self.walk(text, at, Step::FirstDot),
            b'~' => self.walk(text, at, Step::Tilde),
            _ => self.walk(text, at, Step::Slash),
        }
    }

    /// `step` is that of the byte at `start`.
    fn walk(&mut self, text: Text, start: usize, mut step: Step) -> Option<Found> {
        if start < self.no_path_before {
            return None;
        }
        let (mut at, mut end) = (start + 1, None);
        loop {
            let ends_dots = || matches!(text.byte(at), 0 | b'/') || weir_types::search::is_space(text.char(at));
            if step == Step::Name || (step == Step::TwoDots && ends_dots()) {
                end = Some(at);
            }
            step = match (step, text.byte(at)) {
                (Step::Name | Step::Tilde | Step::FirstDot | Step::Dot | Step::TwoDots, b'/') => Step::Slash,
                (Step::FirstDot | Step::Dot, b'.') => Step::TwoDots,
                (Step::FirstDot | Step::TwoDots, _) => break,
                (_, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_') | (Step::Name, b'-') => Step::Name,
                (Step::Name, b'.') => Step::DotInName,
                (Step::Slash, b'.') => Step::Dot,
                (Step::Slash, b'~') => Step::Tilde,
                _ => break,
            };
            at += 1;
        }
        // The last two dots may read otherwise from a later start.
        self.no_path_before = at.saturating_sub(2);
        end.map(|end| (Kind::File, end))
    }
}

/// The address whose `@` is here.
pub fn email(text: Text, at: usize) -> Option<Found> {
    let start = text.one_of(at, b"@")?;
    let is_number = text.digits(start).is_some_and(|end| exponent(text, end).is_some());
    labels(text, start).0.filter(|_| !is_number).map(|end| (Kind::Email, end))
}

/// The end of the path that follows a host here.
pub fn url_path(text: Text, at: usize) -> Option<usize> {
    text.run(text.one_of(at, b"/")?, |c| c.is_ascii_graphic() && !"\"<>\\^`{|}".contains(c))
}

/// Reads labels with a `.`, `-` or `_` between them. Gives the end of the longest host among them, and where it
/// stopped. A host ends in two or more letters after a dot, and perhaps a port.
fn labels(text: Text, start: usize) -> (Option<usize>, usize) {
    let (mut at, mut host) = (start, None);
    while let Some(end) = text.run(at, |c| c.is_ascii_alphanumeric()) {
        let is_last = at > start && text.byte(at - 1) == b'.' && end - at >= 2;
        if is_last && text.0[at..end].bytes().all(|byte| byte.is_ascii_alphabetic()) {
            host = text.one_of(end, b":").and_then(|port| text.digits(port)).or(Some(end));
        }
        let Some(next) = text.one_of(end, b".-_") else { return (host, end) };
        at = next;
    }
    (host, at)
}
