//! Outer, semi and anti joins, for which it matters whether a row has any partner.
//!
//! They work as the inner join does, and each distinct row also counts the distinct rows that it matches. When that
//! leaves zero or comes back to it, what the row gives on its own is emitted or taken back.

use weir_plan::JoinKind;
use weir_types::{Reservation, Result, Value};

use super::expiry::expire;
use super::join::Side;
use super::{Emit, Operator};
use crate::circuit::{Formula, Inputs, Run};
use crate::rows::{RowMap, Weight, product, sum};
use crate::stored::{Reader, Writer};

const LEFT: usize = 0;

pub struct Matching {
    kind: JoinKind,
    /// The left and the right.
    sides: [Side; 2],
    /// In which they step.
    order: [usize; 2],
    predicates: Vec<Formula>,
    rows: RowMap<[RowMap<Counts, true>; 2]>,
}

#[derive(Default)]
struct Counts {
    copies: Weight,
    matches: i64,
}

impl Matching {
    pub fn new(kind: JoinKind, sides: [Side; 2], is_left_first: bool, predicates: Vec<Formula>) -> Matching {
        Matching {
            kind,
            sides,
            order: if is_left_first { [0, 1] } else { [1, 0] },
            predicates,
            rows: RowMap::default(),
        }
    }
}

/// Whether a row of this side shows on its own, if it has a partner or if it has none.
fn shows_alone(kind: JoinKind, side: usize, is_matched: bool) -> bool {
    match kind {
        JoinKind::Semi => side == LEFT && is_matched,
        _ => (side == LEFT || kind == JoinKind::Full) && !is_matched,
    }
}

impl Operator for Matching {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        let (kind, mut key, mut row) = (self.kind, Vec::new(), Vec::new());
        let shows_pairs = matches!(kind, JoinKind::Left | JoinKind::Full);
        for own in self.order {
            let [left, right] = &mut self.sides;
            let (side, other) = if own == LEFT { (left, right) } else { (right, left) };
            side.input.step(run, inputs, &mut |run, weight| {
                if !Formula::row(&side.keys, run, weight, &mut key)? {
                    return Ok(());
                }
                let mut is_matched = false;
                if !key.iter().any(Value::is_null) {
                    let place = self.rows.place(&key, &mut run.memory, Default::default)?;
                    let (known, [left, right]) = self.rows.entry(place);
                    let (rows, partners) = if own == LEFT { (left, right) } else { (right, left) };
                    run.load(&side.slots, &mut row);
                    let at = rows.place(&row, &mut run.memory, Counts::default)?;
                    let (held, counts) = rows.entry(at);
                    let before = counts.copies;
                    side.expiry.iter_mut().filter(|_| before == 0).try_for_each(|it| it.note(known, held, run))?;
                    counts.copies = sum(before, weight)?;
                    // 1 if the row is new, and -1 if its last copy goes.
                    let presence = i64::from(counts.copies > 0) - i64::from(before > 0);
                    for partner in (0..partners.len()).take_while(|_| shows_pairs || presence != 0) {
                        run.tick()?;
                        let (values, theirs) = partners.entry(partner);
                        run.store(&other.slots, values);
                        let pairs = if shows_pairs { product(weight, theirs.copies)? } else { presence };
                        if !Formula::all_hold(&self.predicates, run, pairs)? {
                            continue;
                        }
                        counts.matches += presence.max(0);
                        let was_shown = shows_alone(kind, 1 - own, theirs.matches > 0);
                        theirs.matches += presence;
                        let alone = i64::from(shows_alone(kind, 1 - own, theirs.matches > 0)) - i64::from(was_shown);
                        // What goes is emitted first, so that the two read as an update.
                        for is_pair in [alone >= 0, alone < 0] {
                            if is_pair && shows_pairs {
                                emit(run, pairs)?;
                            } else if !is_pair && alone != 0 {
                                run.set_null(&side.padded);
                                emit(run, alone * theirs.copies)?;
                                run.store(&side.slots, &row);
                            }
                        }
                    }
                    is_matched = counts.matches > 0;
                    if counts.copies == 0 {
                        rows.remove(at, &mut run.memory);
                        if rows.is_empty() && partners.is_empty() {
                            self.rows.remove(place, &mut run.memory);
                        }
                    }
                }
                if shows_alone(kind, own, is_matched) {
                    run.set_null(&other.padded);
                    emit(run, weight)?;
                }
                Ok(())
            })?;
        }
        expire(&mut self.sides, &mut self.rows, run)
    }

    fn save(&self, out: &mut Writer) {
        self.sides.iter().for_each(|side| side.input.save(out));
        out.count(self.rows.len());
        for (key, sides) in self.rows.entries() {
            out.row(key);
            for rows in sides {
                out.count(rows.len());
                for (row, counts) in rows.entries() {
                    out.weighted(row, counts.copies);
                    out.weight(counts.matches);
                }
            }
        }
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.sides.iter_mut().try_for_each(|side| side.input.restore(input, memory))?;
        for _ in 0..input.count()? {
            let place = self.rows.place(&input.row()?, memory, Default::default)?;
            for rows in self.rows.entry(place).1 {
                for _ in 0..input.count()? {
                    let (row, copies, matches) = (input.row()?, input.weight()?, input.weight()?);
                    rows.place(&row, memory, || Counts { copies, matches })?;
                }
            }
        }
        Ok(())
    }
}
