//! Joins. The inner join keeps the rows of both sides by their key, with only the columns that are needed above it.
//!
//! A row that comes or goes on one side meets the other side's rows of its key, and is then added to its own side. The
//! weight of a pair is the product of its rows' weights. The sides step one after the other, so when both change, as in
//! a self join, each new pair is still formed exactly once: by whichever of its rows comes second.
//!
//! So a row of the second side has met all its partners of this step, and is not kept if no later one can reach it.

use weir_plan::{ColumnSet, Expr, JoinKind, Plan};
use weir_types::{Reservation, Result, Value};

use super::expiry::{Expiry, bound, expire, expire_journal};
use super::lateral::lateral;
use super::matching::Matching;
use super::{Emit, Operator, filter};
use crate::circuit::{Compiler, Floors, Flow, Formula, Inputs, Node, Run, needs_state, with_columns};
use crate::rows::{Bag, Journal, RowMap, Weight, product};
use crate::stored::{Reader, Writer};

struct Join {
    /// In the order in which they step.
    sides: [Side; 2],
    predicates: Vec<Formula>,
    /// For each key, the rows of each side. With no equality to join on, all rows have the empty key.
    rows: RowMap<[Bag; 2]>,
    /// In place of its bags, for a side of events that keep their times.
    journals: [Option<Journal>; 2],
}

pub struct Side {
    pub input: Box<dyn Operator>,
    pub flow: Flow,
    pub floors: Floors,
    pub keys: Vec<Formula>,
    pub key_exprs: Vec<Expr>,
    pub kept: ColumnSet,
    pub slots: Vec<usize>,
    /// Those that are null where it has no row: all but a domain's.
    pub padded: Vec<usize>,
    pub expiry: Option<Expiry>,
}

pub fn join(compiler: &mut Compiler, join: &weir_plan::Join, needed: ColumnSet) -> Result<Node> {
    let (nested, plain): (Vec<_>, Vec<_>) = join.predicates.iter().cloned().partition(needs_state);
    if join.lateral || (!nested.is_empty() && join.kind != JoinKind::Inner) {
        return lateral(compiler, join, needed);
    }
    let kept = with_columns(needed, &join.predicates);
    let (mut left_keys, mut right_keys): (Vec<_>, Vec<_>) = join.keys.iter().cloned().unzip();
    // A side that does not depend on the domain goes without it, unless its rows can show on their own.
    let domain = compiler.domain().cloned();
    let reads_domain = |plan: &Plan, keys: &[Expr]| {
        let own = plan.output_ids();
        !plan.free_columns().is_empty() || !with_columns(ColumnSet::new(), keys).is_subset(&own)
    };
    let on_right = domain.clone().filter(|_| join.kind == JoinKind::Full || reads_domain(&join.right, &right_keys));
    let is_on_left = || join.kind != JoinKind::Inner || on_right.is_none() || reads_domain(&join.left, &left_keys);
    let on_left = domain.filter(|_| is_on_left());
    if let Some(domain) = on_left.as_ref().and(on_right.as_ref()) {
        left_keys.push(domain.number.into());
        right_keys.push(domain.number.into());
    }
    let right = compiler.within(on_right, |compiler| side(compiler, &join.right, &right_keys, &kept))?;
    let left = compiler.within(on_left, |compiler| side(compiler, &join.left, &left_keys, &kept))?;
    let joined = join_sides(compiler, join.kind, left, right, &plain)?;
    filter(compiler, joined, &nested)
}

pub fn join_sides(
    compiler: &mut Compiler,
    kind: JoinKind,
    mut left: Side,
    mut right: Side,
    predicates: &[Expr],
) -> Result<Node> {
    let (paired, columns) = (left.flow.merged(right.flow), &left.kept | &right.kept);
    // Events go last, so that none is rejected over a row that the same step takes away.
    let is_left_first = right.flow.events && (!left.flow.events || left.flow.retracts);
    let (name, flow) = match kind {
        JoinKind::Inner => ("join", paired),
        JoinKind::Left => ("left join", Flow { retracts: true, ..paired }),
        JoinKind::Full => ("full join", Flow { retracts: true, ..paired }),
        JoinKind::Semi => ("semi join", Flow { events: left.flow.events, ..paired }),
        JoinKind::Anti => ("anti join", Flow { retracts: true, ..left.flow }),
    };
    compiler.lay_out(&format!("{name} {} first", if is_left_first { "left" } else { "right" }), &[]);
    let floors = bound(compiler, kind, [&mut left, &mut right], predicates)?;
    let predicates = compiler.formulas(predicates, paired)?;
    let node = if kind == JoinKind::Inner {
        let sides = if is_left_first { [left, right] } else { [right, left] };
        let journals = sides.each_ref().map(Side::journal);
        Node::new(Join { sides, predicates, rows: RowMap::default(), journals }, flow)
    } else {
        Node::new(Matching::new(kind, [left, right], is_left_first, predicates), flow)
    };
    Ok(Node { columns, floors, ..node })
}

fn side(compiler: &mut Compiler, plan: &Plan, keys: &[Expr], kept: &ColumnSet) -> Result<Side> {
    let own = &plan.output_ids() & kept;
    let input = compiler.plan(plan, with_columns(own, keys))?;
    let (mut side, shared) = (Side::new(compiler, input, keys, kept)?, compiler.domain_slots());
    side.padded.retain(|slot| !shared.contains(slot));
    Ok(side)
}

impl Side {
    pub fn new(compiler: &mut Compiler, mut input: Node, keys: &[Expr], kept: &ColumnSet) -> Result<Side> {
        let (mut kept, formulas) = (&input.columns & kept, compiler.formulas_over(&mut input, keys)?);
        // One floor is enough to tell when a pair is final.
        let timed =
            keys.iter().filter_map(Expr::as_column).map(|key| key.id).filter(|id| input.floors.contains_key(id));
        let timed = Vec::from_iter(timed);
        kept.extend(timed.first().filter(|_| !timed.iter().any(|id| kept.contains(id))));
        compiler.lay_out("keys", &keys.iter().map(|key| compiler.describe(key)).collect::<Vec<_>>());
        let slots = compiler.keep("rows", kept.clone());
        let Node { operator: input, flow, floors, .. } = input;
        let (key_exprs, padded) = (keys.to_vec(), slots.clone());
        Ok(Side { input, flow, floors, keys: formulas, key_exprs, kept, padded, slots, expiry: None })
    }

    fn journal(&self) -> Option<Journal> {
        let is_timed = self.kept.iter().any(|id| self.floors.get(id).is_some_and(|floor| !floor.is_firm));
        (is_timed && !self.flow.retracts).then(|| Journal::new(self.keys.len(), self.slots.len()))
    }
}

impl Operator for Join {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        let (mut key, mut row) = (Vec::new(), Vec::new());
        for own in [0, 1] {
            let [first, second] = &mut self.sides;
            let (side, other) = if own == 0 { (first, second) } else { (second, first) };
            let [first, second] = &mut self.journals;
            let (journal, others) = if own == 0 { (first, &*second) } else { (second, &*first) };
            let floor = side.expiry.as_ref().filter(|_| own == 1 && !side.flow.retracts).map(|it| it.floor(run));
            side.input.step(run, inputs, &mut |run, weight| {
                if !Formula::row(&side.keys, run, weight, &mut key)? || key.iter().any(Value::is_null) {
                    return Ok(());
                }
                let expiry = side.expiry.as_ref().filter(|_| floor.is_some() || journal.is_some());
                let time = expiry.and_then(|expiry| expiry.time(&key, run)).unwrap_or(i64::MAX);
                let mut place = None;
                match journal {
                    _ if floor.is_some_and(|floor| time < floor) => {}
                    Some(journal) => {
                        let row = side.slots.iter().map(|slot| &run.slots[*slot]);
                        journal.add(&key, row, (time, weight), &mut run.memory)?;
                    }
                    None => {
                        let at = *place.insert(self.rows.place(&key, &mut run.memory, Default::default)?);
                        let (known, bags) = self.rows.entry(at);
                        let held = bags[own].rows().len();
                        run.load(&side.slots, &mut row);
                        bags[own].add(&row, weight, &mut run.memory)?;
                        if let Some((expiry, (new, _))) = side.expiry.as_mut().zip(bags[own].rows().get(held)) {
                            expiry.note(known, new, run)?;
                        }
                    }
                }
                let mut meet = |partner: &[Value], times: Weight| {
                    run.tick()?;
                    run.store(&other.slots, partner);
                    let weight = product(weight, times)?;
                    if Formula::all_hold(&self.predicates, run, weight)? { emit(run, weight) } else { Ok(()) }
                };
                if let Some(others) = others {
                    others.find(&key).try_for_each(|(partner, times)| meet(partner, times))?;
                } else if let Some(at) = place.or_else(|| self.rows.find(&key)) {
                    let partners = self.rows.entries()[at].1[1 - own].rows();
                    partners.iter().try_for_each(|(partner, times)| meet(partner, *times))?;
                }
                if let Some(at) = place.filter(|at| weight < 0 && self.rows.entries()[*at].1.iter().all(Bag::is_empty))
                {
                    self.rows.remove(at, &mut run.memory);
                }
                Ok(())
            })?;
        }
        for (side, journal) in self.sides.iter().zip(&mut self.journals) {
            journal.iter_mut().for_each(|journal| expire_journal(side, journal, run));
        }
        expire(&mut self.sides, &mut self.rows, run)
    }

    /// A journal's row is written as a key of its own, so the form does not depend on how a side keeps its rows.
    fn save(&self, out: &mut Writer) {
        self.sides.iter().for_each(|side| side.input.save(out));
        out.count(self.rows.len() + self.journals.iter().flatten().flat_map(Journal::rows).count());
        for (key, bags) in self.rows.entries() {
            out.row(key);
            bags.iter().for_each(|bag| bag.save(out));
        }
        for (own, journal) in self.journals.iter().enumerate() {
            for (key, row, weight) in journal.iter().flat_map(Journal::rows) {
                out.row(key);
                for side in [0, 1] {
                    out.count(usize::from(side == own));
                    if side == own {
                        out.weighted(row, weight);
                    }
                }
            }
        }
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.sides.iter_mut().try_for_each(|side| side.input.restore(input, memory))?;
        for _ in 0..input.count()? {
            let key = input.row()?;
            for (own, journal) in self.journals.iter_mut().enumerate() {
                for _ in 0..input.count()? {
                    let (row, weight) = (input.row()?, input.weight()?);
                    if let Some(journal) = journal {
                        journal.add(&key, row.iter(), (i64::MAX, weight), memory)?;
                    } else {
                        let place = self.rows.place(&key, memory, Default::default)?;
                        self.rows.entry(place).1[own].add(&row, weight, memory)?;
                    }
                }
            }
        }
        Ok(())
    }
}
