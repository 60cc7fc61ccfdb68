//! Prints the items of `FROM`, and brings each into reach.

use weir_parser::ast::{self, FromCall, FromKind, JoinCondition, JoinKind};
use weir_parser::quote_identifier;
use weir_types::{Field, Result, Type};

use super::Printer;
use super::names::{Kind, Name, Source, SourceColumn};
use super::query::Labels;
use super::scope::lost;
use super::term::shared_type;
use super::text::{Text, text};
use crate::binder::expansion::Expansion;
use crate::binder::from_function::unnests_several;
use crate::binder::matcher::{Inquiry, preferred_place, quoted};
use crate::binder::row_place::{SYSTEM_COLUMNS, has_places};
use crate::binder::search::{ADDED_COLUMNS, PARAMETERS, Sought, make_room};
use crate::binder::time_window::WINDOW_COLUMNS;
use crate::{Table, TableColumn, ViewInput};

const JOIN_OFFSET: i32 = 4;

impl<'a> Printer<'_, 'a> {
    pub(super) fn sources(&mut self, keyword: &str, items: &'a [ast::FromItem]) -> Result<Option<Text>> {
        let items = items.iter().map(|item| self.source(item).map(|(text, _)| text)).collect::<Result<Vec<_>>>()?;
        Ok((!items.is_empty()).then(|| text![Text::clause(keyword, 2), Text::sources(items)]))
    }

    /// The name of a relation of the catalog, and its source.
    pub(super) fn table(&mut self, name: &ast::ObjectName) -> Result<(Text, Source)> {
        let table = self.then.table(name)?;
        if let Some(remote) = table.remote() {
            let parts = [&remote.connection.name, &table.schema, &table.name].map(|part| quote_identifier(part));
            let mut source = query_source(
                Some(&table.name),
                &Vec::from_iter(table.columns.iter().map(|it| (it.name.clone(), it.ty))),
            )?;
            (source.kind, source.schema) = (Kind::Table, Some(table.schema.clone()));
            return Ok((parts.join(".").into(), source));
        }
        let is_hidden = self.levels.iter().flat_map(|level| level.commons).any(|it| it.name.name == table.name);
        Ok((self.relation_name(&table, is_hidden).into(), self.source_of(&table)?))
    }

    /// With its schema if it `is_hidden` by a common table, or the search path would not find it.
    pub(super) fn relation_name(&self, table: &Table, is_hidden: bool) -> String {
        let name = quote_identifier(&table.name);
        if !is_hidden && self.now.find_table(None, &table.name).is_some_and(|found| found.id == table.id) {
            return name.into_owned();
        }
        let schema = if crate::is_temporary(&table.schema) { ast::TEMP_SCHEMA } else { &table.schema };
        format!("{}.{name}", quote_identifier(schema))
    }

    /// All the columns that the table has now, of which a view knows those that it had then.
    pub(super) fn source_of(&self, table: &Table) -> Result<Source> {
        let input = self.then.view_inputs.and_then(|inputs| inputs.iter().find(|input| input.id == table.id));
        let places: Vec<_> = table.columns.iter().enumerate().filter(|(_, column)| !column.dropped).collect();
        let column = |(_, it): &(usize, &TableColumn)| SourceColumn::new(&it.name, it.ty).hiding(it.hidden);
        let mut source = Source::new(Kind::Table, Some(&table.name), places.iter().map(column).collect());
        (source.schema, source.row_type) = (Some(table.schema.clone()), table.row_type()?);
        if let Some(input) = input {
            (source.schema, source.written) = (Some(input.schema.clone()), Some(input.name.clone()));
            source.columns =
                as_first_seen(source.columns, &Vec::from_iter(places.iter().map(|(at, _)| *at)), &input.aligned(table));
        }
        let system = SYSTEM_COLUMNS.into_iter().filter(|_| has_places(table));
        source.columns.extend(system.map(|(name, ty)| SourceColumn::new(name, ty).hiding(true)));
        Ok(source)
    }

    fn source(&mut self, item: &'a ast::FromItem) -> Result<(Text, usize)> {
        let alias = item.alias.as_ref().map(|alias| (alias.name.name.as_str(), &alias.columns[..]));
        if let FromKind::Join(join) = &item.kind {
            return self.join(join, alias);
        }
        let (text, source) = self.single_source(&item.kind, alias.map(|it| it.0))?;
        let sample =
            if let FromKind::Table { sample: Some(it), .. } = &item.kind { Some(self.sample(it)?) } else { None };
        let source = self.add_source(source, alias);
        Ok((text![text, Name::Alias(source, ""), sample], source))
    }

    fn single_source(&mut self, kind: &'a FromKind, alias: Option<&str>) -> Result<(Text, Source)> {
        Ok(match kind {
            FromKind::Table { name, as_of_event, .. } => {
                let (text, source) = match self.common_source(name)? {
                    Some(source) => (quote_identifier(&name.name).into(), source),
                    None => self.table(name)?,
                };
                (text![text, if *as_of_event { " FOR SYSTEM_TIME AS OF PROCTIME()" } else { "" }], source)
            }
            FromKind::Subquery { query, lateral } => {
                let first = if *lateral { 0 } else { self.level().reach.len() };
                let (text, columns) = self.seeing_from(first, |printer| printer.query(query, Labels::SEEN))?;
                (text![if *lateral { "LATERAL (" } else { "(" }, text, ")"], query_source(None, &columns)?)
            }
            FromKind::Function { .. } if let Some(input) = self.then.change_input(kind) => self.changes(input)?,
            FromKind::Function { .. } if let Some(found) = self.then.expansion_of(kind)? => {
                self.expanded_call(found)?
            }
            FromKind::Function { calls, ordinality } => self.functions(calls, alias, *ordinality)?,
            FromKind::Windows(windows) => self.time_windows(windows)?,
            FromKind::Join(_) => return Err(lost()),
        })
    }

    fn expanded_call(&mut self, (expansion, call): (Expansion, &'a ast::Call)) -> Result<(Text, Source)> {
        let name = &call.name.name;
        let (argument, source) = match expansion {
            Expansion::Duplicates => self.duplicates(call)?,
            Expansion::ClusterTexts => self.cluster_texts(call)?,
            Expansion::Profile => {
                let query = call.arguments.first().and_then(ast::Argument::relation).ok_or_else(lost)?;
                let first = self.level().reach.len();
                let (query, _) = self.seeing_from(first, |printer| printer.query(query, Labels::SEEN))?;
                let columns = self.then.profile_columns()?.into_iter().map(|field| (field.name, field.ty));
                let mut source = query_source(Some(name), &Vec::from_iter(columns))?;
                source.kind = Kind::Function(Vec::new());
                (text!["TABLE (", query, ")"], source)
            }
            Expansion::Read(_) => {
                let mut arguments = Vec::new();
                for ast::Argument { name, value, .. } in &call.arguments {
                    let name = name.as_ref().map(|name| text![quote_identifier(&name.name), " => "]);
                    arguments.push(text![name, self.expr(value)?]);
                }
                let mut source = query_source(Some(name), &self.then.known_columns(call)?.ok_or_else(lost)?)?;
                source.kind = Kind::Function(Vec::new());
                (Text::list(arguments), source)
            }
            Expansion::Matcher(inquiry) => self.inquiry(inquiry, call)?,
            Expansion::Search => self.search(call)?,
            Expansion::Violations => {
                let (table, expectation) = self.then.expectation_of(call)?;
                let found = self.now.catalog.expectation(self.now.search_path, &expectation.name);
                let mut spelled = quote_identifier(&expectation.name).into_owned();
                if found.is_none_or(|(_, found)| found.id != expectation.id) {
                    let schema = if crate::is_temporary(&table.schema) { ast::TEMP_SCHEMA } else { &table.schema };
                    spelled = format!("{}.{spelled}", quote_identifier(schema));
                }
                let mut source = self.source_of(&table)?;
                (source.schema, source.own, source.written) = (None, Some(name.clone()), Some(name.clone()));
                (weir_parser::quote_literal(&spelled).into(), source)
            }
        };
        Ok((text![&**name, "(", argument, ")"], source))
    }

    fn inquiry(&mut self, inquiry: Inquiry, call: &'a ast::Call) -> Result<(Text, Source)> {
        let (name, asked) = (&call.name.name, self.then.asked(inquiry, call)?);
        let mut source = match inquiry {
            Inquiry::Golden => self.source_of(&asked.table)?,
            _ => query_source(None, &inquiry.columns(&asked.relation))?,
        };
        if inquiry != Inquiry::Golden {
            source.kind = Kind::Function(Vec::new());
        }
        (source.schema, source.own, source.written) = (None, Some(name.clone()), Some(name.clone()));
        let mut arguments = vec![weir_parser::quote_literal(&self.relation_name(&asked.relation, false)).into()];
        for (parameter, ty, value) in asked.arguments {
            let Some(value) = value else { continue };
            let written = source.columns.iter().map(|column| column.written.as_deref().unwrap_or_default());
            let column = quoted(value, "").ok().filter(|_| inquiry == Inquiry::Golden);
            let value: Text = match column.and_then(|text| preferred_place(text, written)) {
                Some(place) => weir_parser::quote_literal(&source.columns[place].own).into(),
                None => text![self.expr_as(value, ty)?],
            };
            arguments.push(text![quote_identifier(parameter), " => ", value]);
        }
        Ok((Text::list(arguments), source))
    }

    fn search(&mut self, call: &'a ast::Call) -> Result<(Text, Source)> {
        let Sought { table, index, arguments } = self.then.sought(call)?;
        let (name, index, mut source) = (&call.name.name, &table.indexes[index].name, self.source_of(&table)?);
        (source.schema, source.own, source.written) = (None, Some(name.clone()), Some(name.clone()));
        make_room(source.columns.iter_mut().map(|column| &mut column.own).collect());
        make_room(source.columns.iter_mut().filter_map(|column| column.written.as_mut()).collect());
        source.columns.extend(ADDED_COLUMNS.map(|(name, ty)| SourceColumn::new(name, ty)));
        source.row_type = Type::RECORD;
        let mut spelled = quote_identifier(index).into_owned();
        let found = self.now.search_path.iter().find_map(|schema| self.now.catalog.index_holder(schema, index));
        if found.is_none_or(|found| found.id != table.id) {
            let schema = if crate::is_temporary(&table.schema) { ast::TEMP_SCHEMA } else { &table.schema };
            spelled = format!("{}.{spelled}", quote_identifier(schema));
        }
        let mut printed = vec![weir_parser::quote_literal(&spelled).into()];
        for (place, ((parameter, ty), value)) in PARAMETERS.into_iter().zip(arguments).enumerate().skip(1) {
            let Some(value) = value else { continue };
            printed
                .push(text![(place > 1).then(|| text![quote_identifier(parameter), " => "]), self.expr_as(value, ty)?]);
        }
        Ok((Text::list(printed), source))
    }

    fn time_windows(&mut self, windows: &'a ast::TimeWindows) -> Result<(Text, Source)> {
        let (relation, mut source) = self.single_source(&windows.source.kind, None)?;
        let find = |name: &ast::Ident| {
            source.columns.iter().find(|column| column.written.as_ref() == Some(&name.name)).ok_or_else(lost)
        };
        let spell = |name| find(name).map(|column| Text::from(quote_identifier(&column.own)));
        let keys = windows.partition.iter().map(spell).collect::<Result<Vec<_>>>()?;
        let partition = (!keys.is_empty()).then(|| text![" PARTITION BY (", Text::list(keys), ")"]);
        let mut arguments = vec![text![relation, partition], spell(&windows.time)?];
        let is_zoned = matches!(find(&windows.time)?.ty.plain(), Type::TimestampTz(_));
        for span in &windows.spans {
            arguments.push(self.expr_as(span, Type::INTERVAL)?.text);
        }
        if let Some(zone) = &windows.time_zone {
            arguments.push(text!["time_zone => ", self.expr_as(zone, Type::Text)?]);
        }
        source.columns.retain(|column| !WINDOW_COLUMNS.contains(&column.written.as_deref().unwrap_or(&column.own)));
        let ty = if is_zoned { Type::TIMESTAMPTZ } else { Type::TIMESTAMP };
        source.columns.extend(WINDOW_COLUMNS.map(|name| SourceColumn::new(name, ty)));
        Ok((text![windows.kind.keyword(), "(", Text::list(arguments), ")"], source))
    }

    /// The stream keeps the names that its source had at first, and is printed with those that it has now.
    fn changes(&self, input: &ViewInput) -> Result<(Text, Source)> {
        let (source, stream) = self.then.stored_changes(input)?;
        let kind = input.changes.ok_or_else(lost)?;
        let mut shown = Table { schema: source.schema.clone(), name: source.name.clone(), ..Table::clone(&stream) };
        let width = stream.width() - usize::from(kind == ast::ChangeKind::Changes);
        shown.columns[..width].iter_mut().zip(&source.columns).for_each(|(old, new)| old.name.clone_from(&new.name));
        let is_hidden = self.levels.iter().flat_map(|level| level.commons).any(|it| it.name.name == source.name);
        Ok((text![kind.keyword(), "(", self.relation_name(&source, is_hidden), ")"], self.source_of(&shown)?))
    }

    fn sample(&mut self, ast::Sample { method, arguments, seed }: &'a ast::Sample) -> Result<Text> {
        let arguments = arguments.iter().map(|it| self.expr_as(it, Type::Float4)).collect::<Result<Vec<_>>>()?;
        let seed = seed.as_ref().map(|seed| self.expr_as(seed, Type::Float8)).transpose()?;
        let seed = seed.map(|seed| text![" REPEATABLE (", seed, ")"]);
        Ok(text![" TABLESAMPLE ", quote_identifier(&method.name), " (", Text::list(arguments), ")", seed])
    }

    fn functions(&mut self, written: &'a [FromCall], alias: Option<&str>, numbered: bool) -> Result<(Text, Source)> {
        let (reads, is_alone) = (self.level().reads, written.len() == 1);
        let (mut calls, mut arrays, mut columns) = (Vec::new(), Vec::new(), Vec::new());
        let (mut types, mut row_type) = (Vec::new(), None);
        for FromCall { call, columns: listed, is_expression } in written {
            if unnests_several(call) {
                for argument in &call.arguments {
                    let array = self.expr(&argument.value)?;
                    columns.extend(spread("unnest", array.ty.declared_element().ok_or_else(lost)?));
                    calls.push(text!["unnest(", array.clone(), ")"]);
                    arrays.push(array);
                }
                continue;
            }
            let called =
                if *is_expression { self.expression_as_call(&call.arguments[0].value) } else { self.called(call) }?;
            let name = alias.filter(|_| is_alone).unwrap_or(&call.name.name);
            types.clear();
            for (name, ty) in listed {
                let ty = self.then.type_named(ty)?;
                types.push(self.type_text(ty));
                columns.push((name.name.clone(), ty));
            }
            if listed.is_empty() {
                columns.extend(called.columns.iter().flat_map(|(own, ty)| spread(own.as_deref().unwrap_or(name), *ty)));
                row_type = Some(called.term.ty).filter(|_| is_alone && !numbered);
            }
            arrays.extend(called.arguments.into_iter().filter(|_| call.name.name == "unnest"));
            let list = listed.iter().zip(&types).map(|((name, _), ty)| text![quote_identifier(&name.name), " ", &**ty]);
            let list = (!listed.is_empty() && (numbered || !is_alone)).then(|| text![" AS (", Text::list(list), ")"]);
            calls.push(text![called.term, list]);
        }
        let text = match calls.len() {
            1 if types.is_empty() || !numbered => calls.remove(0),
            count if count == arrays.len() => text!["UNNEST(", Text::list(arrays), ")"],
            _ => text!["ROWS FROM(", Text::list(calls), ")"],
        };
        columns.extend(numbered.then(|| ("ordinality".to_owned(), Type::Int8)));
        let mut source = query_source(Some(&written[0].call.name.name), &columns)?;
        source.kind = Kind::Function(if is_alone && !numbered { types } else { Vec::new() });
        source.row_type = row_type.unwrap_or(source.row_type);
        let lateral = if self.level().reads > reads { "LATERAL " } else { "" };
        Ok((text![lateral, text, if numbered { " WITH ORDINALITY" } else { "" }], source))
    }

    fn join(&mut self, join: &'a ast::Join, alias: Option<(&str, &[ast::Ident])>) -> Result<(Text, usize)> {
        let (first, is_pretty) = (self.level().reach.len(), self.layout.is_pretty);
        let ((left_text, left), (right_text, right)) = (self.source(&join.left)?, self.source(&join.right)?);
        let (merged, test): (Vec<String>, _) = match &join.condition {
            JoinCondition::Cross => (Vec::new(), None),
            JoinCondition::On(test) => (Vec::new(), Some(self.seeing_from(first, |it| it.expr_as(test, Type::Bool))?)),
            JoinCondition::Using(names, _) => (names.iter().map(|name| name.name.clone()).collect(), None),
            JoinCondition::Natural => {
                let known = self.names.sources[left].columns.iter().filter(|column| !column.hidden);
                let names = known.filter_map(|column| column.written.clone());
                (names.filter(|name| self.place_in(right, name).is_some()).collect(), None)
            }
        };
        let columns = self.joined_columns([left, right], &merged, join.kind)?;
        let query = self.level().query;
        self.names.queries[query].has_bare_columns |= alias.is_none() && columns.iter().any(|it| it.side.is_none());
        let (kind, level) = (Kind::Join([left, right], merged.len()), self.level());
        level.reach[first..].iter_mut().for_each(|(_, is_open)| *is_open = false);
        let mut using_alias = None;
        if let JoinCondition::Using(_, Some(name)) = &join.condition {
            let mut only_merged = Source::new(kind.clone(), None, columns[..merged.len()].to_vec());
            only_merged.written = Some(name.name.clone());
            self.names.sources.push(only_merged);
            let id = self.names.sources.len() - 1;
            self.level().reach.push((id, false));
            using_alias = Some((id, text![" AS ", quote_identifier(&name.name)]));
        }
        if alias.is_some() {
            self.level().reach.truncate(first);
        }
        let source = self.add_source(Source::new(kind, None, columns), alias);
        if let Some((id, _)) = &using_alias {
            self.names.sources[*id].twin = Some(source);
        }
        let condition = match test {
            Some(test) => Some(text![" ON ", test.text.parenthesized(!is_pretty)]),
            None if merged.is_empty() => (join.kind != JoinKind::Inner).then(|| " ON TRUE".into()),
            None => {
                let names = Text::list((0..merged.len()).map(|at| Name::Column(source, at)));
                Some(text![" USING (", names, ")", using_alias.map(|(_, text)| text)])
            }
        };
        let keyword = match join.kind {
            JoinKind::Inner if condition.is_none() => " CROSS JOIN ",
            JoinKind::Inner => " JOIN ",
            JoinKind::Left => " LEFT JOIN ",
            JoinKind::Right => " RIGHT JOIN ",
            JoinKind::Full => " FULL JOIN ",
        };
        let is_nested = matches!(join.right, ast::FromItem { kind: FromKind::Join(_), alias: None, .. });
        let right_text = right_text.parenthesized(is_pretty && is_nested);
        let text = text![left_text, Text::clause(keyword, JOIN_OFFSET), right_text, condition];
        let text = text.parenthesized(!is_pretty || alias.is_some());
        Ok((text![text, alias.map(|_| Text::from(Name::Alias(source, "")))], source))
    }

    fn joined_columns(&self, sides: [usize; 2], merged: &[String], kind: JoinKind) -> Result<Vec<SourceColumn>> {
        let mut columns = Vec::new();
        for name in merged {
            let places = sides.map(|side| self.place_in(side, name));
            let type_in = |side: usize| places[side].map(|at| self.names.sources[sides[side]].columns[at].ty);
            let types = [type_in(0).ok_or_else(lost)?, type_in(1).ok_or_else(lost)?];
            let mut column = SourceColumn::new(name, shared_type(types.into_iter())?);
            let candidates: &[usize] = match kind {
                JoinKind::Inner => &[0, 1],
                JoinKind::Left => &[0],
                JoinKind::Right => &[1],
                JoinKind::Full => &[],
            };
            (column.places, column.side) = (places, candidates.iter().copied().find(|side| types[*side] == column.ty));
            columns.push(column);
        }
        for (side, source) in sides.into_iter().enumerate() {
            for (at, own) in self.names.sources[source].columns.iter().enumerate() {
                if columns[..merged.len()].iter().all(|column| column.places[side] != Some(at)) {
                    let mut column = own.clone();
                    (column.alias, column.places, column.side) = (None, [None; 2], Some(side));
                    column.places[side] = Some(at);
                    columns.push(column);
                }
            }
        }
        Ok(columns)
    }
}

pub fn query_source(name: Option<&str>, columns: &[(String, Type)]) -> Result<Source> {
    let mut source =
        Source::new(Kind::Query, name, columns.iter().map(|(name, ty)| SourceColumn::new(name, *ty)).collect());
    source.row_type =
        Type::row(columns.iter().map(|(name, ty)| Field { name: name.clone(), ty: ty.plain() }).collect())?;
    Ok(source)
}

/// A record gives a column for each field.
fn spread(name: &str, ty: Type) -> Vec<(String, Type)> {
    let fields = ty.fields().map(|fields| fields.iter().map(|field| (field.name.clone(), field.ty)).collect());
    fields.unwrap_or_else(|| vec![(name.to_owned(), ty)])
}

/// Gives the columns, which are at these positions, the names that a view knows. One that it does not read may have
/// been renamed or dropped without a trace, and still counts in a list of aliases: a hidden column then stands for it.
fn as_first_seen(mut present: Vec<SourceColumn>, positions: &[usize], input: &ViewInput) -> Vec<SourceColumn> {
    present.iter_mut().for_each(|column| column.written = None);
    let read = |position: &usize| input.columns.iter().any(|known| known.position == Some(*position));
    let (mut columns, mut rest) = (Vec::new(), present.into_iter().zip(positions).collect::<Vec<_>>());
    for known in &input.columns {
        let found = match known.position {
            Some(wanted) => rest.iter().position(|(_, position)| **position == wanted),
            None => {
                let mut unread = rest.iter().take_while(|(_, position)| !read(position));
                unread.position(|(column, _)| column.own == known.name)
            }
        };
        let mut column = match found {
            Some(at) => {
                columns.extend(rest.drain(..at).map(|(column, _)| column));
                rest.remove(0).0
            }
            None => SourceColumn::gone(),
        };
        column.written = Some(known.name.clone());
        columns.push(column);
    }
    columns.extend(rest.into_iter().map(|(column, _)| column));
    columns
}
