//! JSON: an array of records, one record on each line, or an object that wraps the array.
//!
//! One thread only finds where each record ends. Checking and parsing them is left to the pieces.

mod fault;
mod row;
mod scan;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use weir_types::{Crew, Result, error};

pub(crate) use self::fault::check_keys;
use self::row::Values;
use self::scan::Scanner;
use super::lines::whole_lines;
use super::records::{LeftOut, PIECE_ROWS, weight};
use super::{Examination, Layout, PIECE_BYTES, Piece, Pieces, SAMPLE_BYTES, Text};

/// How many objects may lie around an array that is found without the option `record`.
const DEEPEST_WRAPPER: usize = 8;
/// An object whose array under such a key is empty has no rows, and is not one itself.
const USUAL_KEYS: [&str; 4] = ["data", "results", "records", "rows"];
const SAMPLE_LINES: usize = 50;

struct Json {
    text: Text,
    shape: Shape,
    /// The most columns that a piece has had.
    widest: AtomicUsize,
}

#[derive(Clone, PartialEq)]
enum Shape {
    Lines,
    /// Each value is a record, however many lines it takes.
    Values,
    /// The records are the elements of the array at this dotted path in each value.
    Array(String),
}

struct Cutter {
    json: Arc<Json>,
    scanner: Scanner,
    /// Within an array, whether its first element is still to come.
    array: Option<bool>,
    /// The keys that lead to it.
    keys: Vec<String>,
    left_out: LeftOut,
    is_done: bool,
}

pub(super) fn examine(file: &Examination<'_>) -> Result<Arc<dyn Layout>> {
    Ok(Arc::new(Json { text: file.text(), shape: shape(file)?, widest: AtomicUsize::new(1) }))
}

/// Whether a text starts as JSON does, be it after comments or in a Markdown code fence. Those are then faults that are
/// named, where as CSV they would be a header.
pub(super) fn is_likely(sample: &[u8]) -> bool {
    let starts = |text: &[u8]| {
        let mut signs = text.iter().filter(|byte| !byte.is_ascii_whitespace());
        matches!((signs.next(), signs.next()), (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{' | b'[' | b']')))
    };
    let is_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
    // A fence may come after a few lines of prose.
    let lines = sample.split_inclusive(is_end).take(SAMPLE_LINES);
    let prose: usize = lines.take_while(|line| !line.starts_with(b"```")).map(<[u8]>::len).sum();
    let is_fenced = sample[prose..].starts_with(b"```") && !sample[..prose].contains(&b'"');
    let mut rest = if is_fenced { &sample[prose..] } else { sample };
    loop {
        let end = match rest.trim_ascii_start() {
            text @ [b'/', b'*', ..] => memchr::memmem::find(text, b"*/").map(|at| &text[at + 2..]),
            text @ ([b'/', b'/', ..] | [b'#', ..] | [b'`', b'`', b'`', ..]) => {
                text.iter().position(is_end).map(|at| &text[at..])
            }
            text => return starts(text) || starts(sample),
        };
        rest = end.unwrap_or_default();
    }
}

/// The most memory for each byte of a value, as in `[1,1,1]`.
const TREE_GROWTH: usize = 20;
/// The keys under which services return their records, however few.
const PAGES: [&str; 9] = ["data", "results", "records", "rows", "items", "entries", "value", "features", "hits"];

fn shape(file: &Examination<'_>) -> Result<Shape> {
    let record =
        file.options.record.as_deref().map(|path| if path == "$" { "" } else { path.trim_start_matches("$.") });
    if let Some(path) = record.filter(|path| !path.is_empty()) {
        return Ok(Shape::Array(path.to_owned()));
    }
    let (sample, is_cut) = file.sample(SAMPLE_BYTES)?;
    let sample = String::from_utf8_lossy(&sample[..if is_cut { whole_lines(&sample) } else { sample.len() }]);
    let lines = sample.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).take(SAMPLE_LINES);
    let (first, are_sound) =
        (lines.clone().next().unwrap_or_default(), Vec::from_iter(lines.map(|line| fault::check(line).is_ok())));
    let (sound, is_named) =
        (are_sound.iter().filter(|it| **it).count(), matches!(&*file.member.extension(), "jsonl" | "ndjson"));
    let is_mostly_sound = are_sound.len() > 1 && sound * 2 + usize::from(are_sound[0]) > are_sound.len();
    let has_lines = is_mostly_sound || (is_named && sound > 0 && !first.ends_with(['[', '{']));
    let mut scanner = Scanner::new(&file.text(), file.crew)?;
    if scanner.eat(b'[')? {
        let has_records = matches!(scanner.peek()?, Some(b'{' | b']'));
        return Ok(if has_lines && !has_records { Shape::Lines } else { Shape::Array(String::new()) });
    } else if has_lines {
        return Ok(Shape::Lines);
    } else if scanner.peek()? != Some(b'{') {
        return Ok(if is_named { Shape::Lines } else { Shape::Values });
    }
    let (line, mut largest) = (scanner.line, (0, String::new()));
    match find_array(&mut scanner, "", 0, &mut largest) {
        Err(_) if is_named && sound + 1 >= are_sound.len() => return Ok(Shape::Lines),
        found => found?,
    }
    let (size, last_line, has_more) = (scanner.offset(), scanner.line, scanner.peek()?.is_some());
    let is_empty_page = largest.0 == 0 && !largest.1.is_empty() && size < 1024;
    let is_page = is_empty_page || largest.0 * 2 > size || (largest.0 > 0 && PAGES.contains(&largest.1.as_str()));
    Ok(match () {
        // Lines too long for the sample.
        () if has_more && line == last_line && scanner.line > line && are_sound.len() < 2 => Shape::Lines,
        () if !has_more && !is_named && record.is_none() && is_page => Shape::Array(largest.1),
        () => Shape::Values,
    })
}

/// Passes an object, and keeps the size and the path of the largest array of objects in it.
fn find_array(scanner: &mut Scanner, path: &str, depth: usize, largest: &mut (u64, String)) -> Result<()> {
    scanner.eat(b'{')?;
    let mut is_first = true;
    while let Some(key) = scanner.key(std::mem::take(&mut is_first))? {
        let (start, is_short) = (scanner.offset(), !key.is_empty() && key.len() < 256);
        if scanner.peek()? == Some(b'{') && depth < DEEPEST_WRAPPER && is_short {
            find_array(scanner, &format!("{path}{key}."), depth + 1, largest)?;
        } else if scanner.eat(b'[')? {
            let (first, mut is_first) = (scanner.peek()?, true);
            let (has_objects, is_empty) = (first == Some(b'{'), first == Some(b']'));
            while scanner.next_part(std::mem::take(&mut is_first), b']')? {
                scanner.value(None)?;
            }
            if has_objects && is_short && scanner.offset() - start > largest.0 {
                *largest = (scanner.offset() - start, format!("{path}{key}"));
            } else if is_empty && largest.0 == 0 && USUAL_KEYS.contains(&&*key) {
                largest.1 = format!("{path}{key}");
            }
        } else {
            scanner.value(None)?;
        }
    }
    Ok(())
}

impl Layout for Json {
    fn findings(&self) -> Vec<String> {
        vec![match &self.shape {
            Shape::Lines => "a record on each line".to_owned(),
            Shape::Values => "a record for each value".to_owned(),
            Shape::Array(path) if path.is_empty() => "an array of records".to_owned(),
            Shape::Array(path) => format!("records at \"{}\"", crate::clipped(path)),
        }]
    }

    fn pieces(self: Arc<Self>, crew: &Crew) -> Result<Pieces> {
        let (scanner, left_out) = (Scanner::new(&self.text, crew)?, LeftOut::default());
        let mut cutter = Cutter { json: self, scanner, array: None, keys: Vec::new(), left_out, is_done: false };
        Ok(Box::new(std::iter::from_fn(move || (!cutter.is_done).then(|| cutter.piece()))))
    }
}

impl Cutter {
    fn piece(&mut self) -> Result<Piece> {
        let (json, mut values) = (self.json.clone(), Values::default());
        let are_lines = json.shape == Shape::Lines;
        while !self.is_done && values.text.len() < PIECE_BYTES && values.places.len() < PIECE_ROWS {
            match self.record(&json.shape, &mut values) {
                Ok(is_found) => self.is_done = !is_found,
                Err(error) => {
                    self.is_done = true;
                    // A malformed record before it may be what has led the scanner astray.
                    return Err(values.parse(are_lines).err().unwrap_or(error));
                }
            }
        }
        values.remarks.extend(self.left_out.remark().filter(|_| self.is_done));
        // A value is a tree while it is converted, which for a long one is what counts.
        let tree = if values.text.len() > 4 * super::PIECE_BYTES { values.text.len() * TREE_GROWTH } else { 0 };
        Ok(Piece::new(tree + weight(values.text.len(), values.places.len(), json.widest.load(Relaxed)), move || {
            values.parse(are_lines).inspect(|grid| _ = json.widest.fetch_max(grid.columns.len(), Relaxed))
        }))
    }

    /// Adds the next one, if there is one.
    fn record(&mut self, shape: &Shape, values: &mut Values) -> Result<bool> {
        let mut is_alone = false;
        while let Shape::Array(path) = shape {
            match self.array.take() {
                Some(is_first) if self.scanner.next_part(is_first, b']')? => {
                    self.array = Some(false);
                    break;
                }
                Some(_) => self.leave()?,
                None if self.scanner.peek()?.is_none() => return Ok(false),
                None => {
                    self.enter(path)?;
                    is_alone = !path.is_empty() && self.scanner.peek()? == Some(b'{');
                    match is_alone {
                        true => break,
                        false if self.scanner.eat(b'[')? => self.array = Some(true),
                        false if path.is_empty() => return Err(self.scanner.expected("the end of the file")),
                        false => return Err(self.scanner.expected("an array of records")),
                    }
                }
            }
        }
        if self.scanner.peek()?.is_none() && !matches!(shape, Shape::Array(_)) {
            return Ok(false);
        }
        let (line, start) = (self.scanner.line, values.text.len());
        match shape {
            Shape::Lines => self.scanner.rest_of_line(&mut values.text)?,
            _ => self.scanner.value(Some(&mut values.text))?,
        }
        values.places.push((line, start..values.text.len()));
        if is_alone { self.leave().map(|()| true) } else { Ok(true) }
    }

    /// Moves to the value at a path. A key may have dots of its own.
    fn enter(&mut self, path: &str) -> Result<()> {
        let mut rest = path;
        while !rest.is_empty() {
            let (is_object, mut is_first, mut others) = (self.scanner.eat(b'{')?, true, LeftOut::default());
            loop {
                let Some(key) = (if is_object { self.scanner.key(std::mem::take(&mut is_first))? } else { None })
                else {
                    let mut error =
                        error!(INVALID_PARAMETER_VALUE, "the option record names \"{path}\", which is not there");
                    error.hint = others.list().map(|keys| format!("The keys at that level are: {keys}."));
                    return Err(fault::at_line(error, self.scanner.line));
                };
                if let Some(after) = if rest == key { Some("") } else { rest.strip_prefix(&format!("{key}.")) } {
                    rest = after;
                    self.keys.push(key);
                    break;
                }
                others.add(&key);
                self.left_out.add(&key);
                self.scanner.value(None)?;
            }
        }
        Ok(())
    }

    /// Passes the rest of the objects that have been entered.
    fn leave(&mut self) -> Result<()> {
        while let Some(entered) = self.keys.pop() {
            while let Some(key) = self.scanner.key(false)? {
                if key == entered {
                    return Err(fault::at_line(fault::repeated(&key), self.scanner.line));
                }
                self.left_out.add(&key);
                self.scanner.value(None)?;
            }
        }
        Ok(())
    }
}
