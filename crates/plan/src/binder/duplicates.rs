//! `duplicates(TABLE t)` and `link(TABLE a, TABLE b)`: finds each relation's key and the columns to compare.
//!
//! A relation is bound as any subquery is, so rights, policies and snapshots need no thought here. The function gets it
//! sorted by its key, with the key first: its answer then cannot depend on how the rows are stored or read.

use weir_functions::{FunctionRef, Intrinsic};
use weir_parser::ast::{self, ExprKind, Literal};
use weir_parser::quote_identifier;
use weir_types::{Error, Field, Result, Type, error};

use super::Binder;
use super::order::check_key;
use super::record::intrinsic;
use super::scope::{self, Clause, Relation};
use crate::{Branch, Direction, Expr, FileColumns, IndexKind, OutputColumn, Plan, RelationalCall, SortKey};

pub(super) const DUPLICATES: &str = "duplicates";
pub(super) const LINK: &str = "link";

/// A call's arguments, by the parameters that they are for.
pub(super) struct MatchCall<'a> {
    pub function: FunctionRef,
    pub sides: Vec<Side<'a>>,
    /// One for each of [`OPTIONS`].
    pub options: [Option<&'a ast::Expr>; 2],
}

pub(super) struct Side<'a> {
    pub query: &'a ast::Query,
    pub position: usize,
    /// The parameter that names this relation's key alone.
    pub key_parameter: &'static str,
    /// The text that names its key, and where that stands.
    key: Option<(&'a str, usize)>,
}

/// What is passed on to the function, in this order.
pub(super) const OPTIONS: [(&str, Type); 2] = [("threshold", Type::Float8), ("kinds", Type::Text)];

/// A relation, with the places of its key's columns among its outputs.
struct Keyed {
    plan: Plan,
    outputs: Vec<OutputColumn>,
    key: Vec<usize>,
}

impl<'a> Binder<'a> {
    pub(super) fn duplicates(&mut self, call: &'a ast::Call, alias: &str) -> Result<(Plan, Relation)> {
        let (written, position) = (self.match_call(call)?, call.name.position);
        let sides = written.sides.iter().map(|side| self.keyed(side)).collect::<Result<Vec<_>>>()?;
        let (compared, notice) = compared_columns(&sides).map_err(|error| error.at(position))?;
        let (mut inputs, mut fields) = (Vec::new(), Vec::new());
        for (side, compared) in sides.into_iter().zip(compared) {
            let (input, named) = self.in_key_order(side, &compared)?;
            inputs.push(input);
            fields.push(named);
        }
        let mut arguments = Vec::new();
        for ((name, ty), value) in OPTIONS.into_iter().zip(written.options) {
            let bound = value.map(|value| self.in_clause(Clause::FromFunction, |binder| binder.expr(value)));
            arguments.push(bound.map_or(Ok(Expr::null(ty)), |operand| self.require(operand?, ty, name))?);
        }
        let result = written.columns(&Vec::from_iter(fields.iter().map(|fields| fields[0].ty)));
        let columns = Vec::from_iter(result.iter().map(|(name, ty)| self.fresh(name, *ty)));
        let named = result.iter().zip(&columns).map(|((name, _), column)| scope::Field::new(name, *column)).collect();
        let call = RelationalCall { function: written.function, arguments, inputs, fields, columns, notice };
        Ok((Plan::Relational(Box::new(call)), Relation::new(Some(alias), named)))
    }

    pub(super) fn match_call(&self, call: &'a ast::Call) -> Result<MatchCall<'a>> {
        let name = call.name.name.as_str();
        let function = self.env.functions.iter().find(|function| function.name == name).cloned();
        let function = function.ok_or_else(|| Error::unsupported(format_args!("function {name}")))?;
        let given = by_parameter(&function, call)?;
        let given = |wanted: &str| given.iter().find(|(name, _)| *name == wanted).map(|(_, argument)| *argument);
        let (parameters, usage): (&[_], _) = match name {
            LINK => (&[("left", "left_key"), ("right", "right_key")], "link(TABLE a, TABLE b, key => 'id')"),
            _ => (&[("relation", "key")], "duplicates(TABLE name, key => 'id')"),
        };
        let misused = |message: String, position: usize| {
            let hint = format!("Write {usage}. TABLE (query) stands for a table too.");
            error!(UNDEFINED_FUNCTION, "{message}").with_hint(hint).at(position)
        };
        let mut sides = Vec::new();
        for &(parameter, key_parameter) in parameters {
            let position = given(parameter).map_or(call.name.position, |argument| argument.value.position);
            let query = given(parameter).and_then(ast::Argument::relation);
            let query =
                query.ok_or_else(|| misused(format!("{name} needs a relation as \"{parameter}\""), position))?;
            let key = given(key_parameter).or(given("key")).map(|argument| key_text(&argument.value)).transpose()?;
            sides.push(Side { query, position, key_parameter, key });
        }
        if let (Some(key), Some(_), Some(_)) = (given("key"), given("left_key"), given("right_key")) {
            return Err(
                error!(SYNTAX_ERROR, "key has no use beside both left_key and right_key").at(key.value.position)
            );
        }
        let mut options = OPTIONS.iter().filter_map(|(option, _)| Some((option, given(option)?)));
        if let Some((option, argument)) = options.find(|(_, argument)| argument.is_relation) {
            return Err(misused(format!("{name} takes no relation as \"{option}\""), argument.value.position));
        }
        let options = OPTIONS.map(|(option, _)| given(option).map(|argument| &argument.value));
        Ok(MatchCall { function, sides, options })
    }

    /// The places of the key among a relation's columns, if the call names it or the view at hand has kept it.
    pub(super) fn named_key(&self, side: &Side, columns: &[&str]) -> Result<Option<Vec<usize>>> {
        let Some((text, position)) = side.key else {
            let Some(kept) = self.kept_columns(side.position)? else { return Ok(None) };
            return kept.iter().map(|(name, _)| place_of(name, columns)).collect::<Result<_>>().map(Some);
        };
        // It is just what a column is called, or else a list of names as in SQL.
        let parsed = weir_parser::parse_names(text).ok().filter(|_| !columns.contains(&text));
        let names = match parsed.filter(|names| names.iter().all(|name| name.schema.is_none())) {
            Some(names) => names.into_iter().map(|name| name.name).collect(),
            None => vec![text.to_owned()],
        };
        if let Some((_, name)) = names.iter().enumerate().find(|(at, name)| names[..*at].contains(name)) {
            return Err(error!(DUPLICATE_COLUMN, "column \"{name}\" appears twice in the key").at(position));
        }
        let places = names.iter().map(|name| place_of(name, columns).map_err(|error| error.at(position)));
        places.collect::<Result<_>>().map(Some)
    }

    fn keyed(&mut self, side: &Side<'a>) -> Result<Keyed> {
        let (plan, outputs) = self.relation_argument(side.query)?;
        let names = Vec::from_iter(outputs.iter().map(|output| output.name.as_str()));
        let key = match self.named_key(side, &names)? {
            Some(key) => key,
            None => self.default_key(side, &outputs).map_err(|error| error.at(side.position))?,
        };
        let position = side.key.map_or(side.position, |(_, position)| position);
        key.iter().try_for_each(|at| check_key(outputs[*at].column.ty, false)).map_err(|error| error.at(position))?;
        Ok(Keyed { plan, outputs, key })
    }

    /// The primary key of the one table whose whole key is among the outputs. A view keeps the names that it has found,
    /// so that its meaning does not change with the table's constraints.
    fn default_key(&mut self, side: &Side, outputs: &[OutputColumn]) -> Result<Vec<usize>> {
        let mut tables = Vec::from_iter(outputs.iter().filter_map(|output| Some(output.origin?.0)));
        tables.sort_unstable();
        tables.dedup();
        let keys = tables.into_iter().filter_map(|id| {
            let table = self.env.catalog.table_by_id(id)?;
            let index = table.indexes.iter().find(|index| index.kind == IndexKind::PrimaryKey)?;
            let place = |column: usize| outputs.iter().position(|output| output.origin == Some((id, column)));
            index.keys.iter().map(|key| place(key.column()?)).collect::<Option<Vec<_>>>()
        });
        let hint = format!("Name the column that tells its rows apart: {} => 'id'.", side.key_parameter);
        let Ok([key]) = <[_; 1]>::try_from(Vec::from_iter(keys)) else {
            return Err(error!(INVALID_PARAMETER_VALUE, "the relation has no primary key of its own").with_hint(hint));
        };
        let names = Vec::from_iter(outputs.iter().map(|output| output.name.as_str()));
        key.iter().try_for_each(|at| place_of(names[*at], &names).map(drop))?;
        if self.found.referenced.is_some() {
            let refusal =
                || Error::unsupported("leaving out the key in a definition other than a view's").with_hint(hint);
            let columns = key.iter().map(|at| (names[*at].to_owned(), Type::Text.oid(), -1)).collect();
            self.found.files.as_mut().ok_or_else(refusal)?.push(FileColumns { position: side.position, columns });
        }
        Ok(key)
    }

    fn in_key_order(
        &mut self,
        Keyed { plan, outputs, key }: Keyed,
        compared: &[usize],
    ) -> Result<(Branch, Vec<Field>)> {
        let field = |at: &usize| Field { name: outputs[*at].name.clone(), ty: outputs[*at].column.ty };
        let parts = Vec::from_iter(key.iter().map(field));
        let name = Vec::from_iter(parts.iter().map(|part| quote_identifier(&part.name))).join(", ");
        let ty = key_type(parts)?;
        let (plan, whole) = match key[..] {
            [only] => (plan, outputs[only].column),
            _ => {
                let (whole, values) = (self.fresh("key", ty), key.iter().map(|at| outputs[*at].column.into()));
                (plan.extend(vec![(whole, intrinsic(Intrinsic::Row, values.collect(), ty))]), whole)
            }
        };
        let direction = Direction { descending: false, nulls_first: false };
        let keys = key.iter().map(|at| SortKey { column: outputs[*at].column, direction }).collect();
        let columns = [whole].into_iter().chain(compared.iter().map(|at| outputs[*at].column)).collect();
        let fields = [Field { name, ty }].into_iter().chain(compared.iter().map(field)).collect();
        Ok((Branch { plan: Box::new(Plan::Sort { input: Box::new(plan), keys }), columns }, fields))
    }
}

impl MatchCall<'_> {
    /// Those of the result, given the type of each relation's key.
    pub fn columns(&self, keys: &[Type]) -> Vec<(String, Type)> {
        let names = self.function.returns.iter().map(|(name, _)| name.unwrap_or_default().to_owned());
        names.zip([keys[0], keys[keys.len() - 1], Type::Float8]).collect()
    }
}

/// A key of several columns is a record of them.
pub(super) fn key_type(parts: Vec<Field>) -> Result<Type> {
    if let [only] = &parts[..] { Ok(only.ty) } else { Type::row(parts) }
}

pub(super) fn by_parameter<'a>(
    function: &FunctionRef,
    call: &'a ast::Call,
) -> Result<Vec<(&'static str, &'a ast::Argument)>> {
    let (known, mut given) = (Vec::from_iter(function.parameters.iter().map(|it| it.name)), Vec::new());
    for (at, argument) in call.arguments.iter().enumerate() {
        let position = argument.name.as_ref().map_or(argument.value.position, |name| name.position);
        let found = match &argument.name {
            Some(ast::Ident { name, .. }) => known.iter().find(|known| *known == name).ok_or_else(|| {
                let error = error!(UNDEFINED_FUNCTION, "{} has no argument \"{name}\"", function.name);
                error.among(name, "arguments", &known)
            }),
            None if call.arguments[..at].iter().any(|earlier| earlier.name.is_some()) => {
                Err(error!(SYNTAX_ERROR, "positional argument cannot follow named argument"))
            }
            None => known.get(at).ok_or_else(|| error!(UNDEFINED_FUNCTION, "too many arguments for {}", function.name)),
        };
        let name = *found.map_err(|error| error.at(position))?;
        if given.iter().any(|(earlier, _)| *earlier == name) {
            return Err(error!(SYNTAX_ERROR, "argument name \"{name}\" used more than once").at(position));
        }
        given.push((name, argument));
    }
    Ok(given)
}

fn key_text(value: &ast::Expr) -> Result<(&str, usize)> {
    let ExprKind::Literal(Literal::String(text)) = &value.kind else {
        return Err(error!(INVALID_PARAMETER_VALUE, "a key must be the name of a column, in single quotes")
            .with_hint("The result's types follow from the key, so its name cannot be computed.")
            .at(value.position));
    };
    Ok((text, value.position))
}

fn place_of(name: &str, columns: &[&str]) -> Result<usize> {
    let mut places = (0..columns.len()).filter(|at| columns[*at] == name);
    match (places.next(), places.next()) {
        (Some(place), None) => Ok(place),
        (Some(_), Some(_)) => Err(error!(AMBIGUOUS_COLUMN, "column reference \"{name}\" is ambiguous")),
        (None, _) => Err(error!(UNDEFINED_COLUMN, "column \"{name}\" does not exist").among(name, "columns", columns)),
    }
}

/// For each relation, the places of the columns that all have beside their keys; and a notice of any others.
fn compared_columns(sides: &[Keyed]) -> Result<(Vec<Vec<usize>>, Option<String>)> {
    let names = Vec::from_iter(sides.iter().map(|side| {
        let others = side.outputs.iter().enumerate().filter(|(at, _)| !side.key.contains(at));
        others.map(|(at, output)| (at, output.name.as_str())).unzip::<_, _, Vec<_>, Vec<_>>()
    }));
    let [(left_places, left), (right_places, right)] = &names[..] else {
        if names[0].0.is_empty() {
            return Err(error!(INVALID_PARAMETER_VALUE, "the relation has no column to compare beside its key"));
        }
        return Ok((vec![names[0].0.clone()], None));
    };
    let mut places = vec![Vec::new(), Vec::new()];
    let pairs = Vec::from_iter(left.iter().filter_map(|name| Some([*name, partner(name, left, right)?])));
    for [one, other] in &pairs {
        places[0].push(left_places[place_of(one, left)?]);
        places[1].push(right_places[place_of(other, right)?]);
    }
    let lone = [("left", left), ("right", right)].into_iter().enumerate().filter_map(|(at, (side, own))| {
        let lone = own.iter().filter(|name| pairs.iter().all(|pair| pair[at] != **name));
        let lone = Vec::from_iter(lone.map(|name| quote_identifier(name)));
        (!lone.is_empty()).then(|| format!("{} on the {side}", lone.join(", ")))
    });
    let lone = Vec::from_iter(lone).join("; ");
    if places[0].is_empty() {
        let error = error!(INVALID_PARAMETER_VALUE, "the relations of link share no column beside their keys")
            .with_hint("Columns are paired by name. Rename them in TABLE (SELECT ... AS ...).");
        return Err(if lone.is_empty() { error } else { error.with_detail(format!("They have {lone}.")) });
    }
    Ok((places, (!lone.is_empty()).then(|| format!("link does not compare columns that one relation lacks: {lone}"))))
}

/// The column of `others` with this name or, if that leaves no choice on either side, with this name in another case.
fn partner<'n>(name: &'n str, own: &[&'n str], others: &[&'n str]) -> Option<&'n str> {
    if others.contains(&name) {
        return Some(name);
    }
    let lower = name.to_lowercase();
    let alike = |side: &[&'n str], opposite: &[&'n str]| {
        Vec::from_iter(side.iter().copied().filter(|it| it.to_lowercase() == lower && !opposite.contains(it)))
    };
    match (&alike(own, others)[..], &alike(others, own)[..]) {
        ([_], [only]) => Some(*only),
        _ => None,
    }
}
