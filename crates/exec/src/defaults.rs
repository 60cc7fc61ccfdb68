//! The columns of a table that a load does not give, and what they get.

use weir_plan::{Expr, Table};
use weir_types::{Result, Value};

use crate::{Host, Origin, Scalar};

pub(crate) struct Defaults {
    /// By position. Generated ones come last.
    omitted: Vec<(usize, Option<Scalar>)>,
    slots: Vec<Value>,
    /// Whether one calls a function that may read the earlier rows.
    pub is_watched: bool,
}

impl Defaults {
    /// A column that is not `given` gets its value in `defaults`, or else null.
    pub fn new(table: &Table, given: impl Fn(usize) -> bool, defaults: &[(usize, Expr)]) -> Result<Defaults> {
        let default = |position: usize| {
            let expr = defaults.iter().find(|(known, _)| *known == position);
            Ok((position, expr.map(|(_, expr)| Scalar::calling(expr)).transpose()?))
        };
        let omitted = (0..table.width()).filter(|position| !given(*position));
        let mut omitted: Vec<_> = omitted.map(default).collect::<Result<_>>()?;
        omitted.sort_by_key(|(position, _)| table.columns[*position].generated);
        let slots = omitted.iter().filter_map(|(_, default)| default.as_ref().map(Scalar::slots)).max().unwrap_or(0);
        let is_watched = defaults.iter().any(|(_, expr)| expr.contains(&Expr::calls_volatile_routine));
        Ok(Defaults { omitted, slots: vec![Value::Null; slots.max(table.width())], is_watched })
    }

    pub fn positions(&self) -> impl Iterator<Item = usize> {
        self.omitted.iter().map(|(position, _)| *position)
    }

    /// Those that get more than null.
    pub fn computed(&self) -> impl Iterator<Item = usize> {
        self.omitted.iter().filter(|(_, default)| default.is_some()).map(|(position, _)| *position)
    }

    /// Completes a row, which has at least the values that generated columns read.
    #[inline]
    pub fn fill(&mut self, row: &mut [Value], table: &Table, host: &mut dyn Host) -> Result<()> {
        for (position, default) in &self.omitted {
            if table.columns[*position].generated {
                self.slots[..row.len()].clone_from_slice(row);
            }
            let compute = |default: &Scalar| default.call(&mut self.slots, &[], host, Origin::of(table));
            row[*position] = default.as_ref().map_or(Ok(Value::Null), compute)?;
        }
        Ok(())
    }
}
