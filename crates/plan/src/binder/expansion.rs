//! The functions in `FROM` that are not called, but expanded into a plan: those that take a relation, and those whose
//! columns follow from their arguments.

use weir_parser::ast::{self, FromCall, FromKind};
use weir_types::{Error, Result, Type, error};

use super::Binder;
use super::cluster_texts::CLUSTER_TEXTS;
use super::duplicates::{DUPLICATES, LINK};
use super::file_read::READERS;
use super::matcher::Inquiry;
use super::profile::PROFILE;
use super::scope::Relation;
use super::search::SEARCH;
use super::violations::VIOLATIONS;
use crate::{OutputColumn, Plan};

#[derive(Clone, Copy)]
pub(super) enum Expansion {
    /// Also `link`.
    Duplicates,
    ClusterTexts,
    Profile,
    Search,
    Violations,
    Matcher(Inquiry),
    Read(&'static str),
}

impl<'a> Binder<'a> {
    /// `None` if the item calls its functions.
    pub(super) fn expansion_of(&self, item: &'a FromKind) -> Result<Option<(Expansion, &'a ast::Call)>> {
        let FromKind::Function { calls, ordinality } = item else { return Ok(None) };
        for FromCall { call, columns, .. } in calls {
            let takes_relation = call.arguments.iter().any(|argument| argument.is_relation);
            let is_built_in = matches!(call.name.schema.as_deref(), None | Some("pg_catalog"))
                && (takes_relation || self.routine_kind(call).is_none());
            let expansion = match call.name.name.as_str() {
                DUPLICATES | LINK if is_built_in => Expansion::Duplicates,
                CLUSTER_TEXTS if is_built_in => Expansion::ClusterTexts,
                PROFILE if is_built_in => Expansion::Profile,
                SEARCH if is_built_in => Expansion::Search,
                VIOLATIONS if is_built_in => Expansion::Violations,
                name if is_built_in && let Some(inquiry) = Inquiry::named(name) => Expansion::Matcher(inquiry),
                name if is_built_in && let Some(reader) = READERS.into_iter().find(|reader| *reader == name) => {
                    Expansion::Read(reader)
                }
                _ => {
                    self.check_is_called(call)?;
                    continue;
                }
            };
            let is_plain = !call.distinct && call.order_by.is_empty() && call.filter.is_none() && call.over.is_none();
            let refused = match () {
                () if calls.len() > 1 => "ROWS FROM",
                () if *ordinality => "WITH ORDINALITY",
                () if !columns.is_empty() => "a column definition list",
                () if call.arguments.iter().any(|argument| argument.variadic) => "VARIADIC",
                () if !is_plain => "an aggregate's clauses",
                () => return Ok(Some((expansion, call))),
            };
            return Err(Error::unsupported(format_args!("{} with {refused}", call.name.name)).at(call.name.position));
        }
        Ok(None)
    }

    pub(super) fn expand(
        &mut self,
        (expansion, call): (Expansion, &'a ast::Call),
        alias: Option<&str>,
    ) -> Result<(Plan, Relation)> {
        let name = alias.unwrap_or(&call.name.name);
        self.check_not_locked(name, "a function")?;
        self.deeper(3, call.name.position, |binder| match expansion {
            Expansion::Duplicates => binder.duplicates(call, name),
            Expansion::ClusterTexts => binder.cluster_texts(call, name),
            Expansion::Profile => binder.profile(call, name),
            Expansion::Search => binder.search(call, name),
            Expansion::Violations => binder.violations(call, name),
            Expansion::Matcher(inquiry) => binder.inquiry(inquiry, call, name),
            Expansion::Read(reader) => binder.file_read(reader, call, name),
        })
    }

    /// As a subquery without `LATERAL`, it does not see the items before its function.
    pub(super) fn relation_argument(&mut self, query: &'a ast::Query) -> Result<(Plan, Vec<OutputColumn>)> {
        let first = self.level().relations.len();
        self.seeing_from(first, |binder| binder.typed_query(query, None))
    }

    /// Refuses a call that only an expansion could have taken.
    pub(super) fn check_is_called(&self, call: &ast::Call) -> Result<()> {
        let (name, relation) = (&call.name, call.arguments.iter().find(|argument| argument.is_relation));
        let is_expanded = [SEARCH, VIOLATIONS].contains(&name.name.as_str())
            || Inquiry::named(&name.name).is_some()
            || READERS.contains(&name.name.as_str());
        let is_relational = [DUPLICATES, LINK, CLUSTER_TEXTS].contains(&name.name.as_str());
        if is_relational && (relation.is_some() || self.routine_kind(call).is_none()) {
            return Err(error!(FEATURE_NOT_SUPPORTED, "{name} must appear at top level of FROM").at(name.position));
        }
        if (name.name == PROFILE && relation.is_some()) || (is_expanded && self.routine_kind(call).is_none()) {
            return Err(error!(FEATURE_NOT_SUPPORTED, "{name} must appear at top level of FROM").at(name.position));
        }
        let Some(argument) = relation else { return Ok(()) };
        if self.kind_of(call)?.is_none() {
            // The registry words it best.
            let found = self.env.functions.resolve(&name.name, &[(None, Type::RECORD)]);
            found.map_err(|error| error.at(name.position))?;
        }
        Err(error!(WRONG_OBJECT_TYPE, "function {name} does not take a relation as an argument")
            .with_hint("To pass the one value of a query, put it in parentheses of its own, without TABLE.")
            .at(argument.value.position))
    }
}
