//! `read_csv` and its kin. Their columns come from the files, so their arguments are needed before the statement runs.
//!
//! A view keeps the columns that it has found. So its meaning does not change with its files, and it can be printed and
//! built upon without them.

use weir_functions::{Function, Intrinsic, Volatility};
use weir_parser::ast;
use weir_types::{Error, Result, Type, error};

use super::scope::{Clause, Field, Relation};
use super::{Binder, Tuning};
use crate::{Expr, FileColumns, Plan, Source, TableCall};

pub const READERS: [&str; 7] =
    ["read_csv", "read_json", "read_parquet", "read_xlsx", "read_xml", "read_fixed", "read_documents"];

impl<'a> Binder<'a> {
    pub(super) fn file_read(
        &mut self,
        reader: &'static str,
        call: &'a ast::Call,
        name: &str,
    ) -> Result<(Plan, Relation)> {
        let (arguments, known) = (self.file_arguments(reader, call)?, self.known_columns(call)?);
        // What is traced has the pattern of its files as its source, which the trace cannot tell.
        let is_traced = self.found.views.is_some() && self.found.expanding.is_empty();
        let source = match known.is_none() || self.found.tuning == Tuning::ToData || is_traced {
            true => Some(self.survey((reader, call), &arguments, known.as_deref())?),
            false => None,
        };
        let found = source.as_ref().map(|source| source.0.columns()).or(known.as_deref()).unwrap_or_default();
        if known.is_none() && self.found.referenced.is_some() {
            self.keep_columns(reader, call.name.position, found)?;
            let used = source.as_ref().and_then(|source| source.0.uses());
            used.into_iter().for_each(|used| self.found.note_use(used.id, &used.schema, &used.name));
        }
        let columns = Vec::from_iter(found.iter().map(|(name, ty)| self.fresh(name, *ty)));
        let fields = found.iter().zip(&columns).map(|((name, _), column)| Field::new(name, *column)).collect();
        let mut function = Function::clone(&Intrinsic::Once.function());
        (function.name, function.volatility) = (reader, Volatility::Stable);
        let calls = vec![TableCall { function: function.into(), arguments: Vec::new(), columns, source }];
        Ok((Plan::Functions { calls, ordinality: None }, Relation::new(Some(name), fields)))
    }

    /// Those that the view at hand has kept for a call.
    pub(super) fn known_columns(&self, call: &ast::Call) -> Result<Option<Vec<(String, Type)>>> {
        self.kept_columns(call.name.position)
    }

    pub(super) fn kept_columns(&self, position: usize) -> Result<Option<Vec<(String, Type)>>> {
        let column =
            |(name, oid, modifier): &(String, u32, i32)| Type::from_oid(*oid, *modifier).map(|ty| (name.clone(), ty));
        let lost = || Error::internal("a view has lost the type of a file's column");
        let known = self.files.iter().find(|known| known.position == position);
        known.map(|known| known.columns.iter().map(column).collect::<Option<_>>().ok_or_else(lost)).transpose()
    }

    fn keep_columns(&mut self, reader: &str, position: usize, found: &[(String, Type)]) -> Result<()> {
        let refusal = |what: &str| Error::unsupported(format_args!("{reader} {what}")).at(position);
        let kept = self.found.files.as_mut().ok_or_else(|| refusal("in a definition other than a view's"))?;
        if found.iter().any(|(_, ty)| Type::from_oid(ty.oid(), ty.modifier()).is_none()) {
            return Err(refusal("with a user's type in a view").with_hint("Read the column as text, and cast it."));
        }
        let columns = found.iter().map(|(name, ty)| (name.clone(), ty.oid(), ty.modifier())).collect();
        kept.push(FileColumns { position, columns });
        Ok(())
    }

    fn survey(
        &mut self,
        (reader, call): (&str, &ast::Call),
        arguments: &[(&str, Expr)],
        known: Option<&[(String, Type)]>,
    ) -> Result<Source> {
        let refusal = |place: &str| Error::unsupported(format_args!("{reader} in {place}")).at(call.name.position);
        if self.env.catalog.step().is_some() {
            return Err(refusal("a dataflow").with_hint("A job can read files, on a schedule."));
        }
        let files = self.env.files.ok_or_else(|| refusal("this place"))?;
        let role = self.env.catalog.authority().map(|authority| self.reader(authority));
        self.found.reusable = false;
        files
            .survey(reader.trim_start_matches("read_"), arguments, known, role, self.uses.unwrap_or_default())
            .map_err(|error| error.at(call.name.position))
    }

    fn file_arguments(&mut self, reader: &str, call: &'a ast::Call) -> Result<Vec<(&'a str, Expr)>> {
        let name_of = |argument: &'a ast::Argument| match argument.name.as_ref().map(|name| name.name.as_str()) {
            Some("glob") if reader == "read_documents" => "path",
            name => name.unwrap_or("path"),
        };
        let mut arguments = Vec::new();
        if call.arguments.iter().filter(|argument| name_of(argument) == "path").count() != 1 {
            return Err(error!(UNDEFINED_FUNCTION, "{reader} takes a path, and then options by name")
                .with_hint(format!("Write {reader}('path', option => value, ...)."))
                .at(call.name.position));
        }
        for argument @ ast::Argument { value, .. } in &call.arguments {
            let bound = self.pinning(true, |binder| binder.in_clause(Clause::FromFunction, |it| it.expr(value)))?.expr;
            let is_late = |expr: &Expr| matches!(expr, Expr::Parameter(..) | Expr::Subquery(_)) || expr.calls_routine();
            if bound.contains(&is_late) || !bound.columns().is_empty() || bound.is_volatile() {
                let hint = "Its columns come from the file. Write the value into the text, with EXECUTE format(...) in \
                    PL/pgSQL, or read it with current_setting().";
                let message = format!("the arguments of {reader} must be known before the statement runs");
                return Err(error!(FEATURE_NOT_SUPPORTED, "{message}").with_hint(hint).at(value.position));
            }
            let text = Expr::Cast { input: Box::new(bound), ty: Type::Text, explicit: true };
            arguments.push((name_of(argument), text));
        }
        Ok(arguments)
    }
}
