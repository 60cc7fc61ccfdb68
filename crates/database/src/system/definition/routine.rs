//! The definitions of functions, from what `pg_proc` says of them.

use weir_functions::Pattern;
use weir_parser::{quote_identifier, quote_literal};
use weir_plan::{Layout, ObjectId, Reads};
use weir_types::{Result, Type, error};

use super::{Writer, qualified};
use crate::system::routines::{Parameter, Proc};
use crate::system::{built_in, pseudo_type_name};

const DEFAULT_ROWS: f32 = 1000.0;

impl<'a> Writer<'a> {
    pub(super) fn proc(&self, oid: u32) -> Option<Proc<'a>> {
        let defined = self.catalog.routine(ObjectId(oid)).map(|routine| Proc::of_routine(routine));
        defined.or_else(|| built_in(oid).map(Proc::of_built_in))
    }

    pub(super) fn function(&self, proc: &Proc) -> Result<String> {
        if proc.kind == "a" {
            return Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is an aggregate function", proc.name));
        }
        let (noun, name) = (if proc.kind == "p" { "procedure" } else { "function" }, qualified(proc.schema, proc.name));
        let mut text = format!("CREATE OR REPLACE {} {name}({})\n", noun.to_uppercase(), self.arguments(proc, true)?);
        text.extend(self.result(proc).map(|result| format!(" RETURNS {result}\n")));
        let language = proc.routine.map_or("internal", |it| it.language.name());
        text += &format!(" LANGUAGE {language}\n");
        let (cost, rows) = (format!(" COST {}", proc.cost), format!(" ROWS {}", proc.rows));
        let traits = [
            (proc.kind == "w", " WINDOW"),
            (proc.volatility == "i", " IMMUTABLE"),
            (proc.volatility == "s", " STABLE"),
            (proc.parallel == "s", " PARALLEL SAFE"),
            (proc.parallel == "r", " PARALLEL RESTRICTED"),
            (proc.is_strict, " STRICT"),
            (proc.is_definer, " SECURITY DEFINER"),
            (proc.is_leakproof, " LEAKPROOF"),
            (proc.cost != if proc.routine.is_some() { 100.0 } else { 1.0 }, &cost),
            (proc.rows > 0.0 && proc.rows != DEFAULT_ROWS, &rows),
        ];
        let traits: String = traits.into_iter().filter(|(holds, _)| *holds).map(|(_, words)| words).collect();
        text.extend((!traits.is_empty()).then(|| traits + "\n"));
        for (name, value) in proc.routine.iter().flat_map(|routine| &routine.traits.settings) {
            let list = crate::settings::split_names(value, ',').filter(|_| name == "search_path");
            let values = Vec::from_iter(list.unwrap_or_else(|| vec![value.clone()]).iter().map(|it| quote_literal(it)));
            text += &format!(" SET {} TO {}\n", quote_identifier(name), values.join(", "));
        }
        let body = self.body(proc)?.unwrap_or_else(|| {
            let mut quote = format!("${noun}");
            while proc.source.contains(&quote) {
                quote.push('x');
            }
            format!("AS {quote}${}{quote}$", proc.source)
        });
        Ok(text + &body + "\n")
    }

    /// What tells a routine from others of its name. `None` for any other object.
    pub fn identity_arguments(&self, object: &crate::catalog::Object) -> Result<Option<String>> {
        let crate::catalog::Object::Function(routine) = object else { return Ok(None) };
        self.arguments(&Proc::of_routine(routine), false).map(Some)
    }

    /// All but the columns of `RETURNS TABLE`.
    pub(super) fn arguments(&self, proc: &Proc, with_defaults: bool) -> Result<String> {
        let mut arguments = Vec::new();
        for (at, parameter) in proc.parameters.iter().enumerate().filter(|(_, it)| it.mode != "t") {
            let mode = match parameter.mode {
                "o" => "OUT ",
                "b" => "INOUT ",
                "v" => "VARIADIC ",
                _ if proc.kind == "p" => "IN ",
                _ => "",
            };
            let default = self.input_default(proc, at).filter(|_| with_defaults).transpose()?;
            let default = default.map(|default| format!(" DEFAULT {default}")).unwrap_or_default();
            arguments.push(format!("{mode}{}{default}", self.parameter(parameter)));
        }
        Ok(if arguments.is_empty() && proc.kind == "a" { "*".to_owned() } else { arguments.join(", ") })
    }

    /// `None` for a procedure.
    pub(super) fn result(&self, proc: &Proc) -> Option<String> {
        let columns = Vec::from_iter(proc.parameters.iter().filter(|it| it.mode == "t").map(|it| self.parameter(it)));
        (proc.kind != "p").then(|| match columns.is_empty() {
            true => format!("{}{}", if proc.returns_set { "SETOF " } else { "" }, self.type_with_oid(proc.result)),
            false => format!("TABLE({})", columns.join(", ")),
        })
    }

    /// `None` unless it was written as SQL, and not as a string.
    pub(super) fn body(&self, proc: &Proc) -> Result<Option<String>> {
        let routine = proc.routine.filter(|routine| routine.is_atomic);
        routine.map(|routine| self.lend(|env| weir_plan::print_body(routine, self.layout.is_stable, env))).transpose()
    }

    /// That of the parameter at this place among all of them.
    pub fn input_default(&self, proc: &Proc, at: usize) -> Option<Result<String>> {
        let written = proc.parameters.get(at)?.default.clone()?;
        let Some(routine) = proc.routine else { return Some(Ok(written)) };
        // Only the last inputs have defaults.
        let later = proc.parameters[at + 1..].iter().filter(|parameter| parameter.default.is_some()).count();
        let input = routine.inputs.iter().rev().filter(|input| input.default.is_some()).nth(later)?;
        let reads = Reads::Nothing(if let Pattern::Exact(ty) = input.pattern { ty } else { Type::Unknown });
        let default = input.default.as_ref()?;
        Some(self.lend(|env| {
            weir_plan::print_expr(default, reads, Layout { is_stable: self.layout.is_stable, ..Layout::FLAT }, env)
        }))
    }

    fn parameter(&self, Parameter { name, ty, .. }: &Parameter) -> String {
        let ty = self.type_with_oid(*ty);
        if name.is_empty() { ty } else { format!("{} {ty}", quote_identifier(name)) }
    }

    fn type_with_oid(&self, oid: u32) -> String {
        match self.catalog.type_by_oid(oid) {
            Some(ty) if ty.named_label().is_some() => self.type_text(ty),
            Some(ty) => ty.to_string(),
            None => quote_identifier(pseudo_type_name(oid).unwrap_or("???")).into_owned(),
        }
    }
}
