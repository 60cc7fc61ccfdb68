//! The checks that `plpgsql.extra_warnings` and `plpgsql.extra_errors` turn on.

use weir_parser::ast::pl::Body;
use weir_types::{Error, Result, error};

use crate::Severity;
use crate::session::Session;

impl Session {
    /// `start` is the position of the body in the statement.
    pub(super) fn check_shadows(&mut self, body: &Body, start: Option<usize>) -> Result<()> {
        body.shadowing.iter().try_for_each(|name| {
            self.extra_check("shadowed_variables", |_| {
                let error = error!(DUPLICATE_ALIAS, "variable \"{}\" shadows a previously defined variable", name.name);
                if let Some(start) = start { error.at(start + name.position) } else { error }
            })
        })
    }

    /// For a row that is being stored in a list of variables, or in the fields of one.
    #[inline]
    pub(super) fn check_width(&mut self, given: usize, wanted: usize) -> Result<()> {
        if given == wanted {
            return Ok(());
        }
        self.extra_check("strict_multi_assignment", |setting| {
            error!(DATATYPE_MISMATCH, "number of source and target fields in assignment does not match")
                .with_detail(format!("strict_multi_assignment check of {setting} is active."))
                .with_hint("Make sure the query returns the exact list of columns.")
        })
    }

    /// Fails, warns or does nothing, as the settings say for this check. `fault` is told which of them did.
    pub(super) fn extra_check(&mut self, check: &str, fault: impl FnOnce(&str) -> Error) -> Result<()> {
        let [fails, warns] = self.context.effective().extra_checks.each_ref().map(|named| named.has(check));
        match (fails, warns) {
            (true, _) => Err(fault("extra_errors")),
            (_, true) => self.raise(Severity::Warning, fault("extra_warnings")),
            _ => Ok(()),
        }
    }
}
