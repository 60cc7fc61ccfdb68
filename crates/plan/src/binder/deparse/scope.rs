//! What the names in stored text mean, by the binder's rules. The text has been bound before, so none is ambiguous.

use weir_parser::{ast, quote_identifier};
use weir_types::{Error, Result};

use super::Printer;
use super::names::{Kind, Name, QueryNames, Source};
use super::term::{Shape, Term};
use super::text::{Text, text};

/// One query that is being printed.
#[derive(Default)]
pub struct Level<'a> {
    /// Its place among the queries of the names.
    pub query: usize,
    /// The sources in reach, each with whether its columns may be named without it.
    pub reach: Vec<(usize, bool)>,
    /// Those before this index are out of reach for now.
    pub visible_from: usize,
    /// How often a column of this level has been named.
    pub reads: usize,
    pub commons: &'a [ast::CommonTable],
    pub windows: &'a [ast::NamedWindow],
    /// The name and the text of each.
    pub printed_windows: Vec<(Text, Text)>,
}

impl<'a> Printer<'_, 'a> {
    pub(super) fn level(&mut self) -> &mut Level<'a> {
        self.levels.last_mut().expect("every expression is printed inside a level")
    }

    pub(super) fn enter_level(&mut self) {
        let parent = self.levels.last().map(|level| level.query);
        self.levels.push(Level { query: self.names.queries.len(), ..Level::default() });
        self.names.queries.push(QueryNames { parent, ..QueryNames::default() });
    }

    pub(super) fn seeing_from<T>(&mut self, first: usize, print: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.level().visible_from, first);
        let printed = print(self);
        self.level().visible_from = outer;
        printed
    }

    /// Brings a source into reach, under its alias if it has one.
    pub(super) fn add_source(&mut self, mut source: Source, alias: Option<(&str, &[ast::Ident])>) -> usize {
        if let Some((name, columns)) = alias {
            (source.written, source.has_alias) = (Some(name.to_owned()), true);
            let known = source.columns.iter_mut().filter(|it| (it.is_gone || !it.hidden) && it.written.is_some());
            for (column, alias) in known.zip(columns) {
                (column.written, column.alias) = (Some(alias.name.clone()), Some(alias.name.clone()));
            }
        }
        let (id, query) = (self.names.sources.len(), self.level().query);
        self.names.sources.push(source);
        self.names.queries[query].sources.push(id);
        self.level().reach.push((id, true));
        id
    }

    pub(super) fn column(&mut self, parts: &[String]) -> Result<Term> {
        let (name, qualifier) = parts.split_last().ok_or_else(lost)?;
        if !qualifier.is_empty() {
            return match self.find_source(qualifier) {
                Some(source) if let Some(at) = self.place_in(source, name) => Ok(self.reference(source, at)),
                Some(_) => self.whole_row(qualifier).and_then(|row| self.field_call(name, row)),
                None => self.named_input(parts).unwrap_or_else(|| self.whole_row(parts)),
            };
        }
        for depth in (0..self.levels.len()).rev() {
            if let Some((source, at)) = self.find_column(depth, name) {
                self.levels[depth].reads += 1;
                return Ok(self.reference(source, at));
            }
        }
        self.named_input(parts).unwrap_or_else(|| self.whole_row(parts))
    }

    /// The column of one level that a name with no qualifier means.
    pub(super) fn find_column(&self, depth: usize, name: &str) -> Option<(usize, usize)> {
        let Level { reach, visible_from, .. } = &self.levels[depth];
        let mut open = reach[*visible_from..].iter().filter(|(_, is_open)| *is_open);
        open.find_map(|(source, _)| Some((*source, self.place_in(*source, name)?)))
    }

    pub(super) fn place_in(&self, source: usize, name: &str) -> Option<usize> {
        self.names.sources[source].columns.iter().position(|column| column.written.as_deref() == Some(name))
    }

    pub(super) fn whole_row(&mut self, qualifier: &[String]) -> Result<Term> {
        let source = self.find_source(qualifier).ok_or_else(lost)?;
        let Source { kind, row_type, .. } = &self.names.sources[source];
        if matches!(kind, Kind::Function(_)) && !row_type.is_record() {
            return Ok(self.reference(source, 0));
        }
        let name = match &self.names.sources[source] {
            Source { twin: Some(_), written: Some(alias), .. } => quote_identifier(alias).into(),
            _ => Text::from(Name::Relation(source)),
        };
        Ok(Term::new(text![name, ".*"], *row_type, Shape::WholeRow(source)))
    }

    pub(super) fn star(&mut self, qualifier: &[String]) -> Result<Vec<(String, Term)>> {
        if qualifier.is_empty() {
            let open = self.level().reach.clone().into_iter().filter(|(_, is_open)| *is_open);
            return Ok(open.flat_map(|(source, _)| self.columns_of(source)).collect());
        }
        if let Some(source) = self.find_source(qualifier) {
            return Ok(self.columns_of(source));
        }
        let record = self.named_input(qualifier).ok_or_else(lost)??;
        let field = |field: &weir_types::Field| {
            let name = ast::Ident { name: field.name.clone(), position: 0 };
            self.select_field(record.clone(), &name).map(|value| (name.name, value))
        };
        record.ty.fields().unwrap_or_default().iter().map(field).collect()
    }

    /// Those that `*` stood for when the text was written.
    pub(super) fn columns_of(&self, source: usize) -> Vec<(String, Term)> {
        let columns = self.names.sources[source].columns.iter().enumerate().filter(|(_, column)| !column.hidden);
        columns.filter_map(|(at, column)| Some((column.written.clone()?, self.reference(source, at)))).collect()
    }

    /// A function's input goes by its name, after the function's wherever a column might have that too.
    pub(super) fn input(&self, at: usize) -> Result<Term> {
        let (routine, input) = self.routine.and_then(|it| Some((it, it.inputs.get(at)?))).ok_or_else(lost)?;
        let has_sources = self.levels.iter().any(|level| !self.names.queries[level.query].sources.is_empty());
        let text = match &*input.name {
            "" => format!("${}", at + 1).into(),
            name => text![has_sources.then(|| text![quote_identifier(&routine.name), "."]), quote_identifier(name)],
        };
        Ok(Term::new(text, weir_functions::Binding::TRIAL.concrete(input.pattern), Shape::Enclosed))
    }

    /// `input`, `function.input` or `input.field`.
    fn named_input(&mut self, parts: &[String]) -> Option<Result<Term>> {
        let inputs = &self.routine?.inputs;
        let place = |name: &String| inputs.iter().position(|input| input.name == *name);
        match parts {
            [record, field] if let Some(at) = place(record).filter(|_| place(field).is_none()) => {
                let field = ast::Ident { name: field.clone(), position: 0 };
                Some(self.input(at).and_then(|record| self.select_field(record, &field)))
            }
            _ => Some(self.input(place(parts.last()?)?)),
        }
    }

    pub(super) fn find_source(&mut self, qualifier: &[String]) -> Option<usize> {
        let (name, schemas) = qualifier.split_last()?;
        let is_meant = |source: &usize| {
            let Source { written, schema, .. } = &self.names.sources[*source];
            written.as_ref() == Some(name) && schemas.last().is_none_or(|wanted| schema.as_ref() == Some(wanted))
        };
        self.levels.iter_mut().rev().find_map(|level| {
            let source = level.reach[level.visible_from..].iter().map(|(source, _)| *source).find(is_meant)?;
            level.reads += 1;
            Some(source)
        })
    }

    /// A join with no alias has no name to qualify a column with, and refers to the side that has the value.
    pub(super) fn reference(&self, source: usize, at: usize) -> Term {
        let source = self.names.sources[source].twin.unwrap_or(source);
        let Source { kind, has_alias, columns, written, is_bare, .. } = &self.names.sources[source];
        let (column, name) = (&columns[at], Name::Column(source, at));
        if let (Kind::Join(sides, _), false, Some(side)) = (kind, has_alias, column.side)
            && let Some(at) = column.places[side]
        {
            return self.reference(sides[side], at);
        }
        if *kind == Kind::Value {
            return Term::new("VALUE", column.ty, Shape::Enclosed);
        }
        let is_qualified = written.is_some() && !is_bare && (self.qualifies || self.levels.len() > 1);
        let text = if is_qualified { text![Name::Relation(source), ".", name] } else { name.into() };
        Term::new(text, column.ty, Shape::Column(source, at))
    }
}

pub fn lost() -> Error {
    Error::internal("a name in a stored definition has lost its meaning")
}
