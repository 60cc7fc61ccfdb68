//! Functions and operators that take a regular expression. Each thread keeps its latest few compiled.

use std::cell::RefCell;
use std::rc::Rc;

use regex::{Captures, Regex};
use weir_types::{Result, Value, error};

use super::regexp_syntax::{Flags, compile};
use super::slice::after_first;
use crate::{Arguments, Call, Definition, RowSource, scalar, table};

pub const FUNCTIONS: &[Definition] = &[
    scalar("~(string text|bpchar, pattern text) -> bool", |a, _| Ok(found(a, "")?.into()))
        .about("Whether a regular expression matches some part of a string.")
        .example("'Thomas' ~ '^T.*s$'", "t"),
    scalar("!~(string text|bpchar, pattern text) -> bool", |a, _| Ok((!found(a, "")?).into()))
        .about("Whether a regular expression matches no part of a string.")
        .example("'Thomas' !~ '^t'", "t"),
    scalar("~*(string text|bpchar, pattern text) -> bool", |a, _| Ok(found(a, "i")?.into()))
        .about("Whether a regular expression matches some part of a string, with case ignored.")
        .example("'Thomas' ~* '^t'", "t"),
    scalar("!~*(string text|bpchar, pattern text) -> bool", |a, _| Ok((!found(a, "i")?).into()))
        .about("Whether a regular expression matches no part of a string, with case ignored.")
        .example("'Thomas' !~* '^t'", "f"),
    scalar("regexp_like(string text, pattern text, flags text = '') -> bool", |a, _| {
        Ok(without_global(a, 2, "regexp_like")?.is_match(a.text(0)?).into())
    })
    .about("Whether a regular expression matches some part of a string.")
    .example("regexp_like('Thomas', 'MAS$', 'i')", "t"),
    scalar("substring(string text, pattern text) -> text", |a, _| {
        let captures = compiled(a.text(1)?, Flags::default())?.captures(a.text(0)?);
        Ok(captures.and_then(|found| found.get(found.len().min(2) - 1)).map(|part| part.as_str()).into())
    })
    .about("The first match of a regular expression, or of its first group if it has one.")
    .example("substring('gate 42b' FROM '[0-9]+')", "42"),
    scalar("regexp_substr(string text, pattern text, start int4 = 1, n int4 = 1, flags text = '') -> text", substr)
        .about("The nth match of a regular expression from a place on.")
        .example("regexp_substr('a1 b22 c333', '[0-9]+', 1, 2)", "22"),
    scalar("regexp_count(string text, pattern text, start int4 = 1, flags text = '') -> int4", |a, call| {
        let regex = without_global(a, 3, "regexp_count")?;
        let mut matches = Matches::from(&regex, a.text(0)?, positive(a, 2, "start")?, call);
        Ok(matches.try_fold(0, |count, found| found.map(|_| count + 1i64))?.into())
    })
    .about("How often a regular expression matches from a place on.")
    .example("regexp_count('a1 b22 c333', '[0-9]+')", "3"),
    scalar("regexp_match(string text, pattern text, flags text = '') -> text[]", |a, _| {
        Ok(without_global(a, 2, "regexp_match")?.captures(a.text(0)?).as_ref().map(groups).into())
    })
    .about("The groups of the first match of a regular expression, or the whole match if it has none.")
    .example("regexp_match('UA1545', '([A-Z]+)([0-9]+)')", "{UA,1545}"),
    table("regexp_matches(string text, pattern text, flags text = '') -> text[]", all_groups)
        .about("A row with the groups of the first match or, with the flag g, of each.")
        .example("count(*) FROM regexp_matches('a1 b22', '[0-9]+', 'g')", "2"),
    scalar("regexp_replace(string text, pattern text, replacement text, flags text = '') -> text", replace)
        .about("Replaces the first match or, with the flag g, each. \\1 stands for a group and \\& for the match.")
        .example("regexp_replace('UA1545', '([A-Z]+)', '\\1-')", "UA-1545"),
    scalar("regexp_split_to_array(string text, pattern text, flags text = '') -> text[]", |a, call| {
        Ok(split(a, "regexp_split_to_array", call)?.into())
    })
    .about("The parts between the matches of a regular expression.")
    .example("regexp_split_to_array('a, b,c', ', *')", "{a,b,c}"),
    table("regexp_split_to_table(string text, pattern text, flags text = '') -> text", |a, call| {
        Ok(Box::new(split(a, "regexp_split_to_table", call)?.into_iter().map(Ok)))
    })
    .about("A row for each part between the matches of a regular expression.")
    .example("max(part) FROM regexp_split_to_table('a, b,c', ', *') AS part", "c"),
];

/// More than a statement usually has, and few enough to search one by one.
const KEPT_COMPILED: usize = 32;

fn compiled(pattern: &str, flags: Flags) -> Result<Rc<Regex>> {
    thread_local! {
        static LATEST: RefCell<Vec<(String, Flags, Rc<Regex>)>> = const { RefCell::new(Vec::new()) };
    }
    LATEST.with_borrow_mut(|latest| {
        match latest.iter().position(|(known, known_flags, _)| *known_flags == flags && known == pattern) {
            Some(index) => latest[..=index].rotate_right(1),
            None => {
                latest.insert(0, (pattern.to_owned(), flags, Rc::new(compile(pattern, flags)?)));
                latest.truncate(KEPT_COMPILED);
            }
        }
        Ok(Rc::clone(&latest[0].2))
    })
}

/// The pattern of a function whose flags, the argument at `index`, may not ask for every match.
fn without_global(a: &[Value], index: usize, function: &str) -> Result<Rc<Regex>> {
    let flags = Flags::default().with(a.text(index)?)?;
    if flags.global {
        return Err(error!(INVALID_PARAMETER_VALUE, "{function}() does not support the \"global\" option"));
    }
    compiled(a.text(1)?, flags)
}

fn positive(a: &[Value], index: usize, name: &str) -> Result<i64> {
    match a.int(index)? {
        number @ ..=0 => Err(error!(INVALID_PARAMETER_VALUE, "invalid value for parameter \"{name}\": {number}")),
        number => Ok(number),
    }
}

/// Each match in turn. Unlike the `regex` crate, PostgreSQL finds an empty match right after another match.
struct Matches<'a> {
    regex: &'a Regex,
    string: &'a str,
    offset: usize,
    call: &'a Call<'a>,
}

impl<'a> Matches<'a> {
    fn from(regex: &'a Regex, string: &'a str, place: i64, call: &'a Call) -> Matches<'a> {
        let beyond = place > 1 && string.chars().nth(place as usize - 2).is_none();
        Matches { regex, string, offset: after_first(string, place - 1) + usize::from(beyond), call }
    }
}

impl<'a> Iterator for Matches<'a> {
    type Item = Result<Captures<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.string.get(self.offset..)?;
        let found = self.regex.captures_at(self.string, self.offset)?;
        let whole = found.get(0)?;
        let step = || self.string[whole.end()..].chars().next().map_or(1, char::len_utf8);
        self.offset = whole.end() + if whole.is_empty() { step() } else { 0 };
        Some(self.call.context.interrupt().check().map(|()| found))
    }
}

fn found(a: &[Value], flags: &str) -> Result<bool> {
    Ok(compiled(a.text(1)?, Flags::default().with(flags)?)?.is_match(a.text(0)?))
}

fn groups(found: &Captures) -> Value {
    let groups = found.iter().skip(usize::from(found.len() > 1));
    Value::Array(groups.map(|group| group.map(|group| group.as_str()).into()).collect())
}

fn substr(a: &[Value], call: &Call) -> Result<Value> {
    let (start, nth) = (positive(a, 2, "start")?, positive(a, 3, "n")?);
    let regex = without_global(a, 4, "regexp_substr")?;
    for (number, found) in (1..).zip(Matches::from(&regex, a.text(0)?, start, call)) {
        let found = found?;
        if number == nth {
            return Ok(found[0].into());
        }
    }
    Ok(Value::Null)
}

fn all_groups(a: &[Value], call: &Call) -> Result<Box<dyn RowSource>> {
    let flags = Flags::default().with(a.text(2)?)?;
    let regex = compiled(a.text(1)?, flags)?;
    let (mut rows, mut bytes) = (Vec::new(), 0);
    for found in Matches::from(&regex, a.text(0)?, 1, call).take(if flags.global { usize::MAX } else { 1 }) {
        let row = groups(&found?);
        bytes = call.reserve(bytes + size_of::<Value>() + row.heap_size())?;
        rows.push(row);
    }
    Ok(Box::new(rows.into_iter().map(Ok)))
}

fn replace(a: &[Value], call: &Call) -> Result<Value> {
    let (string, flags) = (a.text(0)?, Flags::default().with(a.text(3)?)?);
    let regex = compiled(a.text(1)?, flags)?;
    let (mut replaced, mut copied) = (String::new(), 0);
    for found in Matches::from(&regex, string, 1, call).take(if flags.global { usize::MAX } else { 1 }) {
        let found = found?;
        let whole = found.get_match();
        replaced.push_str(&string[copied..whole.start()]);
        expand(a.text(2)?, &found, &mut replaced, call)?;
        copied = whole.end();
    }
    Ok((replaced + &string[copied..]).into())
}

fn expand(mut replacement: &str, found: &Captures, out: &mut String, call: &Call) -> Result<()> {
    let group = |index: u8| found.get(index.into()).map_or("", |group| group.as_str());
    while let Some((plain, rest)) = replacement.split_once('\\') {
        let (meant, skipped) = match rest.bytes().next() {
            Some(digit @ b'1'..=b'9') => (group(digit - b'0'), 1),
            Some(b'&') => (group(0), 1),
            next => ("\\", usize::from(next == Some(b'\\'))),
        };
        call.reserve(out.len() + meant.len())?;
        out.extend([plain, meant]);
        replacement = &rest[skipped..];
    }
    out.push_str(replacement);
    call.reserve(out.len()).map(drop)
}

/// An empty match splits nothing off at either end, or right after another match.
fn split(a: &[Value], function: &str, call: &Call) -> Result<Vec<Value>> {
    let (string, regex) = (a.text(0)?, without_global(a, 2, function)?);
    let (mut parts, mut start) = (Vec::new(), 0);
    for found in Matches::from(&regex, string, 1, call) {
        let whole = found?.get_match();
        if whole.start() < string.len() && whole.end() > start {
            call.reserve(parts.len() * size_of::<Value>())?;
            parts.push(string[start..whole.start()].into());
            start = whole.end();
        }
    }
    parts.push(string[start..].into());
    Ok(parts)
}
