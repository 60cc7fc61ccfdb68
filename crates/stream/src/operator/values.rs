//! Constant rows, which all come in the first step, or else with each row that they are computed for.

use weir_plan::{Column, Expr};
use weir_types::{Reservation, Result};

use super::{Emit, Operator};
use crate::circuit::{Compiler, Flow, Formula, Inputs, Node, Run};
use crate::stored::{Reader, Writer};

struct Values {
    slots: Vec<usize>,
    rows: Vec<Vec<Formula>>,
}

pub fn values(compiler: &mut Compiler, columns: &[Column], rows: &[Vec<Expr>]) -> Result<Node> {
    let slots = columns.iter().map(|column| compiler.define(*column, column.ty.to_string())).collect();
    let flow = compiler.row_flow();
    let rows = rows.iter().map(|row| compiler.formulas(row, flow)).collect::<Result<_>>()?;
    Ok(Node::new(Values { slots, rows }, flow))
}

pub fn nothing() -> Node {
    Node::new(Values { slots: Vec::new(), rows: Vec::new() }, Flow::default())
}

impl Operator for Values {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        let weight = inputs.seed();
        if weight == 0 {
            return Ok(());
        }
        let mut row = Vec::new();
        for formulas in &self.rows {
            if Formula::row(formulas, run, weight, &mut row)? {
                run.store(&self.slots, &row);
                emit(run, weight)?;
            }
        }
        Ok(())
    }

    fn save(&self, _: &mut Writer) {}

    fn restore(&mut self, _: &mut Reader<'_>, _: &mut Reservation) -> Result<()> {
        Ok(())
    }
}
