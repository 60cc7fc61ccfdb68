//! The operators and functions that expressions are made of, read from `operations.txt`.

use std::sync::LazyLock;

use super::types::Ty;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Scalar,
    /// May also run over a window.
    Aggregate,
    /// An aggregate with `DISTINCT` or an order, which may not.
    Grouped,
    /// A window function that gives all peers one result.
    Ranking,
    /// One that needs a total order.
    Positional,
    /// Returns a set.
    Set,
}

pub struct Operation {
    kind: Kind,
    /// `None` for whatever `$T` is.
    pub result: Option<Ty>,
    pub template: &'static str,
    pub may_fail: Vec<&'static str>,
}

static OPERATIONS: LazyLock<Vec<Operation>> = LazyLock::new(|| {
    let (mut kind, mut operations) = (Kind::Scalar, Vec::new());
    for line in include_str!("operations.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let Some((result, templates)) = line.split_once(": ") else {
            kind = match line {
                "[scalar]" => Kind::Scalar,
                "[aggregate]" => Kind::Aggregate,
                "[grouped]" => Kind::Grouped,
                "[ranking]" => Kind::Ranking,
                "[positional]" => Kind::Positional,
                "[set]" => Kind::Set,
                _ => panic!("operations.txt has no section {line}"),
            };
            continue;
        };
        let mut words = result.split(' ');
        let result = words.next().filter(|name| *name != "T").map(|name| Ty::named(name).expect("a known type"));
        let may_fail: Vec<&str> = words.collect();
        let operation = |template| Operation { kind, result, template, may_fail: may_fail.clone() };
        operations.extend(templates.split(" ; ").map(operation));
    }
    operations
});

/// Those that can give a `ty`.
pub fn giving(kind: Kind, ty: Ty) -> Vec<&'static Operation> {
    OPERATIONS.iter().filter(|it| it.kind == kind && it.result.is_none_or(|result| result == ty)).collect()
}
