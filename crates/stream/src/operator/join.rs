//! The inner join. It keeps the rows of both sides by their key, with only the columns that are needed above it.
//!
//! A row that comes or goes on one side meets the other side's rows of its key, and is then added to its own side. The
//! weight of a pair is the product of its rows' weights. The sides step one after the other, so when both change, as in
//! a self join, each new pair is still formed exactly once: by whichever of its rows comes second.

use weir_plan::{ColumnSet, Expr, Plan};
use weir_types::{Reservation, Result, Value};

use super::{Emit, Operator};
use crate::circuit::{Compiler, Flow, Formula, Inputs, Node, Run, with_columns};
use crate::rows::{Bag, RowMap, product};
use crate::stored::{Reader, Writer};

struct Join {
    /// In the order in which they step.
    sides: [Side; 2],
    predicates: Vec<Formula>,
    /// For each key, the rows of each side. With no equality to join on, all rows have the empty key.
    rows: RowMap<[Bag; 2]>,
}

struct Side {
    input: Box<dyn Operator>,
    flow: Flow,
    keys: Vec<Formula>,
    slots: Vec<usize>,
}

pub fn join<'p>(compiler: &mut Compiler<'p>, join: &'p weir_plan::Join, needed: ColumnSet) -> Result<Node> {
    let kept = with_columns(needed, &join.predicates);
    let right = side(compiler, &join.right, join.keys.iter().map(|(_, key)| key).collect(), &kept)?;
    let left = side(compiler, &join.left, join.keys.iter().map(|(key, _)| key).collect(), &kept)?;
    let flow = left.flow.merged(right.flow);
    // Events go last, so that none is rejected over a row that the same step takes away.
    let is_left_first = right.flow.events && (!left.flow.events || left.flow.retracts);
    compiler.lay_out(if is_left_first { "join left first" } else { "join right first" }, &[]);
    let sides = if is_left_first { [left, right] } else { [right, left] };
    let predicates = compiler.formulas(&join.predicates, flow)?;
    Ok(Node::new(Join { sides, predicates, rows: RowMap::default() }, flow))
}

fn side<'p>(compiler: &mut Compiler<'p>, plan: &'p Plan, keys: Vec<&Expr>, kept: &ColumnSet) -> Result<Side> {
    let kept: ColumnSet = plan.output().iter().map(|column| column.id).filter(|id| kept.contains(id)).collect();
    let Node { operator: input, flow } = compiler.plan(plan, with_columns(kept.clone(), keys.iter().copied()))?;
    compiler.lay_out("keys", &keys.iter().map(|key| compiler.describe(key)).collect::<Vec<_>>());
    Ok(Side { input, flow, keys: compiler.formulas(keys, flow)?, slots: compiler.keep("rows", kept) })
}

impl Operator for Join {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        let (mut key, mut row) = (Vec::new(), Vec::new());
        for own in [0, 1] {
            let [first, second] = &mut self.sides;
            let (side, other) = if own == 0 { (first, second) } else { (second, first) };
            side.input.step(run, inputs, &mut |run, weight| {
                if !Formula::row(&side.keys, run, weight, &mut key)? || key.iter().any(Value::is_null) {
                    return Ok(());
                }
                let place = self.rows.place(&key, &mut run.memory, Default::default)?;
                let (_, bags) = self.rows.entry(place);
                run.load(&side.slots, &mut row);
                bags[own].add(&row, weight, &mut run.memory)?;
                for (partner, times) in bags[1 - own].rows() {
                    run.tick()?;
                    run.store(&other.slots, partner);
                    let weight = product(weight, *times)?;
                    if Formula::all_hold(&self.predicates, run, weight)? {
                        emit(run, weight)?;
                    }
                }
                if weight < 0 && bags.iter().all(Bag::is_empty) {
                    self.rows.remove(place, &mut run.memory);
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    fn save(&self, out: &mut Writer) {
        self.sides.iter().for_each(|side| side.input.save(out));
        out.count(self.rows.len());
        for (key, bags) in self.rows.entries() {
            out.row(key);
            bags.iter().for_each(|bag| bag.save(out));
        }
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.sides.iter_mut().try_for_each(|side| side.input.restore(input, memory))?;
        for _ in 0..input.count()? {
            let place = self.rows.place(&input.row()?, memory, Default::default)?;
            self.rows.entry(place).1.iter_mut().try_for_each(|bag| bag.restore(input, memory))?;
        }
        Ok(())
    }
}
