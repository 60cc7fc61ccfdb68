//! Printed expressions: which need parentheses, and how constants and casts are spelled.

use std::rc::Rc;

use weir_functions::cast_is_noop;
use weir_parser::quote_identifier;
use weir_types::{Category, Reg, Result, Type, Value};

use super::text::{Text, text};
use super::{Printer, type_text};
use crate::Expr;
use crate::binder::Operand;
use crate::binder::coerce::common_type;

/// An expression that has been printed. Unlike a bound one, it may have a domain as its type.
#[derive(Clone)]
pub struct Term {
    pub text: Text,
    pub ty: Type,
    pub shape: Shape,
}

/// What those around an expression need to know of it.
#[derive(Clone)]
pub enum Shape {
    /// A string or null whose type is still open.
    Literal(Option<String>),
    /// With its text, less the type.
    Constant(Text),
    /// A source and a place in it.
    Column(usize, usize),
    WholeRow(usize),
    Row(Rc<[Term]>),
    Collated(Rc<Term>, Text),
    /// A subscript, or a field.
    Element,
    Field,
    /// A call, or a cast that computes something.
    Call,
    /// Anything else that brackets or keywords enclose.
    Enclosed,
    /// With its precedence, if it is one of the five of arithmetic.
    Operator(Option<u8>),
    /// `IS` in its forms, or anything with a subquery, which is `true` for a single value.
    Test(bool),
    Logic(Logic),
    /// In parentheses wherever it is an operand.
    Loose,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Logic {
    And,
    Or,
    Not,
}

/// What an expression is an operand of.
#[derive(Clone, Copy)]
pub enum Within {
    /// Its precedence as in [`Shape::Operator`], and whether this is its left side.
    Operator(Option<u8>, bool),
    Logic(Logic),
    Other,
}

impl Term {
    pub fn new(text: impl Into<Text>, ty: Type, shape: Shape) -> Term {
        Term { text: text.into(), ty, shape }
    }

    pub fn literal(value: Option<&str>) -> Term {
        let text = value.map_or("NULL::unknown".to_owned(), quoted);
        Term::new(text, Type::Unknown, Shape::Literal(value.map(str::to_owned)))
    }

    /// Stands for it where the binder is asked about types.
    pub(in crate::binder) fn operand(&self) -> Operand {
        Operand::new(Expr::null(self.ty), 0)
    }

    fn stands_bare(&self, within: Within) -> bool {
        match (&self.shape, within) {
            (Shape::Operator(Some(own)), Within::Operator(Some(outer), is_left)) => {
                *own > outer || (*own == outer && is_left)
            }
            (Shape::Operator(_) | Shape::Test(_), _) => matches!(within, Within::Logic(_)),
            (Shape::Logic(own), Within::Logic(outer)) => {
                outer == Logic::Or || (outer == Logic::And && *own != Logic::Or)
            }
            (Shape::Logic(_) | Shape::Loose | Shape::Collated(..), _) => false,
            _ => true,
        }
    }
}

impl From<Term> for Text {
    fn from(term: Term) -> Text {
        term.text
    }
}

impl Printer<'_, '_> {
    /// The plain layout puts every operation in parentheses. The pretty one leaves that to what it is an operand of.
    pub(super) fn operation(&self, text: Text, ty: Type, shape: Shape) -> Term {
        Term::new(text.parenthesized(!self.layout.is_pretty), ty, shape)
    }

    pub(super) fn within(&self, term: Term, within: Within) -> Text {
        let wanted = self.layout.is_pretty && !term.stands_bare(within);
        term.text.parenthesized(wanted)
    }

    pub(super) fn junction(&self, logic: Logic, mut terms: Vec<Term>) -> Term {
        if let ([_], Logic::And | Logic::Or) = (&terms[..], logic) {
            return terms.remove(0);
        }
        let terms = terms.into_iter().map(|term| self.within(term, Within::Logic(logic)));
        let text = match logic {
            Logic::And => Text::separated(terms, " AND "),
            Logic::Or => Text::separated(terms, " OR "),
            Logic::Not => text!["NOT ", Text::list(terms)],
        };
        self.operation(text, Type::Bool, Shape::Logic(logic))
    }

    /// Where a whole row would otherwise be taken for its columns.
    pub(super) fn unexpanded(&self, term: Term) -> Text {
        match term.shape {
            Shape::WholeRow(_) => text![term.text, "::", self.type_text(term.ty)],
            _ => term.text,
        }
    }

    pub(super) fn type_text(&self, ty: Type) -> String {
        type_text(ty, &self.now)
    }

    pub(super) fn constant(&self, written: Option<&str>, ty: Type) -> Term {
        let value = written.map(|written| self.respelled(written, ty));
        let is_bare = value.as_deref().is_some_and(|value| match ty {
            Type::Bool => true,
            Type::Int4 => !value.starts_with('-'),
            Type::Numeric(_) => value.starts_with(|first: char| first.is_ascii_digit()) && value.contains('.'),
            _ => false,
        });
        let bare = Text::from(match value {
            None => "NULL".to_owned(),
            Some(value) if ty == Type::Bool => (value == "t").to_string(),
            Some(value) if is_bare => value,
            Some(value) => quoted(&value),
        });
        let text = if is_bare { bare.clone() } else { text![bare.clone(), "::", self.type_text(ty)] };
        Term::new(text, ty, Shape::Constant(bare))
    }

    /// A cast that is printed. It leaves no trace if the type is already the one wanted.
    pub(super) fn cast(&self, term: Term, ty: Type) -> Term {
        let term = match (&term.shape, ty.fields()) {
            _ if term.ty == ty || (ty == Type::RECORD && term.ty.is_record()) => return term,
            (Shape::Collated(inner, name), _) => return self.collated(self.cast(Term::clone(inner), ty), name.clone()),
            (Shape::Literal(value), _) => self.constant(value.as_deref(), literal_type(ty)),
            (Shape::Row(items), Some(_)) => {
                let row = text![self.row_as(items, ty), "::", self.type_text(ty.plain())];
                Term::new(row, ty.plain(), Shape::Enclosed)
            }
            _ => term,
        };
        if term.ty == ty {
            return term;
        }
        let shape = shape_of_cast(&term, ty);
        let input = match &term.shape {
            Shape::Constant(bare) if term.ty == ty.base() && ty.underlying().is_none() => bare.clone(),
            _ => self.within(term, Within::Other).parenthesized(!self.layout.is_pretty),
        };
        Term::new(text![input, "::", self.type_text(ty)], ty, shape)
    }

    /// The same for a cast that the binder adds. The value keeps its modifier.
    pub(super) fn convert(&self, term: Term, ty: Type) -> Term {
        match &term.shape {
            _ if is_of(term.ty, ty) => term,
            Shape::Row(items) if ty.label().is_some() => Term::new(self.row_as(items, ty), ty, Shape::Enclosed),
            _ if term.ty.is_record() && ty.is_record() && ty.label().is_none() => term,
            _ => self.cast(term, if ty.underlying().is_some() { ty } else { ty.base() }),
        }
    }

    /// For a place that implies the type, where only a literal shows it.
    pub(super) fn implied(&self, term: Term, ty: Type) -> Term {
        match &term.shape {
            Shape::Literal(value) => self.constant(value.as_deref(), literal_type(ty)),
            Shape::Row(_) => self.convert(term, ty),
            _ if term.ty == Type::Unknown => self.convert(term, ty),
            _ if term.ty == ty || ty.underlying().is_some() || (is_of(term.ty, ty) && ty == ty.base()) => term,
            _ => {
                let shape = shape_of_cast(&term, ty);
                Term::new(self.within(term, Within::Other), ty, shape)
            }
        }
    }

    /// A literal whose type is still open becomes text.
    pub(super) fn known(&self, term: Term) -> Term {
        if term.ty == Type::Unknown { self.convert(term, Type::Text) } else { term }
    }

    pub(super) fn unify(&self, terms: Vec<Term>) -> Result<(Vec<Term>, Type)> {
        let ty = shared_type(terms.iter().map(|term| term.ty))?;
        Ok((terms.into_iter().map(|term| self.convert(term, ty)).collect(), ty))
    }

    pub(super) fn collated(&self, term: Term, name: Text) -> Term {
        let text = text![self.within(term.clone(), Within::Other), " COLLATE ", name.clone()];
        self.operation(text, term.ty, Shape::Collated(Rc::new(term), name))
    }

    pub(super) fn row_of(&self, items: impl IntoIterator<Item = Term>) -> Text {
        text!["ROW(", Text::list(items.into_iter().map(|item| self.unexpanded(item))), ")"]
    }

    fn row_as(&self, items: &[Term], ty: Type) -> Text {
        let fields = items.iter().zip(ty.fields().unwrap_or_default());
        self.row_of(fields.map(|(item, field)| self.cast(item.clone(), field.ty)))
    }

    /// A literal is read under the settings of its day, and shown under today's.
    fn respelled(&self, written: &str, ty: Type) -> String {
        if let Type::Reg(kind) = ty {
            return self.object_name(kind, written).unwrap_or_else(|| written.to_owned());
        }
        let value = Value::parse(written, ty, self.then.env.context.locale());
        value.map_or_else(|_| written.to_owned(), |value| value.to_text(self.now.context.locale()))
    }

    /// A sequence or a text search object is known by its id. Any other is looked up by name whenever the text runs.
    fn object_name(&self, kind: Reg, written: &str) -> Option<String> {
        let context = self.now.context;
        let sequence = self.then.sequences.iter().find(|(name, _)| kind == Reg::Class && name == written);
        let schemas = self.then.env.search_path.iter().map(String::as_str).chain(["public"]);
        let mut qualified = schemas.map(|schema| format!("{}.{written}", quote_identifier(schema)));
        let name = weir_parser::parse_object_name(written).ok();
        let is_meant = |used: &&crate::Used| {
            name.as_ref()
                .is_some_and(|it| it.name == used.name && it.schema.as_ref().is_none_or(|it| *it == used.schema))
                && matches!(kind, Reg::Config | Reg::Dictionary)
                && self.now.catalog.search_meaning(kind, used.id).is_some()
        };
        let used = self.then.uses.into_iter().flatten().find(is_meant).map(|used| used.id.0);
        let found = sequence.map(|(_, id)| id.0).or(used).or(written.parse().ok());
        let found = found.or_else(|| context.object_id(kind, written).ok());
        let oid = found.or_else(|| qualified.find_map(|name| context.object_id(kind, &name).ok()))?;
        match self.now.catalog.table_by_id(crate::ObjectId(oid)).filter(|_| kind == Reg::Class) {
            Some(table) => Some(self.relation_name(&table, false)),
            None => context.object_name(kind, oid),
        }
    }
}

/// The type of a construct such as `CASE`: a domain only if all its parts are of it.
pub fn shared_type(types: impl Iterator<Item = Type> + Clone) -> Result<Type> {
    let mut all = types.clone();
    match all.next() {
        Some(first) if first != Type::Unknown && all.all(|ty| ty == first) => Ok(first),
        _ => common_type(&Vec::from_iter(types.map(|ty| Operand::new(Expr::null(ty), 0))), "a definition"),
    }
}

/// Whether a value needs no cast to count as one of the type `wanted`.
fn is_of(given: Type, wanted: Type) -> bool {
    given == wanted || (given.underlying().or(wanted.underlying()).is_none() && given.base() == wanted.base())
}

/// Only an interval's modifier tells how to read a literal. Any other is applied by a cast.
fn literal_type(ty: Type) -> Type {
    if matches!(ty.plain(), Type::Interval(_)) { ty.plain() } else { ty.base() }
}

/// A cast that only relabels a value, or goes through its text, is as loose as that value.
fn shape_of_cast(input: &Term, to: Type) -> Shape {
    let (from, is_string) = (input.ty.base(), |ty: Type| ty.category() == Category::String);
    let computes = match (from, to) {
        (_, Type::Domain(_)) => false,
        _ if to != to.base() => to.element().is_none(),
        _ if to.element().is_some() || from == to => false,
        (Type::Bool | Type::Char(_) | Type::Name | Type::Letter, _) | (_, Type::Name | Type::Letter) => true,
        (Type::Json | Type::Jsonb, Type::Json | Type::Jsonb) => false,
        (Type::Int4 | Type::Oid | Type::Reg(_), Type::Int4 | Type::Oid | Type::Reg(_)) => false,
        (_, Type::Reg(Reg::Class)) => true,
        _ => !is_string(from) && !is_string(to) && (to.is_integer() || !cast_is_noop(from, to)),
    };
    match computes {
        true => Shape::Call,
        false if input.stands_bare(Within::Other) => Shape::Enclosed,
        false => Shape::Loose,
    }
}

fn quoted(value: &str) -> String {
    format!("'{}'", value.replace('\'', "''"))
}
