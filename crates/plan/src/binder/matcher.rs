//! `find_matches`, `doubtful_matches` and `golden_records`. Each names a matcher, whose table gives it its types.
//!
//! The first two are calls that the connection answers from the matcher's index. The third is a plain query: the table,
//! joined with the matcher and grouped by cluster. So either engine runs it, and a live view can keep it.

use std::sync::Arc;

use weir_functions::Intrinsic;
use weir_parser::ast::{self, ExprKind, Literal, ObjectName};
use weir_types::{Error, Result, SqlState, Type, error};

use super::Binder;
use super::scope::{Clause, Field, Relation};
use super::table::without_position;
use crate::{AggregateCall, Comparison, Expr, JoinKind, Matcher, Plan, Table, TableCall};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Inquiry {
    Find,
    Doubtful,
    Golden,
}

/// A call, with its arguments in the order of the parameters.
pub(super) struct Asked<'a> {
    pub relation: Arc<Table>,
    pub table: Arc<Table>,
    /// Those after the matcher's name, each with its parameter.
    pub arguments: Vec<(&'static str, Type, Option<&'a ast::Expr>)>,
}

impl Inquiry {
    pub fn named(name: &str) -> Option<Inquiry> {
        match name {
            "find_matches" => Some(Inquiry::Find),
            "doubtful_matches" => Some(Inquiry::Doubtful),
            "golden_records" => Some(Inquiry::Golden),
            _ => None,
        }
    }

    /// The columns of one that the connection answers.
    pub fn columns(self, relation: &Table) -> Vec<(String, Type)> {
        let [key, score] = [Matcher::KEY, Matcher::SCORE].map(|at| relation.columns[at].ty);
        let (first, second) = if self == Inquiry::Find { ("key", "cluster") } else { ("left_key", "right_key") };
        let shared = [(first, key), (second, key), ("score", score), ("reasons", Type::Jsonb)].into_iter();
        let together = (self == Inquiry::Doubtful).then_some(("together", Type::Bool));
        shared.chain(together).map(|(name, ty)| (name.to_owned(), ty)).collect()
    }

    /// All of them, and how many are required.
    fn parameters(self) -> (&'static [(&'static str, Type)], usize) {
        const MATCHER: (&str, Type) = ("matcher", Type::Text);
        const LIMIT: (&str, Type) = ("limit", Type::Int8);
        match self {
            Inquiry::Find => (&[MATCHER, ("record", Type::Jsonb), ("threshold", Type::Float8), LIMIT], 2),
            Inquiry::Doubtful => (&[MATCHER, ("margin", Type::Float8), LIMIT], 1),
            Inquiry::Golden => (&[MATCHER, ("prefer", Type::Text)], 1),
        }
    }
}

impl<'a> Binder<'a> {
    pub(super) fn inquiry(&mut self, inquiry: Inquiry, call: &'a ast::Call, alias: &str) -> Result<(Plan, Relation)> {
        let asked = self.asked(inquiry, call)?;
        self.note_named(&asked.relation);
        self.note_named(&asked.table);
        if inquiry == Inquiry::Golden {
            // As with any function, `FOR UPDATE` leaves its rows alone.
            let locks = self.level().locks.take();
            let golden = self.golden_records(&asked, call, alias);
            self.level().locks = locks;
            return golden;
        }
        self.demand_all_columns(&asked.relation);
        self.demand_upkeep(&asked.relation)?;
        let mut arguments = vec![Expr::constant(i64::from(asked.relation.id.0).into(), Type::Int8)];
        for (name, ty, argument) in asked.arguments {
            let value = argument.map(|value| self.in_clause(Clause::FromFunction, |binder| binder.expr(value)));
            arguments.push(match value.transpose()? {
                None => Expr::null(ty),
                // A record may come as `json`, or as text.
                Some(value) if ty == Type::Jsonb => self.cast(value, ty, call.name.position)?,
                Some(value) => self.require(value, ty, name)?,
            });
        }
        let named = inquiry.columns(&asked.relation);
        let columns = Vec::from_iter(named.iter().map(|(name, ty)| self.fresh(name, *ty)));
        let fields = named.iter().zip(&columns).map(|((name, _), column)| Field::new(name, *column)).collect();
        let intrinsic = if inquiry == Inquiry::Find { Intrinsic::FindMatches } else { Intrinsic::DoubtfulMatches };
        let calls = vec![TableCall { function: intrinsic.function(), arguments, columns, source: None }];
        Ok((Plan::Functions { calls, ordinality: None }, Relation::new(Some(alias), fields)))
    }

    pub(super) fn asked(&self, inquiry: Inquiry, call: &'a ast::Call) -> Result<Asked<'a>> {
        let (parameters, required) = inquiry.parameters();
        let given = placed(call, parameters)?;
        let missing = |place: usize| {
            misuse(call, parameters, format!("needs the argument \"{}\"", parameters[place].0), call.name.position)
        };
        let (relation, table) = self.matcher_named(given[0].ok_or_else(|| missing(0))?)?;
        if let Some(place) = given[..required].iter().position(Option::is_none) {
            return Err(missing(place));
        }
        let arguments = parameters.iter().zip(given).skip(1).map(|((name, ty), value)| (*name, *ty, value)).collect();
        Ok(Asked { relation, table, arguments })
    }

    /// Gives the matcher and its table. The name is written as in SQL, or else is just what the matcher is called.
    fn matcher_named(&self, argument: &ast::Expr) -> Result<(Arc<Table>, Arc<Table>)> {
        let (text, position) = (quoted(argument, "a matcher")?, argument.position);
        let parsed = weir_parser::parse_names(text).ok().and_then(|names| <[_; 1]>::try_from(names).ok());
        let exact = || self.find_table(&ObjectName { database: None, schema: None, name: text.to_owned(), position });
        let found = match parsed {
            Some([name]) => self.find_table(&name).or_else(|error| exact().map_err(|_| error)),
            None => exact(),
        };
        let relation = found.map_err(|mut error| {
            if error.code == SqlState::UNDEFINED_TABLE {
                error.message = format!("matcher \"{text}\" does not exist");
            }
            without_position(error).at(position)
        })?;
        let table = relation.matcher().and_then(|matcher| self.env.catalog.table_by_id(matcher.table));
        let table = table.ok_or_else(|| {
            error!(WRONG_OBJECT_TYPE, "\"{}\" is not a matcher", relation.name)
                .with_hint("sys.matchers lists them.")
                .at(position)
        })?;
        Ok((relation, table))
    }

    fn golden_records(&mut self, asked: &Asked, call: &ast::Call, alias: &str) -> Result<(Plan, Relation)> {
        let lost = || Error::internal("a matcher has lost a column");
        let key_position = asked.relation.matcher().ok_or_else(lost)?.key;
        let (rows, source) = self.guarded(asked.table.clone(), &call.name, None, false)?;
        let (clusters, own) = self.guarded(asked.relation.clone(), &call.name, None, false)?;
        let key = source.fields[source.field_of(key_position).ok_or_else(lost)?].clone();
        let (own_key, cluster) = (&own.fields[Matcher::KEY], &own.fields[Matcher::CLUSTER]);
        let mut fields = self.as_stored_text_knows(&asked.table, source).fields;
        let preference = preferred(asked.arguments[0].2, &fields, &asked.table)?;
        [&key, own_key, cluster].into_iter().chain(&preference).for_each(|field| self.found.note_reference(field));
        let count = 1 + usize::from(preference.is_some());
        let survivor = self.env.functions.iter().find(|it| it.name == "golden_value" && it.parameters.len() == count);
        let survivor = survivor.cloned().ok_or_else(|| Error::unsupported("function golden_records"))?;

        let same_key = Expr::compare(Comparison::Equal, key.expr.clone(), own_key.expr.clone());
        let (name, mut aggregates) = (self.fresh(&key.name, key.expr.ty()), Vec::new());
        // A row that has yet to be clustered stands alone.
        let groups = vec![(name, Expr::Coalesce(vec![cluster.expr.clone(), key.expr.clone()], name.ty))];
        for field in fields.iter_mut().filter(|field| field.origin.is_some()) {
            if field.origin == key.origin {
                field.expr = name.into();
                continue;
            }
            let chosen = self.fresh(&field.name, field.expr.ty());
            let values = [std::mem::replace(&mut field.expr, chosen.into())].into_iter();
            let arguments = values.chain(preference.iter().map(|it| it.expr.clone())).collect();
            let function = survivor.clone();
            let call = AggregateCall { function, arguments, distinct: false, filter: None, order_by: Vec::new() };
            aggregates.push((chosen, call));
        }
        let input = Box::new(rows.join(JoinKind::Left, clusters, vec![same_key]));
        Ok((Plan::Aggregate { input, groups, aggregates }, Relation::new(Some(alias), fields)))
    }
}

/// For each parameter, the argument that a call gives it.
pub(super) fn placed<'a>(call: &'a ast::Call, parameters: &[(&str, Type)]) -> Result<Vec<Option<&'a ast::Expr>>> {
    let mut given = vec![None; parameters.len()];
    for (place, ast::Argument { name, value, is_relation, .. }) in call.arguments.iter().enumerate() {
        let place = match name {
            None => place,
            Some(ast::Ident { name, position }) => {
                parameters.iter().position(|(own, _)| own == name).ok_or_else(|| {
                    misuse(call, parameters, format!("has no argument \"{name}\""), *position)
                        .suggesting(name, parameters.iter().map(|(own, _)| *own))
                })?
            }
        };
        let fault = match given.get_mut(place).map(|slot| slot.replace(value)) {
            None => format!("takes at most {} arguments", parameters.len()),
            Some(Some(_)) => format!("is given \"{}\" twice", parameters[place].0),
            Some(None) if *is_relation => "does not take a relation as an argument".to_owned(),
            Some(None) => continue,
        };
        return Err(misuse(call, parameters, fault, value.position));
    }
    Ok(given)
}

pub(super) fn misuse(call: &ast::Call, parameters: &[(&str, Type)], what: String, position: usize) -> Error {
    let names = Vec::from_iter(parameters.iter().map(|(name, _)| *name)).join(", ");
    let error = Error::new(SqlState::UNDEFINED_FUNCTION, format!("{} {what}", call.name.name));
    error.with_hint(format!("Its arguments are: {names}.")).at(position)
}

/// The column that `prefer` names, written as in SQL or else just as it is called.
pub(super) fn preferred_place<'n>(text: &str, mut names: impl Iterator<Item = &'n str> + Clone) -> Option<usize> {
    let parsed = weir_parser::parse_names(text).ok().and_then(|names| <[_; 1]>::try_from(names).ok());
    let parsed = parsed.map(|[name]| name).filter(|name| name.schema.is_none());
    names.clone().position(|name| name == text).or_else(|| parsed.and_then(|it| names.position(|name| name == it.name)))
}

/// An argument that decides a plan's shape cannot be computed.
pub(super) fn quoted<'e>(argument: &'e ast::Expr, what: &str) -> Result<&'e str> {
    match &argument.kind {
        ExprKind::Literal(Literal::String(text)) => Ok(text),
        _ => Err(error!(FEATURE_NOT_SUPPORTED, "the name of {what} must be written here, in quotes")
            .with_hint("It is needed before the statement runs, so it cannot be computed or be a parameter.")
            .at(argument.position)),
    }
}

fn preferred(argument: Option<&ast::Expr>, fields: &[Field], table: &Table) -> Result<Option<Field>> {
    let Some(argument) = argument.filter(|it| !matches!(it.kind, ExprKind::Literal(Literal::Null))) else {
        return Ok(None);
    };
    let (text, names) = (quoted(argument, "a column")?, fields.iter().map(|field| field.name.as_str()));
    let place = preferred_place(text, names.clone()).ok_or_else(|| {
        let error = error!(UNDEFINED_COLUMN, "column \"{text}\" of \"{}\" does not exist", table.name);
        error.suggesting(text, names).at(argument.position)
    })?;
    Ok(Some(fields[place].clone()))
}
