//! Functions and operators that take a regular expression. Each thread keeps its latest few compiled.

mod automaton;
mod pattern;
mod search;
mod syntax;

use std::cell::RefCell;
use std::rc::Rc;

use weir_types::{Result, Value, error};

use super::slice::after_first;
use crate::{Arguments, Call, Definition, RowSource, scalar, table};
use pattern::{Found, Pattern};
use syntax::Flags;

pub const FUNCTIONS: &[Definition] = &[
    scalar("~(string text|bpchar, pattern text) -> bool", |a, call| Ok(found(a, "", call)?.into()))
        .about("Whether a regular expression matches some part of a string.")
        .example("'Thomas' ~ '^T.*s$'", "t"),
    scalar("!~(string text|bpchar, pattern text) -> bool", |a, call| Ok((!found(a, "", call)?).into()))
        .about("Whether a regular expression matches no part of a string.")
        .example("'Thomas' !~ '^t'", "t"),
    scalar("~*(string text|bpchar, pattern text) -> bool", |a, call| Ok(found(a, "i", call)?.into()))
        .about("Whether a regular expression matches some part of a string, with case ignored.")
        .example("'Thomas' ~* '^t'", "t"),
    scalar("!~*(string text|bpchar, pattern text) -> bool", |a, call| Ok((!found(a, "i", call)?).into()))
        .about("Whether a regular expression matches no part of a string, with case ignored.")
        .example("'Thomas' !~* '^t'", "f"),
    scalar("regexp_like(string text, pattern text, flags text = '') -> bool", |a, call| {
        without_global(a, 2, "regexp_like")?.is_match(a.text(0)?, call.context.interrupt()).map(Value::Bool)
    })
    .about("Whether a regular expression matches some part of a string.")
    .example("regexp_like('Thomas', 'MAS$', 'i')", "t"),
    scalar("substring(string text, pattern text) -> text", |a, call| first_group(a.text(0)?, a.text(1)?, call))
    .about("The first match of a regular expression, or of its first group if it has one.")
    .example("substring('gate 42b' FROM '[0-9]+')", "42"),
    scalar("regexp_substr(string text, pattern text, start int4 = 1, n int4 = 1, flags text = '', subexpr int4 = 0) -> text", substr)
        .about("The nth match of a regular expression from a place on, or one of its groups.")
        .example("regexp_substr('a1 b22 c333', '[0-9]+', 1, 2)", "22"),
    scalar(
        "regexp_instr(string text, pattern text, start int4 = 1, n int4 = 1, endoption int4 = 0, flags text = '', \
         subexpr int4 = 0) -> int4",
        instr,
    )
    .about("Where the nth match or one of its groups starts or, with an endoption of 1, what follows it does; else 0.")
    .example("regexp_instr('a1 b22', '[0-9]+', 1, 2)", "5"),
    scalar("regexp_count(string text, pattern text, start int4 = 1, flags text = '') -> int4", |a, call| {
        let regex = without_global(a, 3, "regexp_count")?;
        let mut matches = Matches::from(&regex, a.text(0)?, at_least(1, a, 2, "start")?, call);
        Ok(matches.try_fold(0, |count, found| found.map(|_| count + 1i64))?.into())
    })
    .about("How often a regular expression matches from a place on.")
    .example("regexp_count('a1 b22 c333', '[0-9]+')", "3"),
    scalar("regexp_match(string text, pattern text, flags text = '') -> text[]", |a, call| {
        let found = without_global(a, 2, "regexp_match")?.find(a.text(0)?, 0, call.context.interrupt())?;
        Ok(found.as_ref().map(groups).into())
    })
    .about("The groups of the first match of a regular expression, or the whole match if it has none.")
    .example("regexp_match('UA1545', '([A-Z]+)([0-9]+)')", "{UA,1545}"),
    table("regexp_matches(string text, pattern text, flags text = '') -> text[]", all_groups)
        .about("A row with the groups of the first match or, with the flag g, of each.")
        .example("count(*) FROM regexp_matches('a1 b22', '[0-9]+', 'g')", "2"),
    scalar("regexp_replace(string text, pattern text, replacement text, flags text = '') -> text", |a, call| {
        replace(a, 1, None, a.text(3)?, call)
    })
        .about("Replaces the first match or, with the flag g, each. \\1 stands for a group and \\& for the match.")
        .example("regexp_replace('UA1545', '([A-Z]+)', '\\1-')", "UA-1545"),
    scalar("regexp_replace(string text, pattern text, replacement text, start int4) -> text", |a, call| {
        replace(a, at_least(1, a, 3, "start")?, None, "", call)
    })
    .about("Replaces the first match from a place on.")
    .example("regexp_replace('a a', 'a', 'b', 2)", "a b"),
    scalar(
        "regexp_replace(string text, pattern text, replacement text, start int4, n int4, flags text = '') -> text",
        |a, call| replace(a, at_least(1, a, 3, "start")?, Some(at_least(0, a, 4, "n")?), a.text(5)?, call),
    )
    .about("Replaces the nth match from a place on or, if n is 0, each.")
    .example("regexp_replace('a a a', 'a', 'b', 1, 2)", "a b a"),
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

fn compiled(pattern: &str, flags: Flags) -> Result<Rc<Pattern>> {
    thread_local! {
        static LATEST: RefCell<Vec<(String, Flags, Rc<Pattern>)>> = const { RefCell::new(Vec::new()) };
    }
    LATEST.with_borrow_mut(|latest| {
        match latest.iter().position(|(known, known_flags, _)| *known_flags == flags && known == pattern) {
            Some(index) => latest[..=index].rotate_right(1),
            None => {
                latest.insert(0, (pattern.to_owned(), flags, Rc::new(Pattern::new(pattern, flags)?)));
                latest.truncate(KEPT_COMPILED);
            }
        }
        Ok(Rc::clone(&latest[0].2))
    })
}

/// The pattern of a function whose flags, the argument at `index`, may not ask for every match.
fn without_global(a: &[Value], index: usize, function: &str) -> Result<Rc<Pattern>> {
    let flags = Flags::default().with(a.text(index)?)?;
    if flags.global {
        return Err(error!(INVALID_PARAMETER_VALUE, "{function}() does not support the \"global\" option"));
    }
    compiled(a.text(1)?, flags)
}

fn at_least(least: i64, a: &[Value], index: usize, name: &str) -> Result<i64> {
    a.int(index).and_then(|number| if number < least { Err(bad_parameter(name, number)) } else { Ok(number) })
}

fn bad_parameter(name: &str, number: i64) -> weir_types::Error {
    error!(INVALID_PARAMETER_VALUE, "invalid value for parameter \"{name}\": {number}")
}

/// Each match in turn. An empty one may come right after another.
struct Matches<'a> {
    regex: &'a Pattern,
    string: &'a str,
    offset: usize,
    call: &'a Call<'a>,
}

impl<'a> Matches<'a> {
    fn from(regex: &'a Pattern, string: &'a str, place: i64, call: &'a Call) -> Matches<'a> {
        let beyond = place > 1 && string.chars().nth(place as usize - 2).is_none();
        Matches { regex, string, offset: after_first(string, place - 1) + usize::from(beyond), call }
    }
}

impl<'a> Iterator for Matches<'a> {
    type Item = Result<Found<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.string.get(self.offset..)?;
        let interrupt = self.call.context.interrupt();
        let found =
            interrupt.check().and_then(|()| self.regex.find(self.string, self.offset, interrupt)).transpose()?;
        if let Ok(whole) = found.as_ref().map(Found::whole) {
            let step = || self.string[whole.end..].chars().next().map_or(1, char::len_utf8);
            self.offset = whole.end + if whole.is_empty() { step() } else { 0 };
        }
        Some(found)
    }
}

/// A path's `like_regex`, whose flags are XQuery's.
pub fn like_regex(string: &str, pattern: &str, flags: &str, call: &Call) -> Result<bool> {
    let newlines = match (flags.contains('s'), flags.contains('m')) {
        (false, false) => "p",
        (false, true) => "n",
        (true, false) => "s",
        (true, true) => "w",
    };
    let flags = Flags::default().with(newlines)?.with(&flags.replace(['s', 'm', 'x'], ""))?;
    compiled(pattern, flags)?.is_match(string, call.context.interrupt())
}

/// The first match, or its first group if it has one.
pub fn first_group(string: &str, pattern: &str, call: &Call) -> Result<Value> {
    let found = compiled(pattern, Flags::default())?.find(string, 0, call.context.interrupt())?;
    Ok(found.and_then(|found| found.text(found.reported().start)).into())
}

fn found(a: &[Value], flags: &str, call: &Call) -> Result<bool> {
    compiled(a.text(1)?, Flags::default().with(flags)?)?.is_match(a.text(0)?, call.context.interrupt())
}

fn groups(found: &Found) -> Value {
    Value::Array(found.reported().map(|group| Value::from(found.text(group))).collect())
}

/// Where a group of the nth match is. The flags are the argument at `index`, and the group's number follows them.
fn nth_place(a: &[Value], index: usize, function: &str, call: &Call) -> Result<Option<std::ops::Range<usize>>> {
    let (start, nth) = (at_least(1, a, 2, "start")?, at_least(1, a, 3, "n")?);
    let (group, regex) = (at_least(0, a, index + 1, "subexpr")? as usize, without_global(a, index, function)?);
    for (number, found) in (1..).zip(Matches::from(&regex, a.text(0)?, start, call)) {
        let found = found?;
        if number == nth {
            return Ok(found.place(if group == 1 { found.reported().start } else { group }));
        }
    }
    Ok(None)
}

fn substr(a: &[Value], call: &Call) -> Result<Value> {
    let string = a.text(0)?;
    Ok(nth_place(a, 4, "regexp_substr", call)?.map(|place| &string[place]).into())
}

fn instr(a: &[Value], call: &Call) -> Result<Value> {
    let (string, option) = (a.text(0)?, a.int(4)?);
    if !matches!(option, 0 | 1) {
        return Err(bad_parameter("endoption", option));
    }
    let offset = nth_place(a, 5, "regexp_instr", call)?.map(|place| if option == 0 { place.start } else { place.end });
    Ok(offset.map_or(0, |offset| string[..offset].chars().count() as i64 + 1).into())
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

/// With no `nth`, the flags tell whether to replace the first match or each.
fn replace(a: &[Value], start: i64, nth: Option<i64>, flags: &str, call: &Call) -> Result<Value> {
    let (string, flags) = (a.text(0)?, Flags::default().with(flags)?);
    let (regex, nth) = (compiled(a.text(1)?, flags)?, nth.unwrap_or((!flags.global).into()));
    let (mut replaced, mut copied) = (String::new(), 0);
    let matches = Matches::from(&regex, string, start, call).take(if nth == 0 { usize::MAX } else { nth as usize });
    for (number, found) in (1..).zip(matches) {
        let found = found?;
        if number >= nth {
            replaced.push_str(&string[copied..found.whole().start]);
            expand(a.text(2)?, &found, &mut replaced, call)?;
            copied = found.whole().end;
        }
    }
    Ok((replaced + &string[copied..]).into())
}

fn expand(mut replacement: &str, found: &Found, out: &mut String, call: &Call) -> Result<()> {
    let group = |index: u8| found.text(index.into()).unwrap_or("");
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
        let whole = found?.whole();
        if whole.start < string.len() && whole.end > start {
            call.reserve(parts.len() * size_of::<Value>())?;
            parts.push(string[start..whole.start].into());
            start = whole.end;
        }
    }
    parts.push(string[start..].into());
    Ok(parts)
}
