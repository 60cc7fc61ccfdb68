//! The body of a PL/pgSQL function. Variables are already numbered, and each piece of SQL is listed once, so that whoever
//! runs it can keep values and plans in arrays.

use weir_types::SqlState;

use super::{Ident, ObjectName, Step, TypeName};

/// A place in [`Body::variables`].
pub type Slot = usize;
/// A place in [`Body::fragments`].
pub type Sql = usize;
/// The place in [`Body::names`] of the label of a block or loop, which has one even if none is written.
pub type Label = usize;

/// What the parser must know of a function besides its text.
pub struct Heading<'a> {
    pub name: &'a str,
    /// They take the first slots. One with no name is empty.
    pub parameters: &'a [&'a str],
    /// The variables that the caller fills, such as `found`. They take the next slots.
    pub given: &'a [&'a str],
    pub returns: Returns,
    pub has_outputs: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    Value,
    Set,
    Void,
    Procedure,
}

#[derive(Debug)]
pub struct Body {
    pub block: Block,
    pub variables: Vec<Variable>,
    pub names: Names,
    pub fragments: Vec<Fragment>,
    /// `#variable_conflict` and `#print_strict_params`, if they are written.
    pub conflict: Option<Conflict>,
    pub prints_strict_params: Option<bool>,
    /// The declarations that hide another variable.
    pub shadowing: Vec<super::Ident>,
    /// How deeply its statements nest.
    pub depth: usize,
}

/// What a name means that is both a variable's and a column's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conflict {
    Error,
    UseVariable,
    UseColumn,
}

/// Every name and label, each linked to the one that was in reach before it. A *scope* is the place of the last.
#[derive(Debug, Default)]
pub struct Names(pub(crate) Vec<Name>);

#[derive(Debug)]
pub(crate) struct Name {
    pub previous: Option<usize>,
    pub name: String,
    /// `None` for a label.
    pub slot: Option<Slot>,
}

#[derive(Debug)]
pub struct Variable {
    pub name: String,
    pub ty: VariableType,
    pub is_constant: bool,
    pub not_null: bool,
    pub default: Option<Sql>,
    pub cursor: Option<BoundCursor>,
    pub line: u32,
    pub position: usize,
}

#[derive(Debug)]
pub enum VariableType {
    /// By the heading.
    Given,
    /// That of the value that it was last given.
    Any,
    Named(TypeName),
    /// `variable%TYPE`
    Like(Slot),
    /// `table.column%TYPE`
    Column(ObjectName, Ident),
    /// `table%ROWTYPE`
    Row(ObjectName),
}

#[derive(Debug)]
pub struct BoundCursor {
    pub parameters: Vec<Slot>,
    pub scroll: Option<bool>,
    pub query: Sql,
}

#[derive(Debug)]
pub struct Fragment {
    /// As messages show it.
    pub text: String,
    pub role: Role,
    /// An expression is a `SELECT` of it.
    pub statement: super::Statement,
    /// What the positions in the tree exceed those in the text by.
    pub shift: usize,
    pub scope: usize,
}

#[derive(Debug, PartialEq)]
pub enum Role {
    Statement,
    Expression,
    /// The new value of a variable, or of the part of it at the end of these steps.
    Assignment(Slot, Vec<Step>),
}

#[derive(Debug)]
pub struct Block {
    pub label: Label,
    pub line: u32,
    pub declared: Vec<Slot>,
    pub statements: Vec<Statement>,
    pub handlers: Vec<Handler>,
    /// With handlers, the slot of `sqlstate`, which that of `sqlerrm` follows.
    pub caught: Slot,
}

#[derive(Debug)]
pub struct Handler {
    /// `None` is `OTHERS`.
    pub conditions: Vec<Option<SqlState>>,
    pub statements: Vec<Statement>,
}

#[derive(Debug)]
pub struct Statement {
    pub line: u32,
    /// As an error's context calls it.
    pub name: &'static str,
    pub kind: Kind,
}

#[derive(Debug)]
pub enum Kind {
    Block(Box<Block>),
    Assign(Sql),
    If {
        branches: Vec<(Sql, Vec<Statement>)>,
        otherwise: Vec<Statement>,
    },
    /// The conditions read the subject from its slot.
    Case {
        subject: Option<(Slot, Sql)>,
        branches: Vec<(Sql, Vec<Statement>)>,
        otherwise: Option<Vec<Statement>>,
    },
    Loop(Box<Loop>),
    /// `EXIT`, or else `CONTINUE`.
    Leave {
        exits: bool,
        label: Label,
        condition: Option<Sql>,
    },
    Return(Option<Sql>),
    ReturnNext(Option<Sql>),
    ReturnQuery(Source),
    Raise(Box<Raise>),
    Assert {
        condition: Sql,
        message: Option<Sql>,
    },
    /// A statement of SQL, or `EXECUTE`.
    Run {
        source: Source,
        into: Option<Into>,
    },
    Perform(Sql),
    /// `CALL` or `DO`.
    Call(Sql),
    Diagnostics(Vec<(Target, Diagnostic)>),
    Open {
        cursor: Slot,
        arguments: Vec<(Slot, Sql)>,
        scroll: Option<bool>,
        source: Source,
    },
    /// `MOVE` has no targets.
    Fetch {
        cursor: Slot,
        motion: Motion,
        targets: Vec<Target>,
    },
    Close(Slot),
    /// `COMMIT`, or else `ROLLBACK`.
    End {
        commits: bool,
        chain: bool,
    },
}

#[derive(Debug)]
pub enum Source {
    Written(Sql),
    Dynamic { text: Sql, arguments: Vec<Sql> },
}

#[derive(Debug)]
pub struct Into {
    pub strict: bool,
    pub targets: Vec<Target>,
}

#[derive(Debug)]
pub struct Target {
    pub slot: Slot,
    pub field: Option<String>,
}

#[derive(Debug)]
pub struct Loop {
    pub label: Label,
    pub over: Over,
    pub statements: Vec<Statement>,
    /// Whether it holds a statement that could end the transaction.
    pub may_commit: bool,
}

#[derive(Debug)]
pub enum Over {
    Forever,
    While(Sql),
    Integers { slot: Slot, from: Sql, to: Sql, step: Option<Sql>, reverse: bool },
    Rows { targets: Vec<Target>, source: Source },
    Cursor { record: Slot, cursor: Slot, arguments: Vec<(Slot, Sql)> },
    Elements { targets: Vec<Target>, slice: usize, array: Sql },
}

#[derive(Debug)]
pub enum Motion {
    Fixed(super::Motion),
    Forward(Sql),
    Backward(Sql),
    Absolute(Sql),
    Relative(Sql),
}

/// With no part at all, it raises the error that is being handled.
#[derive(Debug, Default)]
pub struct Raise {
    /// `None` is `EXCEPTION`.
    pub level: Option<Level>,
    /// With the name or code that is written.
    pub condition: Option<(SqlState, String)>,
    /// The texts around the arguments.
    pub format: Vec<String>,
    pub arguments: Vec<Sql>,
    pub options: Vec<(Diagnostic, Sql)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Debug,
    Log,
    Info,
    Notice,
    Warning,
}

/// What `GET DIAGNOSTICS` reads. Most are parts of an error, which `RAISE` can set too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Diagnostic {
    RowCount,
    CallStack,
    Code,
    Message,
    Detail,
    Hint,
    Context,
    Column,
    Constraint,
    DataType,
    Table,
    Schema,
}

impl Names {
    /// The variable that a dotted name starts with, and the number of parts that name it: two if the first is a label.
    /// Only a variable that `has_fields` is followed by a further part.
    pub fn find(&self, scope: usize, parts: &[String], has_fields: impl Fn(Slot) -> bool) -> Option<(Slot, usize)> {
        let mut labelled = None;
        for Name { name, slot, .. } in self.reach(scope) {
            let fits = |slot: Slot, used: usize| {
                parts.get(used - 1) == Some(name) && (parts.len() == used || has_fields(slot))
            };
            match *slot {
                Some(slot) if fits(slot, 1) => return Some((slot, 1)),
                Some(slot) if fits(slot, 2) => labelled = labelled.or(Some((slot, 2))),
                Some(_) => {}
                None if labelled.is_some() && *name == parts[0] => return labelled,
                None => labelled = None,
            }
        }
        None
    }

    /// The innermost first.
    pub(crate) fn reach(&self, scope: usize) -> impl Iterator<Item = &Name> {
        std::iter::successors(self.0.get(scope), |name| self.0.get(name.previous?))
    }
}
