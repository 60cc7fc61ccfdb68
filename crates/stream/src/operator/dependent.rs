//! The root of a subquery or of a lateral join, and the two leaves through which the enclosing rows reach it.
//!
//! It takes in the whole step of the enclosing rows, and keeps their [`Domain`]. Then it steps its body: a join of those
//! rows with the subquery's, by the number of their entry.

use weir_plan::{ColumnSet, Comparison, Expr, JoinKind, ObjectId};
use weir_types::{Reservation, Result, Value};

use super::join::{Side, join_sides};
use super::{Emit, Operator, filter, gated};
use crate::circuit::{
    Compiler, Dependence, Domain, Flow, Formula, Inputs, Node, Run, Visit, needs_state, with_columns,
};
use crate::rows::{RowMap, Weight, row_bytes, sum};
use crate::stored::{Reader, Writer};

/// The number of the rows that ask nothing.
pub const UNASKED: i64 = 0;

struct Dependent {
    outer: Box<dyn Operator>,
    guard: Vec<Formula>,
    slots: Vec<usize>,
    /// Those of the domain's values.
    read: Vec<usize>,
    entries: RowMap<Entry, true>,
    last_number: i64,
    body: Box<dyn Operator>,
}

struct Entry {
    number: i64,
    rows: Weight,
    is_touched: bool,
}

/// Emits the enclosing rows, or else the domain's entries.
struct Leaf {
    is_domain: bool,
    slots: Vec<usize>,
}

struct Within<'a>(&'a dyn Inputs, &'a Dependence);

/// Joins `outer` with what `inner` compiles, which reads its columns `read`.
pub fn dependent(
    compiler: &mut Compiler,
    kind: JoinKind,
    outer: Node,
    read: ColumnSet,
    guard: &[Expr],
    inner: impl FnOnce(&mut Compiler, &Domain) -> Result<Node>,
) -> Result<Node> {
    let outer = gated(compiler, outer)?;
    let (number, flow) = (compiler.domain_number()?, Flow { retracts: true, ..outer.flow });
    let domain = Domain { number, columns: Vec::from_iter(read), flow };
    let (guard, read) = (compiler.formulas(guard, outer.flow)?, compiler.keep("domain", domain.columns.clone()));
    let slots = Vec::from_iter(outer.columns.iter().map(|id| id.0 as usize));
    let rows = Leaf { is_domain: false, slots: slots.iter().copied().chain([number.id.0 as usize]).collect() };
    let rows = Node { columns: outer.columns.clone(), ..Node::new(rows, outer.flow) };
    let left = Side::new(compiler, rows, &[number.into()], &outer.columns)?;
    let inner = compiler.within(Some(domain.clone()), |compiler| inner(compiler, &domain))?;
    let own = &inner.columns - &domain.ids().collect();
    let right = Side::new(compiler, inner, &[number.into()], &own)?;
    let Node { operator: body, flow, columns, .. } = join_sides(compiler, kind, left, right, &[])?;
    let (outer, entries) = (outer.operator, RowMap::default());
    Ok(Node {
        columns,
        ..Node::new(Dependent { outer, guard, slots, read, entries, last_number: UNASKED, body }, flow)
    })
}

pub fn entries(domain: &Domain) -> Node {
    Node { columns: domain.ids().collect(), ..Node::new(Leaf { is_domain: true, slots: domain.slots() }, domain.flow) }
}

/// Pairs rows that know nothing of the domain with the entries for which `terms` hold.
pub fn correlate(
    compiler: &mut Compiler,
    domain: &Domain,
    rows: Node,
    terms: &[Expr],
    needed: ColumnSet,
) -> Result<Node> {
    let (mut early, mut paired, mut late) = (Vec::new(), Vec::new(), Vec::new());
    let (outer, mut outer_keys, mut own_keys) = (domain.ids().collect(), Vec::new(), Vec::new());
    let is_own = |expr: &Expr| expr.columns().is_disjoint(&outer);
    let is_key =
        |outer_side: &Expr, own: &Expr| !is_own(outer_side) && outer_side.columns().is_subset(&outer) && is_own(own);
    for term in terms {
        match term {
            _ if needs_state(term) => late.push(term.clone()),
            // What could raise an error must not meet the rows that no entry asks for.
            _ if is_own(term) && !term.contains(&|part| matches!(part, Expr::Call { .. } | Expr::Cast { .. })) => {
                early.push(term.clone());
            }
            Expr::Compare { op: Comparison::Equal, left, right } if is_key(left, right) || is_key(right, left) => {
                let (outer_side, own) = if is_own(left) { (right, left) } else { (left, right) };
                outer_keys.push(Expr::clone(outer_side));
                own_keys.push(Expr::clone(own));
            }
            _ => paired.push(term.clone()),
        }
    }
    let kept = with_columns(needed, paired.iter().chain(&late));
    let rows = filter(compiler, rows, &early)?;
    let (right, left) =
        (Side::new(compiler, rows, &own_keys, &kept)?, Side::new(compiler, entries(domain), &outer_keys, &outer)?);
    let joined = join_sides(compiler, JoinKind::Inner, left, right, &paired)?;
    filter(compiler, joined, &late)
}

impl Operator for Dependent {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        let (mut step, mut touched, mut row, mut bytes) = (Dependence::default(), Vec::new(), Vec::new(), 0);
        self.outer.step(run, inputs, &mut |run, weight| {
            let mut number = UNASKED;
            let Some(asks) = Formula::test(&self.guard, run, weight)? else { return Ok(()) };
            if asks {
                run.load(&self.read, &mut row);
                let place = self.entries.place(&row, &mut run.memory, || {
                    self.last_number += 1;
                    Entry { number: self.last_number, rows: 0, is_touched: false }
                })?;
                let (_, entry) = self.entries.entry(place);
                if !std::mem::replace(&mut entry.is_touched, true) {
                    touched.push((place, entry.rows > 0));
                }
                (number, entry.rows) = (entry.number, sum(entry.rows, weight)?);
            }
            run.load(&self.slots, &mut row);
            row.push(Value::Int(number));
            run.memory.grow(2 * row_bytes(&row))?;
            bytes += 2 * row_bytes(&row);
            step.rows.push((row[..].into(), weight, run.change));
            Ok(())
        })?;
        let mut gone = Vec::new();
        for (place, was_there) in touched {
            let (values, entry) = self.entries.entry(place);
            entry.is_touched = false;
            if was_there != (entry.rows > 0) {
                let row = [Value::Int(entry.number)].into_iter().chain(values.iter().cloned()).collect();
                step.entries.push((row, if was_there { -1 } else { 1 }));
            }
            gone.extend((entry.rows == 0).then_some(place));
        }
        self.entries.remove_all(gone, &mut run.memory);
        self.body.step(run, &Within(inputs, &step), emit)?;
        run.memory.shrink(bytes);
        Ok(())
    }

    fn save(&self, out: &mut Writer) {
        self.outer.save(out);
        self.body.save(out);
        out.weight(self.last_number);
        out.count(self.entries.len());
        for (values, entry) in self.entries.entries() {
            out.weighted(values, entry.rows);
            out.weight(entry.number);
        }
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.outer.restore(input, memory)?;
        self.body.restore(input, memory)?;
        self.last_number = input.weight()?;
        for _ in 0..input.count()? {
            let (values, rows, number) = (input.row()?, input.weight()?, input.weight()?);
            self.entries.place(&values, memory, || Entry { number, rows, is_touched: false })?;
        }
        Ok(())
    }
}

impl Operator for Leaf {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        let Some(Dependence { rows, entries }) = inputs.dependence() else { return Ok(()) };
        let mut send = |run: &mut Run, row: &[Value], weight, is_next_change: bool| {
            run.tick()?;
            run.change += u64::from(is_next_change);
            run.store(&self.slots, row);
            emit(run, weight)
        };
        if self.is_domain {
            return entries.iter().try_for_each(|(row, weight)| send(run, row, *weight, true));
        }
        let mut last = None;
        rows.iter().try_for_each(|(row, weight, change)| send(run, row, *weight, last.replace(change) != Some(change)))
    }

    fn save(&self, _: &mut Writer) {}

    fn restore(&mut self, _: &mut Reader<'_>, _: &mut Reservation) -> Result<()> {
        Ok(())
    }
}

impl Inputs for Within<'_> {
    fn is_first(&self) -> bool {
        self.0.is_first()
    }

    fn for_each_change(&self, input: ObjectId, visit: Visit<'_>) -> Result<()> {
        self.0.for_each_change(input, visit)
    }

    fn dependence(&self) -> Option<&Dependence> {
        Some(self.1)
    }
}
