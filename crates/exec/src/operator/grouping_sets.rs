//! `GROUPING SETS`, `ROLLUP` and `CUBE`, in one pass. One hash table holds the groups of all sets: a group's key has
//! nulls for what its set lacks, and ends in the set's number. Groups come out set by set.

use std::sync::Arc;

use weir_plan::{AggregateCall, Column, Expr, Plan};
use weir_types::{Reservation, Result, Value};

use super::aggregate::{Call, State};
use super::{Node, Operator};
use crate::compiler::{Compiler, Demand};
use crate::expr::{Operand, evaluate};
use crate::frame::Frame;
use crate::rows::Keys;

struct Code {
    keys: Vec<Operand>,
    key_slots: Vec<usize>,
    sets: Vec<Vec<usize>>,
    masks: Vec<(usize, Vec<usize>)>,
    calls: Vec<Call>,
    input: Node,
}

struct GroupingSets {
    code: Arc<Code>,
    input: Box<dyn Operator>,
    groups: Keys,
    states: Vec<State>,
    memory: Reservation,
    key: Vec<Value>,
    /// The set and the number of each group that has yet to come out, the next last.
    pending: Vec<(usize, usize)>,
}

pub(super) fn compile(
    compiler: &mut Compiler<'_>,
    input: &Plan,
    groups: &[(Column, Expr)],
    aggregates: &[(Column, AggregateCall)],
    sets: &[Vec<usize>],
    masks: &[(Column, Vec<usize>)],
) -> Result<Node> {
    let code = Code {
        keys: compiler.operands(groups.iter().map(|(_, expr)| expr))?,
        key_slots: groups.iter().map(|(column, _)| compiler.slot(*column)).collect(),
        sets: sets.to_vec(),
        masks: masks.iter().map(|(column, places)| (compiler.slot(*column), places.clone())).collect(),
        calls: aggregates.iter().map(|(column, call)| Call::compile(compiler, *column, call)).collect::<Result<_>>()?,
        input: compiler.plan(input, Demand::ALL)?,
    };
    Ok(Node::new(code, |code, budget| GroupingSets {
        input: code.input.instantiate(budget),
        groups: Keys::new(code.keys.len() + 1, budget),
        states: code.calls.iter().map(|call| State::new(call, budget)).collect(),
        memory: budget.reservation(),
        key: Vec::new(),
        pending: Vec::new(),
        code,
    }))
}

impl Operator for GroupingSets {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        let code = self.code.clone();
        self.groups.clear();
        self.pending.clear();
        self.states.iter_mut().for_each(State::clear);
        self.memory.resize(0);
        for set in (0..code.sets.len()).filter(|set| code.sets[*set].is_empty()) {
            self.group(set, &[], frame)?;
        }
        let (mut row, mut groups) = (Vec::new(), Vec::new());
        self.input.open(frame)?;
        while self.input.next(frame)? {
            evaluate(&code.keys, frame, &mut row)?;
            groups.clear();
            for set in 0..code.sets.len() {
                frame.tick()?;
                groups.push(self.group(set, &row, frame)?);
            }
            for (call, state) in code.calls.iter().zip(&mut self.states) {
                state.add_to_all(call, &groups, &mut row, &mut self.memory, frame)?;
            }
        }
        self.pending.sort_unstable_by(|a, b| b.cmp(a));
        let mut calls = code.calls.iter().zip(&mut self.states);
        calls.try_for_each(|(call, state)| state.add_waiting(call, &mut self.memory, frame))
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        let Some((set, group)) = self.pending.pop() else { return Ok(false) };
        frame.tick()?;
        frame.store(&self.code.key_slots, self.groups.rows().get(group));
        for (slot, places) in &self.code.masks {
            let lacks = |place| i64::from(!self.code.sets[set].contains(place));
            frame.slots[*slot] = Value::Int(places.iter().fold(0, |mask, place| mask << 1 | lacks(place)));
        }
        self.code.calls.iter().zip(&self.states).try_for_each(|(call, state)| state.finish(call, group, frame))?;
        Ok(true)
    }
}

impl GroupingSets {
    /// The number of the group, in one set, of the row with these keys.
    fn group(&mut self, set: usize, keys: &[Value], frame: &mut Frame<'_>) -> Result<usize> {
        self.key.clear();
        self.key.resize(self.code.keys.len(), Value::Null);
        self.code.sets[set].iter().for_each(|place| self.key[*place] = keys[*place].clone());
        self.key.push(Value::Int(set as i64));
        let (group, is_new) = self.groups.intern(&self.key)?;
        if is_new {
            self.memory.grow(size_of::<(usize, usize)>())?;
            self.pending.push((set, group));
            for (call, state) in self.code.calls.iter().zip(&mut self.states) {
                state.add_group(call, &mut self.memory, frame)?;
            }
        }
        Ok(group)
    }
}
