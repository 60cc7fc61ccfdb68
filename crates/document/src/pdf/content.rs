//! Runs a page's operators, as far as they place text, and hands each glyph to the layout.

use std::rc::Rc;

use hashbrown::HashMap;
use memchr::memmem;
use weir_types::Result;

use super::file::File;
use super::filter::Bytes;
use super::font::{Font, text_string};
use super::layout::{Layout, Placed};
use super::syntax::{Dictionary, Object, Parser, Token, big_endian, is_space};
use super::{damaged, unless_damaged};
use crate::output::{Gap, Output};

/// How many forms may lie within each other.
const DEEPEST: usize = 32;
/// About what it costs to start a form, as work.
const FORM_WORK: usize = 4096;
const MOST_OPERANDS: usize = 6;
/// Stands for a page that has a picture and no text, or seems to be a scan with a stamp on it.
const PICTURE: &str = "\u{fffc}";
/// Half a sheet of paper, in square points, and the most glyphs of a stamp.
const SCAN_AREA: f64 = 240_000.0;
const STAMP_GLYPHS: usize = 100;
/// The flags of an annotation that is not shown.
const IS_HIDDEN: usize = 2 | 32;

#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    /// Those that are no spaces.
    pub glyphs: usize,
    pub unknown: usize,
    pub pictures: usize,
    large_pictures: usize,
    pub curves: usize,
}

pub(super) struct Interpreter<'r, 'f, 'a> {
    pub tally: Tally,
    file: &'r File<'f>,
    layout: Layout<'r, 'a>,
    fonts: Vec<Font>,
    /// The place of each of those, by its dictionary, which the file keeps.
    places: HashMap<Option<*const Dictionary>, usize>,
    /// The forms that have shown no text, with whether they have a picture, and a large one. They are not run again.
    wordless: HashMap<u32, (bool, bool)>,
    state: State,
    replacement: Option<Replacement>,
}

#[derive(Clone, Copy)]
struct Matrix([f64; 6]);

#[derive(Clone, Copy)]
struct State {
    to_page: Matrix,
    /// Where the next glyph goes, and where its line began.
    text: Matrix,
    line: Matrix,
    font: Option<usize>,
    size: f64,
    letter_spacing: f64,
    word_spacing: f64,
    scale: f64,
    leading: f64,
    rise: f64,
}

/// What some glyphs really say, and the one glyph that stands for those so far.
struct Replacement {
    text: Rc<str>,
    /// How many marked sequences have begun within it, and not ended.
    inner: usize,
    placed: Option<Placed>,
}

impl<'r, 'f, 'a> Interpreter<'r, 'f, 'a> {
    pub fn new(file: &'r File<'f>, out: &'r mut Output<'a>) -> Self {
        let (tally, fonts, places, wordless) = Default::default();
        Interpreter {
            tally,
            file,
            layout: Layout::new(out),
            fonts,
            places,
            wordless,
            state: State::FIRST,
            replacement: None,
        }
    }

    pub fn page(&mut self, page: &Object, resources: &Object) -> Result<()> {
        let (file, before, mut content) = (self.file, self.tally, Bytes::new(self.file.meter));
        for part in file.get(page, "Contents")?.one_or_more() {
            content.extend(&file.contents(&file.resolve(part)?)?.data)?;
            content.extend(b"\n")?;
        }
        self.state = State::FIRST;
        self.run(&content.data, resources, 0)?;
        self.end_replacement()?;
        for annotation in unless_damaged(file.get(page, "Annots"))?.items() {
            file.meter.spend(64)?;
            unless_damaged(file.resolve(annotation).and_then(|annotation| self.annotation(&annotation, resources)))?;
        }
        let (glyphs, (has_picture, is_large)) = (self.tally.glyphs - before.glyphs, self.tally.pictures_since(before));
        if has_picture && glyphs == 0 || is_large && glyphs <= STAMP_GLYPHS {
            self.layout.add_line(PICTURE)?;
        }
        self.layout.end_line(Gap::EmptyLine)
    }

    /// What has been filled in a form, or typed on the page.
    fn annotation(&mut self, annotation: &Object, resources: &Object) -> Result<()> {
        let file = self.file;
        let is_hidden = annotation.raw("F").count().is_some_and(|flags| flags & IS_HIDDEN != 0);
        if is_hidden || !matches!(annotation.raw("Subtype").name(), b"Widget" | b"FreeText") {
            return Ok(());
        }
        let (appearance, before) = (file.get(&file.get(annotation, "AP")?, "N")?, self.tally.glyphs);
        if appearance.stream().is_some() {
            self.state = State::FIRST;
            self.layout.end_line(Gap::Line).and_then(|()| self.form(&appearance, resources, 0))?;
        }
        if self.tally.glyphs > before {
            return self.layout.end_line(Gap::Line);
        }
        let value = match file.get(annotation, "V")? {
            Object::Null => file.get(&file.get(annotation, "Parent")?, "V")?,
            value => value,
        };
        let text = file.meter.spend(value.bytes().len()).map(|()| text_string(value.bytes()).replace('\r', "\n"))?;
        self.tally.glyphs += text.trim().len();
        self.layout.add_line(&text)
    }

    fn run(&mut self, content: &[u8], resources: &Object, depth: usize) -> Result<()> {
        let (mut parser, memory) = (Parser::new(content, 0, self.file.meter), self.file.meter.hold(0)?);
        let (mut operands, mut saved) = (Vec::new(), Vec::new());
        loop {
            match parser.next()? {
                Token::Object(operand) => {
                    operands.drain(..usize::from(operands.len() == MOST_OPERANDS));
                    operands.push(operand);
                    continue;
                }
                Token::Word(b"q") => memory.reach(saved.len() * size_of::<State>()).map(|()| saved.push(self.state))?,
                Token::Word(b"Q") => self.state = saved.pop().unwrap_or(self.state),
                Token::Word(b"BI") => {
                    parser.items(b"ID", 0)?;
                    parser.at += picture_len(&content[parser.at..]);
                    self.tally.pictures += 1;
                }
                Token::Word(operator) => self.operate(operator, &operands, resources, depth)?,
                Token::End => return Ok(()),
            }
            operands.clear();
            parser.memory.release();
        }
    }

    fn operate(&mut self, operator: &[u8], operands: &[Object], resources: &Object, depth: usize) -> Result<()> {
        use Object::{Array, Name, Number};
        let (file, state) = (self.file, &mut self.state);
        let resource = |kind: &str, name: &[u8]| file.get(&file.get(resources, kind)?, name);
        match (operator, operands) {
            (b"c", _) => self.tally.curves += 1,
            (b"cm", _) => state.to_page = Matrix::of(operands).then(state.to_page),
            (b"BT", _) => (state.text, state.line) = (Matrix::IDENTITY, Matrix::IDENTITY),
            (b"Tm", _) => (state.text, state.line) = (Matrix::of(operands), Matrix::of(operands)),
            (b"Td", [.., Number(x), Number(y)]) => state.start_line(*x, *y),
            (b"TD", [.., Number(x), Number(y)]) => (state.leading, _) = (-y, state.start_line(*x, *y)),
            (b"T*", _) => state.start_line(0.0, -state.leading),
            (b"Tc", [.., Number(spacing)]) => state.letter_spacing = *spacing,
            (b"Tw", [.., Number(spacing)]) => state.word_spacing = *spacing,
            (b"Tz", [.., Number(percent)]) => state.scale = percent / 100.0,
            (b"TL", [.., Number(leading)]) => state.leading = *leading,
            (b"Ts", [.., Number(rise)]) => state.rise = *rise,
            (b"Tf", [.., Name(name), Number(size)]) => {
                state.size = *size;
                self.state.font = Some(self.font(&resource("Font", name)?)?);
            }
            (b"gs", [.., Name(name)])
                if let [font, Number(size)] = unless_damaged(resource("ExtGState", name))?.raw("Font").items() =>
            {
                state.size = *size;
                self.state.font = Some(self.font(&file.resolve(font)?)?);
            }
            (b"Tj", [.., text]) => self.show(text)?,
            (b"TJ", [.., Array(items)]) => items.iter().try_for_each(|item| self.show(item))?,
            (b"'" | b"\"", [spacings @ .., text]) => {
                if let [.., Number(word), Number(letter)] = spacings {
                    (state.word_spacing, state.letter_spacing) = (*word, *letter);
                }
                state.start_line(0.0, -state.leading);
                self.show(text)?;
            }
            (b"Do", [.., Name(name)]) => match resource("XObject", name)? {
                form if file.get(&form, "Subtype")?.name() == b"Form" => self.form(&form, resources, depth)?,
                Object::Null => {}
                _ => self.tally.add_picture((true, state.to_page.area() > SCAN_AREA)),
            },
            (b"BMC" | b"BDC", _) if let Some(replacement) = &mut self.replacement => replacement.inner += 1,
            (b"BDC", [.., given]) => {
                let properties =
                    if let Name(name) = given { unless_damaged(resource("Properties", name))? } else { given.clone() };
                if let Object::String(text) = unless_damaged(file.get(&properties, "ActualText"))? {
                    let text = file.meter.spend(text.len()).map(|()| text_string(&text).into())?;
                    self.replacement = Some(Replacement { text, inner: 0, placed: None });
                }
            }
            (b"EMC", _) => match &mut self.replacement {
                Some(Replacement { inner: inner @ 1.., .. }) => *inner -= 1,
                _ => self.end_replacement()?,
            },
            _ => {}
        }
        Ok(())
    }

    fn form(&mut self, form: &Object, outer: &Object, depth: usize) -> Result<()> {
        let (file, before, state) = (self.file, self.tally, self.state);
        let number = form.stream().map_or(0, |stream| stream.id.0);
        if let Some(pictures) = self.wordless.get(&number) {
            self.tally.add_picture(*pictures);
            return Ok(());
        } else if depth == DEEPEST {
            return Err(damaged("its forms call themselves, or nest too deeply"));
        }
        let (own, was_replaced) =
            (file.meter.spend(FORM_WORK).and_then(|()| file.get(form, "Resources"))?, self.replacement.is_some());
        self.state.to_page = Matrix::of(file.get(form, "Matrix")?.items()).then(state.to_page);
        self.run(&file.contents(form)?.data, if own.is_null() { outer } else { &own }, depth + 1)?;
        self.state = state;
        if self.tally.glyphs == before.glyphs && !was_replaced {
            self.wordless.insert(number, self.tally.pictures_since(before));
        }
        Ok(())
    }

    fn font(&mut self, font: &Object) -> Result<usize> {
        if let Some(place) = self.places.get(&font.identity()) {
            return Ok(*place);
        }
        self.fonts.push(Font::new(self.file, font)?);
        self.places.insert(font.identity(), self.fonts.len() - 1);
        Ok(self.fonts.len() - 1)
    }

    /// Shows a string, or moves back by thousandths of an em.
    fn show(&mut self, item: &Object) -> Result<()> {
        let place = self.state.font.map_or_else(|| self.font(&Object::Null), Ok)?;
        let (font, state, mut bytes) = (&mut self.fonts[place], &mut self.state, item.bytes());
        // All are in the space of text: which way the pen goes, and where it is on that way.
        let (way, sense) = if font.is_vertical { ((0.0, -1.0), -1.0) } else { ((state.scale, 0.0), 1.0) };
        let mut pen = -sense * item.number().unwrap_or(0.0) / 1000.0 * state.size;
        let matrix = state.text.then(state.to_page);
        let (step, across) =
            (matrix.vector(way), matrix.vector(if font.is_vertical { (1.0, 0.0) } else { (0.0, 1.0) }));
        let (unit, origin) = (step.0.hypot(step.1) * state.size.signum(), matrix.point((0.0, state.rise)));
        let size = (state.size * font.em * across.0.hypot(across.1)).abs();
        // Ghostscript parts words by the spacing of a short string's letters. In a longer one it is for emphasis.
        let most_spacing = if bytes.len() > 3 * font.code_len(bytes) { 0.5 } else { 0.1 };
        let is_tracking = state.letter_spacing < most_spacing * (state.size * font.em).abs();
        while !bytes.is_empty() {
            let code;
            (code, bytes) = bytes.split_at(font.code_len(bytes));
            let glyph = self.file.meter.spend(2).and_then(|()| font.glyph(self.file, big_endian(code), code.len()))?;
            let (width, spacing) =
                (if font.is_vertical { 1.0 } else { glyph.width } * state.size, sense * state.letter_spacing);
            let placed = Placed {
                text: glyph.text,
                origin: (origin.0 + pen * step.0, origin.1 + pen * step.1),
                direction: (step.0 / unit, step.1 / unit),
                width: (width + if is_tracking && width != 0.0 { spacing.max(0.0) } else { 0.0 }) * unit,
                size,
            };
            pen += width + spacing + if code == b" " { sense * state.word_spacing } else { 0.0 };
            match &mut self.replacement {
                Some(Replacement { placed: Some(first), .. }) => first.cover(&placed),
                Some(replacement) => replacement.placed = Some(Placed { text: replacement.text.clone(), ..placed }),
                None => {
                    self.tally.glyphs += usize::from(!placed.text.trim_start().is_empty());
                    self.tally.unknown += usize::from(!glyph.is_known);
                    self.layout.add(placed)?;
                }
            }
        }
        state.text = Matrix::shift(pen * way.0, pen * way.1).then(state.text);
        Ok(())
    }

    fn end_replacement(&mut self) -> Result<()> {
        let Some(Replacement { text, placed, .. }) = self.replacement.take() else { return Ok(()) };
        self.tally.glyphs += text.trim().chars().count();
        match placed {
            Some(placed) => self.layout.add(placed),
            None => self.layout.add_line(&text),
        }
    }
}

impl Tally {
    /// Whether there has been one, and a large one.
    fn pictures_since(self, before: Tally) -> (bool, bool) {
        (self.pictures > before.pictures, self.large_pictures > before.large_pictures)
    }

    fn add_picture(&mut self, (is_there, is_large): (bool, bool)) {
        self.pictures += usize::from(is_there);
        self.large_pictures += usize::from(is_large);
    }
}

impl State {
    const FIRST: State = State {
        to_page: Matrix::IDENTITY,
        text: Matrix::IDENTITY,
        line: Matrix::IDENTITY,
        font: None,
        size: 1.0,
        letter_spacing: 0.0,
        word_spacing: 0.0,
        scale: 1.0,
        leading: 0.0,
        rise: 0.0,
    };

    fn start_line(&mut self, x: f64, y: f64) {
        self.line = Matrix::shift(x, y).then(self.line);
        self.text = self.line;
    }
}

impl Matrix {
    const IDENTITY: Matrix = Matrix::shift(0.0, 0.0);

    const fn shift(x: f64, y: f64) -> Matrix {
        Matrix([1.0, 0.0, 0.0, 1.0, x, y])
    }

    fn of(numbers: &[Object]) -> Matrix {
        let own = |numbers: &[Object; 6]| Matrix(numbers.each_ref().map(|it| it.number().unwrap_or(0.0)));
        numbers.last_chunk().map_or(Matrix::IDENTITY, own)
    }

    fn then(self, next: Matrix) -> Matrix {
        let [a, b, c, d, x, y] = self.0;
        let ((a, b), (c, d), (x, y)) = (next.vector((a, b)), next.vector((c, d)), next.point((x, y)));
        Matrix([a, b, c, d, x, y])
    }

    /// That of a picture, which fills the square of side 1.
    fn area(self) -> f64 {
        (self.0[0] * self.0[3] - self.0[1] * self.0[2]).abs()
    }

    fn vector(self, (x, y): (f64, f64)) -> (f64, f64) {
        (x * self.0[0] + y * self.0[2], x * self.0[1] + y * self.0[3])
    }

    fn point(self, point: (f64, f64)) -> (f64, f64) {
        let (x, y) = self.vector(point);
        (x + self.0[4], y + self.0[5])
    }
}

/// An image within the content does not say how long it is. It ends at an `EI` that operators follow.
fn picture_len(rest: &[u8]) -> usize {
    let is_end = |at: &usize| {
        let mut after = rest[at + 2..].iter().take(10).copied().peekable();
        after.peek().is_none_or(|next| is_space(*next))
            && after.all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
    };
    memmem::find_iter(rest, b"EI").find(is_end).map_or(rest.len(), |at| at + 2)
}
