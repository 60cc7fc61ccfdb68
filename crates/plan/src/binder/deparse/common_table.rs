//! Prints `WITH`.

use weir_parser::{ast, quote_identifier};
use weir_types::{Result, Type};

use super::Printer;
use super::from::query_source;
use super::names::Source;
use super::query::{Columns, Labels};
use super::scope::lost;
use super::text::{STEP, Text, text};

pub struct Common<'a> {
    pub table: &'a ast::CommonTable,
    /// Known from the first operand of a union on, which is when the query may read itself.
    pub columns: Option<Columns>,
    text: Option<Text>,
    /// The numbers of levels and of common tables that its query can see.
    reach: (usize, usize),
}

impl<'a> Printer<'_, 'a> {
    /// The tables stay in reach until the caller takes them out.
    pub(super) fn with(&mut self, with: Option<&'a ast::With>) -> Result<Option<Text>> {
        let Some(ast::With { recursive, tables }) = with else { return Ok(None) };
        self.level().commons = tables;
        let first = self.commons.len();
        for (index, table) in tables.iter().enumerate() {
            let reach = (self.levels.len(), first + if *recursive { tables.len() } else { index });
            self.commons.push(Common { table, columns: None, text: None, reach });
        }
        let tables = (first..self.commons.len()).map(|index| self.common_table(index)).collect::<Result<Vec<_>>>()?;
        let (keyword, end) = (if *recursive { "WITH RECURSIVE " } else { "WITH " }, self.line_or_blank());
        Ok(Some(text![self.opening(), keyword, Text::list(tables), Text::indent(-STEP), end]))
    }

    /// That of the innermost common table of this name, if there is one.
    pub(super) fn common_source(&mut self, name: &ast::ObjectName) -> Result<Option<Source>> {
        let is_meant = |common: &Common| name.schema.is_none() && common.table.name.name == name.name;
        let Some(index) = self.commons.iter().rposition(is_meant) else { return Ok(None) };
        if self.commons[index].columns.is_none() {
            self.common_table(index)?;
        }
        let Common { table, columns, text, .. } = &self.commons[index];
        let (table, is_stepping, mut columns) = (*table, text.is_none(), columns.clone().ok_or_else(lost)?);
        columns.iter_mut().zip(&table.columns).for_each(|((name, _), given)| name.clone_from(&given.name));
        let own = columns.len();
        if let Some(search) = &table.search {
            let ty = if search.depth_first { Type::RECORD.array() } else { Type::RECORD };
            columns.push((search.sequence.name.clone(), ty));
        }
        if let Some(cycle) = &table.cycle {
            let marks = self.exprs(&cycle.values)?;
            columns.push((cycle.mark.name.clone(), self.unify(marks)?.1));
            columns.push((cycle.path.name.clone(), Type::RECORD.array()));
        }
        let mut source = query_source(Some(&name.name), &columns)?;
        source.columns[own..].iter_mut().for_each(|column| column.hidden = is_stepping);
        Ok(Some(source))
    }

    /// Prints a table in the scope where it is written, unless one that reads it has had that done.
    fn common_table(&mut self, index: usize) -> Result<Text> {
        let Common { table, ref text, reach: (levels, commons), .. } = self.commons[index];
        if let Some(text) = text {
            return Ok(text.clone());
        }
        let (inner_levels, inner_commons) = (self.levels.split_off(levels), self.commons.split_off(commons));
        let reach = std::mem::take(&mut self.level().reach);
        let visible_from = std::mem::take(&mut self.level().visible_from);
        let draft = self.draft(&table.query, Labels::SEEN, Some(index).filter(|index| *index < commons))?;
        let (query, columns) = self.finish(draft);
        (self.level().reach, self.level().visible_from) = (reach, visible_from);
        self.levels.extend(inner_levels);
        self.commons.extend(inner_commons);
        let mode = table.materialized.map_or("", |is| if is { "MATERIALIZED " } else { "NOT MATERIALIZED " });
        let listed = (!table.columns.is_empty()).then(|| names(&table.columns).parenthesized(true));
        let head = text![quote_identifier(&table.name.name), listed, " AS ", mode];
        let text = text![head, "(", Text::line(), query, Text::line(), ")", self.traversal(table)?];
        (self.commons[index].columns, self.commons[index].text) = (Some(columns), Some(text.clone()));
        Ok(text)
    }

    /// `SEARCH` and `CYCLE`.
    fn traversal(&mut self, table: &'a ast::CommonTable) -> Result<Text> {
        let search = table.search.as_ref().map(|search| {
            let order = if search.depth_first { " SEARCH DEPTH FIRST BY " } else { " SEARCH BREADTH FIRST BY " };
            text![order, names(&search.columns), " SET ", quote_identifier(&search.sequence.name)]
        });
        let Some(cycle) = &table.cycle else { return Ok(search.into()) };
        let marks = self.exprs(&cycle.values)?;
        let (marks, _) = self.unify(marks)?;
        let is_usual = marks[0].text == "true".into() && marks[1].text == "false".into();
        let marks = (!is_usual).then(|| text![" TO ", Text::separated(marks, " DEFAULT ")]);
        let (mark, path) = (quote_identifier(&cycle.mark.name), quote_identifier(&cycle.path.name));
        Ok(text![search, " CYCLE ", names(&cycle.columns), " SET ", mark, marks, " USING ", path])
    }
}

fn names(list: &[ast::Ident]) -> Text {
    Text::list(list.iter().map(|name| quote_identifier(&name.name)))
}
