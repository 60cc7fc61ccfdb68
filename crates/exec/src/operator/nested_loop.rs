//! Joins that run their inner side anew for each outer row: lateral joins, and lookups through an index.

use std::sync::Arc;

use weir_plan::{Comparison, Join, JoinKind};
use weir_types::Result;

use super::{Node, Operator, distinct};
use crate::access::Path;
use crate::compiler::{Compiler, Demand};
use crate::expr::Predicate;
use crate::frame::Frame;

struct Code {
    kind: JoinKind,
    conditions: Vec<Predicate>,
    /// What is null when a left join has no match.
    inner_slots: Vec<usize>,
    outer: Node,
    inner: Node,
}

struct NestedLoop {
    code: Arc<Code>,
    outer: Box<dyn Operator>,
    inner: Box<dyn Operator>,
    /// Whether the outer row at hand has had a match, and may have more.
    is_matching: bool,
}

/// The left side is the outer, unless the join is `swapped`.
pub(super) fn compile<'p>(
    compiler: &mut Compiler<'_>,
    join: &'p Join,
    path: Option<Path<'p>>,
    swapped: bool,
    share: f64,
) -> Result<Node> {
    compiler.outliner.name_join("Nested Loop", join.kind, swapped);
    let (outer, inner) = if swapped { (&join.right, &join.left) } else { (&join.left, &join.right) };
    let inner_slots = compiler.live(inner);
    let mut conditions = Vec::new();
    for (left, right) in &join.keys {
        conditions.push(Predicate::compare(Comparison::Equal, compiler.operand(left)?, compiler.operand(right)?));
    }
    conditions.extend(compiler.predicates(&join.predicates)?);
    // With each distinct right key looked up once, an inner join gives each left row at most once.
    let deduplicates = swapped && join.kind == JoinKind::Semi;
    let keys = deduplicates.then(|| compiler.operands(join.keys.iter().map(|(_, right)| right))).transpose()?;
    // The inner side reads the outer's columns, so it comes first.
    let inner = compiler.repeating(true, |compiler| compiler.plan(inner, Demand { path, ..Demand::ALL }))?;
    let outer = compiler.plan(outer, Demand::share(share))?;
    compiler.outliner.reverse_inputs();
    let (kind, outer) = match keys {
        Some(keys) => (JoinKind::Inner, distinct::on_operands(keys, outer)),
        None => (join.kind, outer),
    };
    Ok(Node::new(Code { kind, conditions, inner_slots, outer, inner }, |code, budget| NestedLoop {
        outer: code.outer.instantiate(budget),
        inner: code.inner.instantiate(budget),
        is_matching: false,
        code,
    }))
}

impl Operator for NestedLoop {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        self.is_matching = false;
        self.outer.open(frame)
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        if self.is_matching && self.next_match(frame)? {
            return Ok(true);
        }
        self.is_matching = false;
        while self.outer.next(frame)? {
            self.inner.open(frame)?;
            match (self.next_match(frame)?, self.code.kind) {
                (true, JoinKind::Anti) | (false, JoinKind::Inner | JoinKind::Semi) => continue,
                (true, JoinKind::Semi) | (false, JoinKind::Anti) => {}
                (true, _) => self.is_matching = true,
                (false, _) => frame.set_null(&self.code.inner_slots),
            }
            return Ok(true);
        }
        Ok(false)
    }

    fn release(&mut self) -> bool {
        self.outer.release() && self.inner.release()
    }
}

impl NestedLoop {
    fn next_match(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        while self.inner.next(frame)? {
            if Predicate::all_hold(&self.code.conditions, frame)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
