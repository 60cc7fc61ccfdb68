//! The leaves of a plan: tables and `VALUES`.
//!
//! Storage gives a table as parts, each a group as the statement's snapshot sees it, own writes included. A part whose
//! bounds rule out the filter is skipped. The others are shared out in runs, one for each thread.

use std::cmp::Ordering;
use std::sync::Arc;

use futures::{StreamExt, stream};
use weir_plan::{Column, ColumnId, Comparison, Expr, Scan};
use weir_storage::{Bounds, Part, Slice};
use weir_types::{Result, Value};

use super::{Demand, FEWEST_SHARED_ROWS, Lowering, Relation};
use crate::batch::Batch;
use crate::kernel::{Origin, Predicates, Vector, array_of};
use crate::operator::{self, Node, Reader, Test};
use crate::pool::wait;
use crate::run::{BATCH_ROWS, Step};
use crate::shape::{Shape, Span};

impl Lowering<'_> {
    pub(super) fn scan(&self, scan: &Scan, demand: &Demand, step: Step) -> Result<Relation> {
        let table = self.inputs.table(scan.table.id)?;
        let mut parts = table.parts(self.inputs.snapshot);
        let wanted = demand.clone().reading(&scan.filter).columns;
        let mut columns: Vec<(usize, ColumnId)> = scan
            .columns
            .iter()
            .map(|(stored, column)| (*stored, column.id))
            .filter(|(_, id)| wanted.contains(id))
            .collect();
        // Those that only the filter reads come last, and may never be expanded.
        columns.sort_by_key(|(_, id)| !demand.columns.contains(id));
        let (stored, ids): (Vec<usize>, Vec<ColumnId>) = columns.into_iter().unzip();
        let is_bounded = |column: &usize| Shape::of(table.types()[*column]).is_stored_as_integer();
        self.prepare(&parts, stored.iter().copied().filter(is_bounded).collect())?;
        let mut shapes = Vec::new();
        for column in &stored {
            self.inputs.context.interrupt().check()?;
            let ty = table.types()[*column];
            // Bounds are found when first asked for, and those of text are dear.
            shapes.push(if is_bounded(column) {
                Shape::of_bounds(ty, &parts.iter().map(|part| part.bounds(*column)).collect::<Vec<_>>())
            } else {
                Shape { nullable: !scan.table.columns[*column].not_null, ..Shape::of(ty) }
            });
        }
        let mut tests = self.tests(scan, demand, &ids, &shapes)?;
        // No row must be spared an error that it would raise, so the first condition that can fail stays in its place.
        let later = tests.split_off(tests.iter().take_while(|test| !test.term.fallible).count());
        let all = parts.iter().map(Part::rows).sum::<usize>();
        for Test { term, .. } in &tests {
            parts.retain(|part| may_hold(term, &shapes, |position| part.bounds(stored[position])));
        }
        let outputs = ids.iter().filter(|id| !later.is_empty() || demand.columns.contains(id)).count();
        let mark = (!tests.is_empty()).then(|| Vector::column(outputs, Shape::boolean(false)));
        let rows = parts.iter().map(Part::rows).sum::<usize>();
        if rows < all {
            step.count("Rows Skipped", all - rows);
        }
        if tests.iter().any(|test| test.sieve.is_some()) {
            step.count("Sieves", tests.iter().filter(|test| test.sieve.is_some()).count());
        }
        // Strings are dear to expand, so they are read for as few rows as can be.
        tests.sort_by_key(|test| test.reads.iter().any(|position| !shapes[*position].is_stored_as_integer()));
        let reader = Reader { stored, shapes, tests, outputs, step };
        let shapes = reader.output_shapes();
        let node = reader.over(share(parts, rows, self.run.pool.threads()));
        let mut relation = Relation::new(node, shapes, rows as i64).named(&ids[..outputs]);
        mark.into_iter().chain(later.into_iter().map(|test| test.term)).for_each(|term| relation.pending.push(term));
        Ok(relation)
    }

    /// The bounds of the data take in the rows that are not merged yet. If those are many, all threads go through them.
    fn prepare(&self, parts: &[Part], columns: Arc<[usize]>) -> Result<()> {
        let work = |part: &Part| columns.iter().map(|column| part.unprepared(*column)).sum::<usize>();
        let parts = Arc::new(Vec::from_iter(parts.iter().filter(|part| work(part) > 0).cloned()));
        if parts.iter().map(work).sum::<usize>() < BATCH_ROWS {
            return Ok(());
        }
        let threads = self.run.pool.threads();
        let share = |first: usize| {
            let (parts, columns, run) = (parts.clone(), columns.clone(), self.run.clone());
            let prepare = move |part: &Part| run.check().map(|()| columns.iter().for_each(|it| part.prepare(*it)));
            async move { parts.iter().skip(first).step_by(threads).try_for_each(prepare) }
        };
        wait(self.run.pool.run_all((0..threads).map(share)), self.inputs.context.interrupt())?.map(drop)
    }

    /// The scan's conditions and then its sieves, over the columns `ids`.
    fn tests(&self, scan: &Scan, demand: &Demand, ids: &[ColumnId], shapes: &[Shape]) -> Result<Vec<Test>> {
        let column = |position: usize| Vector::column(position, shapes[position]);
        let (mut terms, mut reads) = (Predicates::default(), Vec::new());
        for expr in &scan.filter {
            let mut compiler = self.compiler_in(ids.iter().copied().zip((0..ids.len()).map(column)).collect());
            terms.push(compiler.vector(expr)?);
            // A term that has merged with the one before reads the same column.
            reads.resize(terms.terms().len(), compiler.read());
        }
        let mut sieves = Vec::from_iter(&demand.sieves);
        sieves.sort_by(|(_, a), (_, b)| a.share.total_cmp(&b.share));
        let sieves = sieves.into_iter().filter_map(|(id, sieve)| {
            let position = ids.iter().position(|own| own == id)?;
            let shape = Some(shapes[position]).filter(|shape| shape.is_stored_as_integer() && !shape.is_wide())?;
            let term = sieve.clone().test(Vector::column(position, shape));
            Some(Test { term, reads: vec![position], sieve: Some(sieve.clone()) })
        });
        let own = terms.terms().iter().cloned().zip(reads).map(|(term, reads)| Test { term, reads, sieve: None });
        Ok(own.chain(sieves).collect())
    }

    pub(super) fn values(&self, columns: &[Column], rows: &[Vec<Expr>]) -> Result<Relation> {
        let (mut shapes, mut arrays) = (Vec::new(), Vec::new());
        for (position, column) in columns.iter().enumerate() {
            let values = rows.iter().map(|row| self.value(&row[position])).collect::<Result<Vec<Value>>>()?;
            let present = values.iter().filter(|value| !value.is_null());
            let each: Vec<Shape> = present.map(|value| Shape::of_value(value, column.ty)).collect();
            let shape = Shape { nullable: each.len() < values.len(), ..Shape::union(&each, column.ty) };
            arrays.push(array_of(&values, shape));
            shapes.push(shape);
        }
        let batch = Batch { columns: arrays, rows: rows.len() };
        let start = move |_: &[Node], _| stream::iter(batch.clone().split().map(Ok)).boxed();
        let ids: Vec<ColumnId> = columns.iter().map(|column| column.id).collect();
        Ok(Relation::new(operator::node("Values", &shapes, 1, Vec::new(), start), shapes, rows.len() as i64)
            .named(&ids))
    }
}

/// Cuts the parts into runs of about as many rows. There is always at least one.
fn share(parts: Vec<Part>, rows: usize, threads: usize) -> Vec<Vec<(Part, Vec<Slice>)>> {
    let runs = threads.min(rows / FEWEST_SHARED_ROWS).max(1);
    let (mut shares, mut before) = (Vec::from_iter((0..runs).map(|_| Vec::<(Part, Vec<Slice>)>::new())), 0);
    for part in parts {
        let mut last = None;
        for slice in part.slices(BATCH_ROWS) {
            let run = ((before + slice.rows() / 2) * runs / rows).min(runs - 1);
            before += slice.rows();
            match shares[run].last_mut().filter(|_| last == Some(run)) {
                Some((_, slices)) => slices.push(slice),
                None => shares[run].push((part.clone(), vec![slice])),
            }
            last = Some(run);
        }
    }
    if rows > 0 {
        shares.retain(|share| !share.is_empty());
    }
    shares
}

/// Whether `term` may be true of a row of a part, whose column at each position has these `bounds`.
fn may_hold(term: &Vector, shapes: &[Shape], bounds: impl Fn(usize) -> Bounds) -> bool {
    let overlaps = |position: usize, span: Span| shapes[position].may_reach(&bounds(position), span);
    match &term.origin {
        Origin::Constant(value) => value.as_bool() == Some(true),
        Origin::Within(vector, span) => vector.as_column().is_none_or(|position| overlaps(position, *span)),
        Origin::Among(position, span) => overlaps(*position, *span),
        Origin::Compared(position, op, value) => {
            let Bounds { min: Some(min), max: Some(max), .. } = bounds(*position) else { return false };
            may_compare(*op, min.cmp(value), max.cmp(value))
        }
        _ => true,
    }
}

/// Whether `op` may hold of a value between two that compare so.
fn may_compare(op: Comparison, least: Ordering, greatest: Ordering) -> bool {
    op.holds(least) || op.holds(greatest) || (least.is_lt() && greatest.is_gt())
}
