//! The first pass: which columns some files have, and what their values could be.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashMap;
use weir_types::{Crew, Error, Pipeline, Result, SqlState, Type, error};

use crate::decode::Charset;
use crate::format::{Examination, Layout, SAMPLE_BYTES, parquet};
use crate::grid::Label;
use crate::names::{distinct, identifier, squashed};
use crate::spelling::Decimal;
use crate::tally::{Placed, Rule, Setting, Tally};
use crate::unpack::{self, Member};
use crate::{Documents, FILES_AHEAD, Folder, Format, Input, MOST_COLUMNS, Options};

/// A report names so many files, or so many columns for one finding.
const MOST_NAMED: usize = 5;

pub struct Survey {
    pub(crate) files: Vec<File>,
    pub(crate) options: Options,
    columns: Vec<Column>,
    setting: Setting,
    rows: u64,
}

/// Files are matched by their columns' names, so it may be in only some of them.
pub struct Column {
    /// An identifier, which no other has.
    pub name: String,
    /// As the first file has it. `None` if that has no header.
    pub written: Option<String>,
    /// By the option `types`.
    pub declared: Option<Type>,
    /// Whether only the names of folders have it. Such columns come last.
    pub is_folder: bool,
    /// In a format that has types.
    stored: Option<Type>,
    tally: Tally,
}

/// A column by its place, and the type to read it as.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub column: usize,
    pub ty: Type,
}

pub(crate) struct File {
    pub member: Member,
    pub body: Body,
    pub format: Format,
    /// For the formats that are text.
    pub encoding: Option<&'static str>,
    /// For each of its own columns, the survey's. One with no name and no value has none.
    pub columns: HashMap<Label, usize>,
    /// By the survey's columns, those that it has from its path.
    pub folders: HashMap<usize, Folder>,
    /// The share of all the bytes that comes before its input, and that input's own share for each byte.
    progress: (f64, f64),
    pub findings: Vec<String>,
}

pub(crate) enum Body {
    Cells(Arc<dyn Layout>),
    Parquet(Arc<parquet::File>),
    /// One, or an archive of them, which has not been opened yet.
    Documents(Documents),
    /// Nothing is known of it but its folders.
    Damaged(Error),
}

/// One column of one file.
struct Found {
    label: Label,
    written: Option<String>,
    stored: Option<Type>,
    tally: Tally,
}

/// What a pass over one file has found.
#[derive(Default)]
struct Contents {
    columns: Vec<Found>,
    rows: u64,
    findings: Vec<String>,
}

struct Surveyor<'a> {
    options: Arc<Options>,
    names: Vec<String>,
    /// Those of them that are text.
    texts: Arc<[String]>,
    crew: &'a Crew,
    progress: &'a mut dyn FnMut(f64) -> Result<()>,
}

impl Survey {
    /// `expected` are the columns of the table that the rows are for, if there is one. `progress` hears of the share done.
    pub fn new(
        inputs: &[Input],
        options: Options,
        expected: &[(&str, Type)],
        crew: &Crew,
        progress: &mut dyn FnMut(f64) -> Result<()>,
    ) -> Result<Survey> {
        let names = Vec::from_iter(expected.iter().map(|(name, _)| squashed(name)));
        let is_text =
            |name: &&String| names.iter().zip(expected).all(|(own, (_, ty))| own != *name || *ty == Type::Text);
        let texts = names.iter().filter(is_text).cloned().collect();
        let mut surveyor = Surveyor { options: Arc::new(options.clone()), names, texts, crew, progress };
        let mut survey =
            Survey { files: Vec::new(), options, columns: Vec::new(), setting: Setting::default(), rows: 0 };
        let sizes = inputs.iter().map(|input| Ok(input.open(&crew.interrupt)?.len())).collect::<Result<Vec<_>>>()?;
        let (all, mut before) = (sizes.iter().sum::<u64>().max(1) as f64, 0);
        let (format, mut warm) = (survey.options.format, VecDeque::new());
        let mut upcoming = inputs.iter().filter(|_| format != Some(Format::Documents)).map(|input| input.warm(format));
        for (input, size) in inputs.iter().zip(sizes) {
            warm.extend(upcoming.by_ref().take(FILES_AHEAD - warm.len()));
            let _warmth = warm.pop_front();
            match surveyor.input(input, (before as f64 / all, 1.0 / all)) {
                Ok(files) => files.into_iter().try_for_each(|(file, contents)| {
                    let name = file.member.name.clone();
                    survey.add(file, contents).map_err(|error| in_file(error, &name))
                })?,
                Err(fault) => survey.defer(input, fault)?,
            }
            before += size;
        }
        if let [File { body: Body::Damaged(fault), .. }, ..] = &survey.files[..]
            && survey.columns.is_empty()
        {
            return Err(fault.clone());
        }
        survey.conclude().map(|()| survey)
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Those that are not bad whatever the types.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// Every column, with the type that holds all its values.
    pub fn natural(&self) -> Result<Vec<Wanted>> {
        (0..self.columns.len()).map(|column| self.wanted(column, None)).collect()
    }

    /// One column, as a type or else as its natural one. It fails if the values then read in two ways.
    pub fn wanted(&self, column: usize, ty: Option<Type>) -> Result<Wanted> {
        let own = &self.columns[column];
        Ok(Wanted { column, ty: self.rule(column, ty.or(own.declared).or(own.stored))?.ty })
    }

    /// All that has been found out, for a person to read.
    pub fn report(&self, wanted: &[Wanted]) -> Result<String> {
        let mut files = Vec::new();
        self.files.iter().for_each(|file| group(&mut files, file.findings.join(", "), &file.member.name));
        let mut parts =
            Vec::from_iter(files.iter().take(MOST_NAMED).map(|(found, names)| format!("{}: {found}", listed(names))));
        parts.extend((files.len() > MOST_NAMED).then(|| "and more files, saved in other ways".to_owned()));
        parts.extend(self.remarks(wanted)?);
        Ok(parts.join("; "))
    }

    /// The part of the report that is about columns.
    pub fn remarks(&self, wanted: &[Wanted]) -> Result<Vec<String>> {
        let mut spellings = Vec::new();
        for Wanted { column: at, ty } in wanted {
            let (column, rule) = (&self.columns[*at], self.rule(*at, Some(*ty))?);
            column.tally.findings(rule).into_iter().for_each(|found| group(&mut spellings, found, &column.name));
            if self.files.iter().any(|file| file.folders.contains_key(at)) {
                group(&mut spellings, "names of folders as values".to_owned(), &column.name);
            }
            let has = |file: &File| file.columns.values().chain(file.folders.keys()).any(|it| it == at);
            if self.files.iter().any(|file| !file.columns.is_empty() && !has(file)) {
                group(&mut spellings, "nulls where a file lacks the column".to_owned(), &column.name);
            }
            if let Some(spoiler) = column.tally.spoiler().filter(|_| *ty == Type::Text && column.declared.is_none()) {
                group(&mut spellings, format!("text because of {spoiler}"), &column.name);
            }
        }
        Ok(spellings.iter().map(|(found, names)| format!("{found} in {}", listed(names))).collect())
    }

    pub(crate) fn rule(&self, column: usize, ty: Option<Type>) -> Result<Rule> {
        let Column { name, tally, .. } = &self.columns[column];
        tally.rule(name, ty, self.setting, &self.options)
    }

    /// A column goes with one that is written the same, or else with one that is much the same.
    fn add(&mut self, mut file: File, Contents { columns: mut left, rows, findings }: Contents) -> Result<()> {
        let known = self.columns.len();
        let mut is_taken = vec![false; known];
        let keys: [fn(&str) -> String; 2] = [str::to_owned, squashed];
        let mut places: Vec<Option<usize>> = vec![None; left.len()];
        for key in keys.into_iter().filter(|_| known > 0) {
            let mut free = HashMap::<String, Vec<usize>>::new();
            let of = |written: &Option<String>, name: &str| {
                key(written.as_deref().filter(|it| !it.is_empty()).unwrap_or(name))
            };
            for (at, column) in self.columns.iter().enumerate().rev().filter(|(at, _)| !is_taken[*at]) {
                free.entry(of(&column.written, &column.name)).or_default().push(at);
            }
            for (found, place) in left.iter().zip(&mut places).filter(|(_, place)| place.is_none()) {
                *place = free
                    .get_mut(&of(&found.written, &found.name(0)))
                    .and_then(Vec::pop)
                    .inspect(|at| is_taken[*at] = true);
            }
        }
        for (found, place) in left.drain(..).zip(places) {
            let at = place.unwrap_or(self.columns.len());
            let name = found.name(at);
            let Found { label, written, stored, tally } = found;
            file.columns.insert(label, at);
            match self.columns.get_mut(at) {
                Some(column) => column.merge(stored, tally)?,
                None if at == MOST_COLUMNS => return Err(crate::too_many_columns()),
                None => self.columns.push(Column { name, written, declared: None, is_folder: false, stored, tally }),
            }
        }
        file.findings.extend(findings);
        if let Body::Cells(layout) = &file.body {
            self.setting.is_mixed |=
                self.setting.delimiter.zip(layout.delimiter()).is_some_and(|(one, other)| one != other);
            self.setting.delimiter = self.setting.delimiter.filter(|it| *it == b';').or(layout.delimiter());
        }
        self.setting.has_json |= file.format == Format::Json;
        self.rows = self.rows.saturating_add(rows);
        self.files.push(file);
        Ok(())
    }

    fn defer(&mut self, input: &Input, fault: Error) -> Result<()> {
        let may_be_skipped = self.options.defers_faults && !self.options.ignores_folders && !input.folders.is_empty();
        if !may_be_skipped || !fault.code.as_str().starts_with("22") {
            return Err(fault);
        }
        let (member, body, format) = (Member::whole(input, 0), Body::Damaged(fault), Format::Csv);
        let (columns, folders, progress, findings) = Default::default();
        self.files.push(File { member, body, format, encoding: None, columns, folders, progress, findings });
        Ok(())
    }

    /// A file that has a column of a folder's name keeps its own values.
    fn add_folders(&mut self) -> Result<()> {
        let name = |column: &Column| squashed(column.written.as_ref().unwrap_or(&column.name));
        let mut places =
            HashMap::<_, _>::from_iter(self.columns.iter().map(name).enumerate().rev().map(|(at, it)| (it, at)));
        for file in &mut self.files {
            for folder in file.member.input.folders.iter() {
                let at = *places.entry(squashed(&folder.key)).or_insert(self.columns.len());
                if at == MOST_COLUMNS {
                    return Err(crate::too_many_columns());
                } else if at == self.columns.len() {
                    let (name, written, tally) =
                        (identifier(&folder.key, at), Some(folder.key.clone()), Tally::default());
                    self.columns.push(Column { name, written, declared: None, is_folder: true, stored: None, tally });
                }
                if file.columns.values().all(|own| *own != at) {
                    file.folders.insert(at, folder.clone());
                }
            }
        }
        for (at, column) in self.columns.iter_mut().enumerate().filter(|(_, column)| column.is_folder) {
            let texts = self.files.iter().filter_map(|file| file.folders.get(&at)?.value.as_deref());
            column.stored = Some(crate::folders::type_of(&Vec::from_iter(texts)));
        }
        Ok(())
    }

    fn conclude(&mut self) -> Result<()> {
        if !self.options.ignores_folders {
            self.add_folders()?;
        }
        let names = distinct(&Vec::from_iter(self.columns.iter().map(|column| column.name.clone())));
        self.columns.iter_mut().zip(names).for_each(|(column, name)| column.name = name);
        self.setting.signs =
            [Decimal::Point, Decimal::Comma].map(|it| self.columns.iter().any(|column| column.tally.shows(it)));
        for (name, ty) in &self.options.types {
            let Some(name) = name else { continue };
            let exact =
                self.columns.iter().position(|column| column.name == *name || column.written.as_ref() == Some(name));
            let found =
                exact.or_else(|| self.columns.iter().position(|column| squashed(&column.name) == squashed(name)));
            let Some(at) = found else {
                let error =
                    error!(UNDEFINED_COLUMN, "the option types names \"{name}\", which is no column of the file");
                return Err(error.suggesting(name, self.columns.iter().map(|column| &*column.name)));
            };
            self.columns[at].declared = Some(*ty);
        }
        let rest = self.options.types.iter().find(|(name, _)| name.is_none()).map(|(_, ty)| *ty);
        self.columns.iter_mut().for_each(|column| column.declared = column.declared.or(rest));
        Ok(())
    }
}

impl Column {
    /// Where files disagree on the type, it takes one that holds the values of both.
    fn merge(&mut self, stored: Option<Type>, tally: Tally) -> Result<()> {
        let is_integer = |ty: Type| matches!(ty, Type::Int2 | Type::Int4 | Type::Int8);
        let is_number = |ty: Type| ty.category() == weir_types::Category::Number;
        self.stored = match (self.stored, stored) {
            (one, other) if one == other => one,
            (Some(one), Some(other)) if is_integer(one) && is_integer(other) => Some(Type::Int8),
            (Some(one), Some(other)) if is_number(one) && is_number(other) => Some(Type::NUMERIC),
            (Some(_), Some(_)) => Some(Type::Text),
            _ => return Err(Error::unsupported("reading Parquet files together with others")),
        };
        self.tally.merge(tally);
        Ok(())
    }
}

impl Found {
    fn name(&self, place: usize) -> String {
        identifier(
            self.written.as_deref().unwrap_or_default(),
            if let Label::At(own) = self.label { own } else { place },
        )
    }
}

impl File {
    /// The share of all the files that has been read.
    pub fn progress(&self) -> f64 {
        (self.progress.0 + self.member.input.reached.load(Relaxed) as f64 * self.progress.1).min(1.0)
    }
}

impl Surveyor<'_> {
    fn input(&mut self, input: &Input, progress: (f64, f64)) -> Result<Vec<(File, Contents)>> {
        if let Some(documents) = self.options.documents {
            return self.options.check_for(Format::Documents).map(|()| vec![unopened(input, documents, progress)]);
        }
        let members = unpack::members(input, &self.options, &self.crew.interrupt);
        let file = |member: Member| {
            let name = member.name.clone();
            self.file(member, progress).map_err(|error| in_file(error, &name))
        };
        members.map_err(|error| in_file(error, &input.name))?.into_iter().map(file).collect()
    }

    fn file(&mut self, member: Member, progress: (f64, f64)) -> Result<(File, Contents)> {
        let (options, names, crew) = (self.options.clone(), self.names.clone(), self.crew);
        let charset = Charset::of(&member, options.encoding, &crew.interrupt)?;
        let mut file = Examination { member: &member, options: &options, crew, charset, expected: &names };
        let format = file.format()?;
        options.check_for(format)?;
        let is_text = !matches!(format, Format::Parquet | Format::Xlsx);
        let described = |body: Body, charset: Charset| {
            let mut findings =
                Vec::from_iter([format.name()].into_iter().chain(member.compression()).map(str::to_owned));
            findings.extend(is_text.then(|| charset.describe()));
            if let Body::Cells(layout) = &body {
                let header = format!("header at {} ", layout.unit());
                findings.extend(layout.findings().into_iter().map(|found| found.replacen("header at ", &header, 1)));
            }
            let ((columns, folders), encoding) = (Default::default(), is_text.then(|| charset.encoding.name()));
            File { member: member.clone(), body, format, encoding, columns, folders, progress, findings }
        };
        if format == Format::Parquet {
            let stored = parquet::examine(&file)?;
            let found = |(at, (name, ty)): (usize, &(String, Type))| Found {
                label: Label::At(at),
                written: Some(name.clone()),
                stored: Some(*ty),
                tally: Tally::default(),
            };
            let contents = Contents {
                columns: stored.columns.iter().enumerate().map(found).collect(),
                rows: stored.rows,
                findings: Vec::new(),
            };
            return Ok((described(Body::Parquet(stored), charset), contents));
        }
        let is_amiss = |sample: Vec<u8>| {
            simdutf8::compat::from_utf8(&sample)
                .is_err_and(|it| it.error_len().is_some() || sample.len() < SAMPLE_BYTES)
        };
        let mut must_guess = is_text && charset.is_assumed && is_amiss(file.sample(SAMPLE_BYTES)?.0);
        loop {
            if must_guess {
                file.charset = Charset::guess(&member, &crew.interrupt)?;
            }
            let may_guess = is_text && file.charset.is_assumed;
            let layout = file.layout(format)?;
            let found = described(Body::Cells(layout.clone()), file.charset);
            match self.pass(&found, layout, may_guess) {
                Err(error) if may_guess && error.code == SqlState::CHARACTER_NOT_IN_REPERTOIRE => must_guess = true,
                contents => return Ok((found, contents?)),
            }
        }
    }

    /// With `is_wary`, a row that is not UTF-8 fails it.
    fn pass(&mut self, file: &File, layout: Arc<dyn Layout>, is_wary: bool) -> Result<Contents> {
        let (mut pieces, mut under_way) = (layout.clone().pieces(self.crew)?, Pipeline::default());
        let (mut contents, mut places, mut blanks) = (Contents::default(), HashMap::<Label, usize>::new(), 0);
        let name = |layout: &dyn Layout, label: &Label| match label {
            Label::At(at) => layout.header().map(|names| names.get(*at).cloned().unwrap_or_default()),
            Label::Named(name) => Some(name.clone()),
        };
        let named = (0..layout.header().map_or(0, <[_]>::len)).map(|at| (Label::At(at), Tally::default()));
        let mut take = |contents: &mut Contents, tallies: Vec<(Label, Tally)>| {
            for (label, tally) in tallies {
                let (columns, written) = (&mut contents.columns, name(&*layout, &label));
                match places.get(&label).copied() {
                    Some(at) => columns[at].tally.merge(tally),
                    None if matches!(label, Label::At(_))
                        && tally.values == 0
                        && written.as_ref().is_some_and(String::is_empty) => {}
                    None if columns.len() == MOST_COLUMNS => return Err(crate::too_many_columns()),
                    None => {
                        places.insert(label.clone(), columns.len());
                        columns.push(Found { label, written, stored: None, tally });
                    }
                }
            }
            Ok(())
        };
        take(&mut contents, named.collect())?;
        let mut next = pieces.next().transpose()?;
        while let Some(piece) = next {
            self.crew.interrupt.check().and_then(|()| (self.progress)(file.progress()))?;
            let memory = self.crew.budget.reserve(piece.bytes)?;
            next = pieces.next().transpose()?;
            let (layout, options, texts) = (layout.clone(), self.options.clone(), self.texts.clone());
            let source = (file.member.name.clone(), layout.unit());
            let is_last = next.is_none();
            under_way.push(piece.bytes, !is_last, self.crew, move || {
                let (mut grid, _memory) = ((piece.parse)()?, memory);
                let total = grid.total().filter(|_| is_last && layout.header().is_some());
                grid.remarks.extend(total.map(|line| format!("{} {line} kept, though it may be a total", source.1)));
                if let Some(flaw) =
                    grid.flaws.iter().find(|it| is_wary && it.error.code == SqlState::CHARACTER_NOT_IN_REPERTOIRE)
                {
                    return Err(flaw.error.clone());
                }
                let tally = |(label, cells): &(Label, Vec<_>)| {
                    let is_text =
                        !texts.is_empty() && name(&*layout, label).is_some_and(|it| texts.contains(&squashed(&it)));
                    (label.clone(), Tally::of(&grid, cells, is_text, &source, &options))
                };
                Ok((Vec::from_iter(grid.columns.iter().map(tally)), grid.rows.len(), grid.blanks, grid.remarks))
            });
            while let Some((tallies, rows, empty, remarks)) = under_way.next(next.is_none(), self.crew).transpose()? {
                take(&mut contents, tallies)?;
                (contents.rows, blanks) = (contents.rows + rows as u64, blanks + empty);
                let new = Vec::from_iter(remarks.into_iter().filter(|it| !contents.findings.contains(it)));
                contents.findings.extend(new.into_iter().take(MOST_NAMED.saturating_sub(contents.findings.len())));
            }
        }
        contents.findings.extend(
            (blanks > 0).then(|| format!("{blanks} empty {} dropped", if blanks == 1 { "row" } else { "rows" })),
        );
        contents.columns.sort_by_key(|found| if let Label::At(at) = found.label { at } else { usize::MAX });
        Ok(contents)
    }
}

fn unopened(input: &Input, documents: Documents, progress: (f64, f64)) -> (File, Contents) {
    let found = |(at, name): (usize, &&str)| Found {
        label: Label::At(at),
        written: Some(name.to_string()),
        stored: Some(Type::Text),
        tally: Tally::default(),
    };
    let found = documents.columns().iter().enumerate().map(found).collect();
    let (member, body, format) = (Member::whole(input, 0), Body::Documents(documents), Format::Documents);
    let ((columns, folders), findings) = (Default::default(), vec![format.name().to_owned()]);
    let file = File { member, body, format, encoding: None, columns, folders, progress, findings };
    (file, Contents { columns: found, rows: 1, findings: Vec::new() })
}

/// Names the file, in an error that is its fault.
pub(crate) fn in_file(error: Error, name: &str) -> Error {
    let is_own = !matches!(&error.code.as_str()[..2], "08" | "53" | "57") && !error.message.contains(name);
    if is_own { error.within(name) } else { error }
}

fn group<'a>(groups: &mut Vec<(String, Vec<&'a str>)>, finding: String, name: &'a str) {
    match groups.iter_mut().take(100).find(|(known, _)| *known == finding) {
        Some((_, names)) => names.push(name),
        None => groups.push((finding, vec![name])),
    }
}

fn listed(names: &[&str]) -> String {
    let more = names.len().saturating_sub(MOST_NAMED);
    let named = names[..names.len() - more].join(", ");
    if more == 0 { named } else { format!("{named} and {more} more") }
}
