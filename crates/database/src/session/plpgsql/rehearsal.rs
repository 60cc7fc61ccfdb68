//! Planning a block's SQL ahead of its first run, for a definition whose mistakes should show when it is made.

use weir_parser::ast::pl::Role;
use weir_plan::Statement;
use weir_types::{Result, SqlState, Type};

use super::code::{Unit, in_body};
use super::site::{Scope, in_fragment};
use crate::session::Session;
use crate::session::routine::Invocation;
use crate::session::view_calls::Piece;

/// The errors that do not depend on what a variable will hold.
const CERTAIN: [SqlState; 4] = [
    SqlState::UNDEFINED_TABLE,
    SqlState::UNDEFINED_COLUMN,
    SqlState::WRONG_OBJECT_TYPE,
    SqlState::INVALID_OBJECT_DEFINITION,
];

impl Session {
    /// The plans that can be made now. `position` is that of the body in its statement.
    pub(in crate::session) fn rehearse(
        &self,
        call: &Invocation<'_>,
        position: Option<usize>,
    ) -> Result<Vec<Statement>> {
        let unit = Unit::new(call, self).map_err(|error| in_body(error, call.routine, position))?;
        let (fragments, mut plans) = (&unit.body.fragments, Vec::new());
        // A block that may create what it then uses is judged only as it runs.
        let is_dynamic = call.routine.body.sql.to_ascii_lowercase().contains("execute");
        let is_fixed = !is_dynamic && fragments.iter().all(|fragment| fragment.statement.has_plan());
        for fragment in
            fragments.iter().filter(|it| it.statement.has_plan() && !matches!(it.role, Role::Assignment(..)))
        {
            let scope = Scope { unit: &unit, scope: Some(fragment.scope), types: &unit.types };
            match self.bind(&[], |environment| weir_plan::plan_embedded(&fragment.statement, &scope, environment)) {
                Ok(embedded) => plans.push(embedded.planned),
                Err(error) if is_fixed && CERTAIN.contains(&error.code) => return Err(in_fragment(error, fragment)),
                Err(_) => {}
            }
        }
        Ok(plans)
    }

    /// Each piece of a function's SQL, planned if it can be. Also gives the types of its variables.
    pub(in crate::session) fn pieces_of(&self, call: &Invocation<'_>, types: &mut Vec<Type>) -> Result<Vec<Piece>> {
        let unit = Unit::new(call, self).map_err(|error| in_body(error, call.routine, None))?;
        types.clone_from(&unit.types);
        let pieces = unit.body.fragments.iter().map(|fragment| {
            let scope = Scope { unit: &unit, scope: Some(fragment.scope), types: &unit.types };
            let plan = || self.bind(&[], |env| Ok(weir_plan::plan_embedded(&fragment.statement, &scope, env)?.planned));
            (fragment.text.clone(), fragment.statement.has_plan().then(plan))
        });
        Ok(pieces.collect())
    }
}
