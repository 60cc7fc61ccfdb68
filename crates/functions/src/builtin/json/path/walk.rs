//! Running a path, depth first: each item that a step finds goes through the remaining steps at once, and then to a
//! sink. So an item is only ever borrowed, from the document or from the frame that made it.
//!
//! In lax mode most steps take an array for its elements, a subscript takes anything else for an array of one, and a
//! step that does not fit its item finds nothing. In strict mode that is an error.

use std::cell::Cell;

use weir_types::json::path::{Expr, Head, LAST_LEVEL, Method, Operator, Step};
use weir_types::json::{Jsonb, Kind, Node, descend};
use weir_types::{Error, Numeric, Result, SqlState, Type, error};

use super::datetime::Moment;
use crate::Call;

pub struct Walk<'a> {
    pub root: Node<'a>,
    /// With none, every variable is null.
    variables: Option<Node<'a>>,
    pub strict: bool,
    /// Whether the connection's time zone may be used.
    pub zoned: bool,
    pub call: &'a Call<'a>,
    /// Numbers the objects that are no part of the document.
    pub objects: Cell<i64>,
    visited: Cell<u32>,
}

#[derive(Clone, Copy)]
pub enum Item<'a> {
    Json(Node<'a>),
    Time(&'a Moment),
}

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// `@`
    pub current: Item<'a>,
    last: i64,
    /// Whether a step that does not fit finds nothing: in lax mode, and after `.**`.
    lenient: bool,
}

/// Why a walk stops early.
pub enum Halt {
    /// The sink wants no more.
    Enough,
    /// The data does not suit the path. That makes a predicate unknown, and can be silenced.
    Misfit(Error),
    Fatal(Error),
}

pub type Flow = Result<(), Halt>;
pub type Sink<'s> = &'s mut dyn FnMut(Item) -> Flow;

impl From<Error> for Halt {
    fn from(error: Error) -> Halt {
        Halt::Fatal(error)
    }
}

pub fn misfit(code: SqlState, message: impl Into<String>) -> Halt {
    Halt::Misfit(Error::new(code, message))
}

pub fn pass_number(number: &Numeric, next: Sink) -> Flow {
    next(Item::Json(Jsonb::number(number).root()))
}

impl<'a> Item<'a> {
    /// The node, if it is of this kind.
    pub fn of(self, kind: Kind) -> Option<Node<'a>> {
        if let Item::Json(node) = self { Some(node).filter(|node| node.kind() == kind) } else { None }
    }

    pub fn as_number(self) -> Option<Numeric> {
        self.of(Kind::Number)?.as_number()
    }

    pub fn as_str(self) -> Option<&'a str> {
        self.of(Kind::String)?.as_str()
    }

    pub fn to_jsonb(self) -> Jsonb {
        match self {
            Item::Json(node) => node.to_jsonb(),
            Item::Time(moment) => Jsonb::string(&moment.text()),
        }
    }
}

impl Scope<'_> {
    /// What comes of a step that does not fit its item.
    pub fn unfit(self, code: SqlState, message: &str) -> Flow {
        if self.lenient { Ok(()) } else { Err(misfit(code, message)) }
    }
}

impl<'a> Walk<'a> {
    pub fn new(root: Node<'a>, variables: Option<Node<'a>>, strict: bool, zoned: bool, call: &'a Call<'a>) -> Walk<'a> {
        Walk { root, variables, strict, zoned, call, objects: Cell::new(0), visited: Cell::new(0) }
    }

    pub fn scope(&self) -> Scope<'a> {
        Scope { current: Item::Json(self.root), last: 0, lenient: !self.strict }
    }

    pub fn run(&self, expr: &Expr, scope: Scope, sink: Sink) -> Flow {
        let mut next = |item: Item| self.steps(&expr.steps, item, scope, sink);
        descend(|| match &expr.head {
            Head::Root => next(Item::Json(self.root)),
            Head::Current => next(scope.current),
            Head::Last => pass_number(&scope.last.into(), &mut next),
            Head::Variable(name) => next(Item::Json(self.variable(name)?)),
            Head::Literal(value) => next(Item::Json(value.root())),
            Head::Sign(symbol, operand) => self.signed(symbol, operand, scope, &mut next),
            Head::Binary(operator, operands) if !expr.head.is_predicate() => {
                pass_number(&self.arithmetic(*operator, operands, scope)?, &mut next)
            }
            predicate => next(Item::Json(self.test(predicate, scope)?.map_or(Node::NULL, Node::from_bool))),
        })
    }

    /// As [`Walk::run`], but in lax mode an array that is found stands for its elements.
    pub fn run_unwrapped(&self, expr: &Expr, scope: Scope, sink: Sink) -> Flow {
        self.run(expr, scope, &mut |item| match item.of(Kind::Array) {
            Some(array) if !self.strict => array.elements().try_for_each(|element| sink(Item::Json(element))),
            _ => sink(item),
        })
    }

    /// Whether the expression finds anything. In strict mode an error counts even after a find.
    pub fn finds(&self, expr: &Expr, scope: Scope) -> Result<bool, Halt> {
        let mut found = false;
        let mut note = |_: Item| {
            found = true;
            if self.strict { Ok(()) } else { Err(Halt::Enough) }
        };
        let outcome = match &expr.head {
            // With no use for the results, a sign passes over what is not a number.
            Head::Sign(_, operand) if expr.steps.is_empty() && !self.strict => {
                self.run_unwrapped(operand, scope, &mut |item| item.of(Kind::Number).map_or(Ok(()), |_| note(item)))
            }
            _ => self.run(expr, scope, &mut note),
        };
        match outcome {
            Ok(()) | Err(Halt::Enough) => Ok(found),
            Err(halt) => Err(halt),
        }
    }

    pub fn heed_interrupt(&self) -> Result<()> {
        self.visited.set(self.visited.get().wrapping_add(1));
        if self.visited.get().is_multiple_of(256) { self.call.context.interrupt().check() } else { Ok(()) }
    }

    fn steps(&self, steps: &[Step], item: Item, scope: Scope, sink: Sink) -> Flow {
        self.heed_interrupt()?;
        let Some((step, rest)) = steps.split_first() else { return sink(item) };
        let unwraps = match step {
            Step::AnyElement | Step::Elements(_) | Step::Descendants(..) => false,
            Step::Method(Method::Size | Method::Type) => false,
            _ => !self.strict,
        };
        let onward = Scope { lenient: scope.lenient || matches!(step, Step::Descendants(..)), ..scope };
        let mut next = |item: Item| self.steps(rest, item, onward, sink);
        descend(|| match item.of(Kind::Array) {
            Some(array) if unwraps => {
                array.elements().try_for_each(|element| self.step(step, Item::Json(element), scope, &mut next))
            }
            _ => self.step(step, item, scope, &mut next),
        })
    }

    fn step(&self, step: &Step, item: Item, scope: Scope, next: Sink) -> Flow {
        self.heed_interrupt()?;
        let (object, array) = (item.of(Kind::Object), item.of(Kind::Array));
        let only = |code, accessor: &str, kind: &str| match scope.lenient {
            true => Ok(()),
            false => Err(misfit(code, format!("jsonpath {accessor} accessor can only be applied to an {kind}"))),
        };
        match step {
            Step::Key(key) => match object.map(|object| object.member(key)) {
                Some(Some(member)) => next(Item::Json(member)),
                Some(None) if scope.lenient => Ok(()),
                Some(None) => Err(misfit(
                    SqlState::SQL_JSON_MEMBER_NOT_FOUND,
                    format!("JSON object does not contain key \"{key}\""),
                )),
                None => only(SqlState::SQL_JSON_MEMBER_NOT_FOUND, "member", "object"),
            },
            Step::AnyKey => match object {
                Some(object) => object.children().try_for_each(|value| next(Item::Json(value))),
                None => only(SqlState::SQL_JSON_OBJECT_NOT_FOUND, "wildcard member", "object"),
            },
            Step::AnyElement => match array {
                Some(array) => array.elements().try_for_each(|element| next(Item::Json(element))),
                None if self.strict => only(SqlState::SQL_JSON_ARRAY_NOT_FOUND, "wildcard array", "array"),
                None => next(item),
            },
            Step::Elements(_) if array.is_none() && self.strict => {
                only(SqlState::SQL_JSON_ARRAY_NOT_FOUND, "array", "array")
            }
            Step::Elements(subscripts) => self.elements(subscripts, item, scope, next),
            Step::Descendants(first, last) => descendants(item, 0, (*first, *last), next),
            Step::Filter(condition) => match self.test(&condition.head, Scope { current: item, ..scope })? {
                Some(true) => next(item),
                _ => Ok(()),
            },
            Step::Method(method) => self.method(*method, item, scope, next),
            Step::Datetime(template) => next(Item::Time(&Moment::read(item, template.as_deref())?)),
        }
    }

    fn elements(&self, subscripts: &[(Expr, Option<Expr>)], item: Item, scope: Scope, next: Sink) -> Flow {
        let array = item.of(Kind::Array);
        let scope = Scope { last: array.map_or(0, |array| array.count() as i64 - 1), ..scope };
        for (from, to) in subscripts {
            let from = self.subscript(from, scope)?;
            let to = to.as_ref().map_or(Ok(from), |to| self.subscript(to, scope))?;
            if from < 0 || from > to || to > scope.last {
                scope.unfit(SqlState::INVALID_SQL_JSON_SUBSCRIPT, "jsonpath array subscript is out of bounds")?;
            }
            for index in from.max(0)..=to.min(scope.last) {
                next(array.and_then(|array| array.element(index as usize)).map_or(item, Item::Json))?;
            }
        }
        Ok(())
    }

    fn subscript(&self, expr: &Expr, scope: Scope) -> Result<i64, Halt> {
        let wrong =
            |problem| misfit(SqlState::INVALID_SQL_JSON_SUBSCRIPT, format!("jsonpath array subscript is {problem}"));
        let number =
            only_number(|sink| self.run(expr, scope, sink))?.ok_or_else(|| wrong("not a single numeric value"))?;
        number.trunc(0)?.to_int(Type::Int4).map_err(|_| wrong("out of integer range"))
    }

    fn arithmetic(&self, operator: Operator, [left, right]: &[Expr; 2], scope: Scope) -> Result<Numeric, Halt> {
        let operand = |expr| only_number(|sink| self.run_unwrapped(expr, scope, sink));
        let wrong = |side| {
            let message =
                format!("{side} operand of jsonpath operator {} is not a single numeric value", operator.symbol());
            misfit(SqlState::SINGLETON_SQL_JSON_ITEM_REQUIRED, message)
        };
        let (left, right) = (operand(left)?, operand(right)?);
        let (left, right) = (left.ok_or_else(|| wrong("left"))?, right.ok_or_else(|| wrong("right"))?);
        let result = match operator {
            Operator::Add => left.add(&right),
            Operator::Subtract => left.sub(&right),
            Operator::Multiply => left.mul(&right),
            Operator::Divide => left.div(&right),
            _ => left.rem(&right),
        };
        result.map_err(Halt::Misfit)
    }

    /// Ends with an error at the first operand that is no number, after the results of those before it.
    fn signed(&self, symbol: &str, operand: &Expr, scope: Scope, next: Sink) -> Flow {
        for operand in self.operands(operand, true, scope)? {
            let number = operand.item().as_number().ok_or_else(|| {
                let message = format!("operand of unary jsonpath operator {symbol} is not a numeric value");
                misfit(SqlState::SQL_JSON_NUMBER_NOT_FOUND, message)
            })?;
            pass_number(&if symbol == "-" { number.neg() } else { number }, next)?;
        }
        Ok(())
    }

    fn variable(&self, name: &str) -> Result<Node<'a>> {
        let found = self.variables.map_or(Some(Node::NULL), |variables| variables.member(name));
        found.ok_or_else(|| error!(UNDEFINED_OBJECT, "could not find jsonpath variable \"{name}\""))
    }
}

/// `.**{last}` finds the scalars at every level.
fn descendants(item: Item, level: u32, (first, last): (u32, u32), next: Sink) -> Flow {
    let container = item.of(Kind::Array).or(item.of(Kind::Object));
    if level >= first || (first == LAST_LEVEL && last == LAST_LEVEL && level > 0 && container.is_none()) {
        next(item)?;
    }
    let mut children = container.into_iter().filter(|_| level < last).flat_map(Node::children);
    descend(|| children.try_for_each(|child| descendants(Item::Json(child), level + 1, (first, last), next)))
}

/// The number that a search finds, if it finds that and no more.
fn only_number(search: impl FnOnce(Sink) -> Flow) -> Result<Option<Numeric>, Halt> {
    let (mut count, mut number) = (0u64, None);
    search(&mut |item| {
        (count, number) = (count + 1, item.as_number());
        Ok(())
    })?;
    Ok(number.filter(|_| count == 1))
}
