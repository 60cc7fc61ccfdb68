//! `WHERE` and `HAVING`.

use weir_plan::Expr;
use weir_types::{Reservation, Result};

use super::{Emit, Operator};
use crate::circuit::{Compiler, Formula, Inputs, Node, Run, needs_state};
use crate::stored::{Reader, Writer};

struct Filter {
    input: Box<dyn Operator>,
    predicates: Vec<Formula>,
}

pub fn filter(compiler: &mut Compiler, mut input: Node, predicates: &[Expr]) -> Result<Node> {
    // A subquery is asked only for the rows that have passed the predicates before it.
    for part in Vec::from_iter(predicates.chunk_by(|_, next| !needs_state(next) && !compiler.has_lookup(next))) {
        let predicates = compiler.formulas_over(&mut input, part)?;
        input.operator = Box::new(Filter { input: input.operator, predicates });
    }
    Ok(input)
}

impl Operator for Filter {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        self.input.step(run, inputs, &mut |run, weight| {
            if Formula::all_hold(&self.predicates, run, weight)? { emit(run, weight) } else { Ok(()) }
        })
    }

    fn save(&self, out: &mut Writer) {
        self.input.save(out);
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.input.restore(input, memory)
    }
}
