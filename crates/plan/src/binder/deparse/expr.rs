//! Prints expressions: the dispatch over their kinds, conditionals, arrays, records and subqueries.

use weir_parser::ast::{self, ExprKind, IsTest, Literal, Quantifier, Step, Subscript};
use weir_parser::quote_identifier;
use weir_types::{Error, Field, Result, Type, error};

use super::Printer;
use super::query::Labels;
use super::term::{Logic, Shape, Term};
use super::text::{Text, text};
use crate::binder::literal::number_type;
use crate::binder::record::find_field;

/// `BETWEEN` prints its operand twice, so nesting it doubles the text.
const MOST_BYTES: usize = 256 << 20;

impl<'a> Printer<'_, 'a> {
    pub(super) fn expr(&mut self, expr: &'a ast::Expr) -> Result<Term> {
        self.now.context.interrupt().check()?;
        let term = self.expr_kind(expr)?;
        if term.text.bytes > MOST_BYTES {
            return Err(error!(PROGRAM_LIMIT_EXCEEDED, "the definition is too long to print"));
        }
        Ok(term)
    }

    pub(super) fn exprs(&mut self, list: &'a [ast::Expr]) -> Result<Vec<Term>> {
        list.iter().map(|expr| self.expr(expr)).collect()
    }

    /// An expression in a place that implies its type.
    pub(super) fn expr_as(&mut self, expr: &'a ast::Expr, ty: Type) -> Result<Term> {
        self.expr(expr).map(|term| self.implied(term, ty))
    }

    /// The names and values that `table.*` or `(record).*` stands for, if the expression is one.
    pub(super) fn expansion(&mut self, expr: &'a ast::Expr) -> Result<Option<Vec<(String, Term)>>> {
        let whole = match &expr.kind {
            ExprKind::Star(qualifier) => return self.star(qualifier).map(Some),
            ExprKind::Part { whole, step: Step::AllFields } => self.expr(whole)?,
            _ => return Ok(None),
        };
        if let Shape::WholeRow(source) = whole.shape {
            return Ok(Some(self.columns_of(source)));
        }
        let fields = whole.ty.fields().unwrap_or_default().iter();
        Ok(Some(fields.map(|field| (field.name.clone(), field_of(whole.clone(), field))).collect()))
    }

    /// The fields of `ROW(...)`, or else the one value.
    pub(super) fn row(&mut self, expr: &'a ast::Expr) -> Result<Vec<Term>> {
        let term = self.expr(expr)?;
        Ok(if let Shape::Row(items) = &term.shape { items.to_vec() } else { vec![term] })
    }

    pub(super) fn array_of(&self, items: Vec<Term>, ty: Type) -> Term {
        let label = items.is_empty().then(|| text!["::", self.type_text(ty)]);
        Term::new(text!["ARRAY[", Text::list(items), "]", label], ty, Shape::Enclosed)
    }

    pub(super) fn select_field(&mut self, whole: Term, name: &ast::Ident) -> Result<Term> {
        if let Shape::WholeRow(source) = whole.shape
            && let Some(at) = self.place_in(source, &name.name)
        {
            return Ok(self.reference(source, at));
        }
        match find_field(whole.ty, name) {
            Ok((_, field)) => Ok(field_of(whole, field)),
            Err(_) => self.field_call(&name.name, whole),
        }
    }

    /// The brackets after a value of type `whole`, and the type of what they select.
    pub(super) fn subscripts(&mut self, whole: Type, subscripts: &'a [Subscript]) -> Result<(Text, Type)> {
        let is_slice = subscripts.iter().any(|subscript| matches!(subscript, Subscript::Slice(..)));
        let element = whole.declared_element();
        let mut bound = |bound: Option<&'a ast::Expr>| -> Result<Option<Text>> {
            let Some(bound) = bound else { return Ok(None) };
            let term = self.expr(bound)?;
            Ok(Some(if element.is_some() { self.implied(term, Type::Int4) } else { self.known(term) }.text))
        };
        let mut parts = Vec::new();
        for subscript in subscripts {
            parts.push(match subscript {
                Subscript::Index(index) => text![if is_slice { "[1:" } else { "[" }, bound(Some(index))?, "]"],
                Subscript::Slice(lower, upper) => text!["[", bound(lower.as_ref())?, ":", bound(upper.as_ref())?, "]"],
            });
        }
        Ok((Text::run(parts), element.filter(|_| !is_slice).unwrap_or(whole.plain())))
    }

    /// In its parentheses, with the types of its outputs.
    pub(super) fn subquery(&mut self, query: &'a ast::Query) -> Result<(Text, Vec<(String, Type)>)> {
        let (text, columns) = self.query(query, Labels::UNSEEN)?;
        Ok((text.parenthesized(true), columns))
    }

    fn expr_kind(&mut self, expr: &'a ast::Expr) -> Result<Term> {
        match &expr.kind {
            ExprKind::Literal(literal) => Ok(self.literal(literal)),
            ExprKind::Parameter(number) => self.input(*number as usize - 1),
            ExprKind::Default => Ok(Term::new("DEFAULT", Type::Void, Shape::Enclosed)),
            ExprKind::Column(parts) => self.column(parts),
            ExprKind::Star(qualifier) => self.whole_row(qualifier),
            ExprKind::Unary { operator, operand } => self.prefixed(operator, operand),
            ExprKind::Binary { operator, left, right } => self.binary(operator, left, right),
            ExprKind::And(terms) => self.logic(Logic::And, terms),
            ExprKind::Or(terms) => self.logic(Logic::Or, terms),
            ExprKind::Not(inner) => self.logic(Logic::Not, std::slice::from_ref(inner)),
            ExprKind::Is { operand, test, negated } => self.is_test(operand, *test, *negated),
            ExprKind::IsDistinctFrom { left, right, negated } => self.distinct_from(left, right, *negated),
            ExprKind::Between { operand, low, high, negated, symmetric } => {
                self.between([operand, low, high], *negated, *symmetric)
            }
            ExprKind::InList { operand, list, negated } => self.in_list(operand, list, *negated),
            ExprKind::InSubquery { operand, query, negated } => {
                let test = self.test_of_rows(operand, "=", Some(Quantifier::Any), query)?;
                Ok(if *negated { self.junction(Logic::Not, vec![test]) } else { test })
            }
            ExprKind::QuantifiedSubquery { operator, quantifier, left, query } => {
                self.test_of_rows(left, operator, Some(*quantifier), query)
            }
            ExprKind::QuantifiedArray { operator, quantifier, left, array } => {
                let (left, array) = (self.expr(left)?, self.expr(array)?);
                self.quantified(left, operator, *quantifier, array)
            }
            ExprKind::Exists(query) => {
                Ok(Term::new(text!["(EXISTS ", self.subquery(query)?.0, ")"], Type::Bool, Shape::Test(false)))
            }
            ExprKind::Subquery(query) => self.value_of(query, false),
            ExprKind::ArraySubquery(query) => self.value_of(query, true),
            ExprKind::Cast { operand, ty } => self.written_cast(operand, ty),
            ExprKind::Case { operand, branches, otherwise } => {
                self.case(operand.as_deref(), branches, otherwise.as_deref())
            }
            ExprKind::Coalesce(list) => self.choice("COALESCE(", list),
            ExprKind::Greatest(list) => self.choice("GREATEST(", list),
            ExprKind::Least(list) => self.choice("LEAST(", list),
            ExprKind::NullIf(value, other) => self.null_if(value, other),
            ExprKind::Row(items) => self.row_value(items),
            ExprKind::Array(items) => {
                let items = self.exprs(items)?;
                self.unify(items).map(|(items, ty)| self.array_of(items, ty.array()))
            }
            ExprKind::Part { whole, step } => self.part(whole, step),
            ExprKind::Collate { operand, collation } => {
                self.expr(operand).map(|term| self.collated(term, quote_identifier(&collation.name).into()))
            }
            ExprKind::Call(call) => self.call(call),
            ExprKind::SubqueryColumn { .. } | ExprKind::Replace { .. } => {
                Err(Error::internal("an assignment stands outside a write"))
            }
        }
    }

    fn literal(&self, literal: &Literal) -> Term {
        match literal {
            Literal::Null => Term::literal(None),
            Literal::String(value) => Term::literal(Some(value)),
            Literal::Bits(digits) => self.constant(Some(digits), Type::Bit(None)),
            Literal::Bool(truth) => self.constant(Some(&truth.to_string()), Type::Bool),
            Literal::Number { text, negative } => {
                let sign = if *negative { "-" } else { "" };
                self.constant(Some(&format!("{sign}{text}")), number_type(text, *negative))
            }
        }
    }

    fn logic(&mut self, logic: Logic, terms: &'a [ast::Expr]) -> Result<Term> {
        let terms = terms.iter().map(|term| self.expr_as(term, Type::Bool)).collect::<Result<_>>()?;
        Ok(self.junction(logic, terms))
    }

    fn is_test(&mut self, operand: &'a ast::Expr, test: IsTest, negated: bool) -> Result<Term> {
        let operand = if test == IsTest::Null { self.expr(operand) } else { self.expr_as(operand, Type::Bool) }?;
        Ok(self.tested(operand, test, negated))
    }

    fn value_of(&mut self, query: &'a ast::Query, gathers: bool) -> Result<Term> {
        let (text, columns) = self.subquery(query)?;
        let (name, ty) = columns.into_iter().next().ok_or_else(|| Error::internal("a subquery has no column"))?;
        self.subquery_name = name;
        Ok(match gathers {
            true => Term::new(text!["ARRAY", text], ty.array(), Shape::Test(false)),
            false => Term::new(text, ty, Shape::Test(true)),
        })
    }

    fn written_cast(&mut self, operand: &'a ast::Expr, name: &ast::TypeName) -> Result<Term> {
        if crate::binder::expr::is_untyped(operand, name) {
            return self.expr(operand);
        }
        let ty = self.then.type_named(name)?;
        let term = match (&operand.kind, ty.plain()) {
            (ExprKind::Array(items), array @ Type::Array(_)) => self.array_as(items, array)?,
            _ => self.expr(operand)?,
        };
        Ok(self.cast(term, ty))
    }

    fn array_as(&mut self, items: &'a [ast::Expr], ty: Type) -> Result<Term> {
        let item = |item: &'a ast::Expr| match &item.kind {
            ExprKind::Array(row) => self.array_as(row, ty),
            _ => self.expr(item),
        };
        let items = items.iter().map(item).collect::<Result<Vec<_>>>()?;
        let are_rows = items.iter().any(|item| item.ty.element().is_some());
        // Such an array is printed with one cast around it where that is implied.
        if let Some(own) = items.first().map(|item| item.ty).filter(|_| self.layout.is_stable && !are_rows)
            && own != Type::Unknown
            && items.iter().all(|item| item.ty == own)
        {
            return Ok(self.array_of(items, own.array()));
        }
        let each = ty.declared_element().filter(|element| !are_rows || element.element().is_some()).unwrap_or(ty);
        Ok(self.array_of(items.into_iter().map(|item| self.cast(item, each)).collect(), ty))
    }

    fn case(
        &mut self,
        operand: Option<&'a ast::Expr>,
        branches: &'a [ast::When],
        otherwise: Option<&'a ast::Expr>,
    ) -> Result<Term> {
        const INDENT: i32 = 4;
        let subject = operand.map(|operand| self.expr(operand).map(|term| self.known(term))).transpose()?;
        let (mut conditions, mut results) = (Vec::new(), vec![Term::literal(None)]);
        for ast::When { condition, result } in branches {
            let value = self.expr(condition)?;
            let ty = match &subject {
                Some(subject) => self.operand_types("=", subject.ty, value.ty)?.0[1],
                None => Type::Bool,
            };
            conditions.push(self.implied(value, ty));
            results.push(self.expr(result)?);
        }
        if let Some(otherwise) = otherwise {
            results[0] = self.expr(otherwise)?;
        }
        let (mut results, ty) = self.unify(results)?;
        let line = self.line_or_blank();
        let last = text![line.clone(), "ELSE ", results.remove(0), Text::indent(-INDENT), line.clone(), "END"];
        let branch = |(condition, result): (Term, Term)| text![line.clone(), "WHEN ", condition, " THEN ", result];
        let branches = Text::run(conditions.into_iter().zip(results).map(branch).collect());
        let subject = subject.map(|subject| text![" ", subject]);
        Ok(Term::new(text![Text::line(), "CASE", Text::indent(INDENT), subject, branches, last], ty, Shape::Enclosed))
    }

    fn choice(&mut self, opening: &str, list: &'a [ast::Expr]) -> Result<Term> {
        let terms = self.exprs(list)?;
        self.unify(terms).map(|(terms, ty)| Term::new(text![opening, Text::list(terms), ")"], ty, Shape::Enclosed))
    }

    /// A list in which `.*` stands for several values.
    pub(super) fn expanded(&mut self, items: &'a [ast::Expr]) -> Result<Vec<Term>> {
        let mut values = Vec::new();
        for item in items {
            match self.expansion(item)? {
                Some(fields) => values.extend(fields.into_iter().map(|(_, value)| value)),
                None => values.push(self.expr(item)?),
            }
        }
        Ok(values)
    }

    fn row_value(&mut self, items: &'a [ast::Expr]) -> Result<Term> {
        let values = self.expanded(items)?;
        let held = |ty: Type| if ty == Type::Unknown { Type::Text } else { ty.plain() };
        let fields = values.iter().zip(1..).map(|(value, at)| Field { name: format!("f{at}"), ty: held(value.ty) });
        let ty = Type::row(fields.collect())?;
        Ok(Term::new(self.row_of(values.iter().cloned()), ty, Shape::Row(values.into())))
    }

    fn part(&mut self, whole: &'a ast::Expr, step: &'a Step) -> Result<Term> {
        let whole = self.expr(whole)?;
        match step {
            Step::Field(name) => self.select_field(whole, name),
            Step::Subscripts(subscripts) => {
                let (brackets, ty) = self.subscripts(whole.ty, subscripts)?;
                let is_bare = matches!(whole.shape, Shape::Column(..) | Shape::Field);
                Ok(Term::new(text![whole.text.parenthesized(!is_bare), brackets], ty, Shape::Element))
            }
            Step::AllFields => Err(Error::internal("a record is expanded outside a list")),
        }
    }
}

fn field_of(whole: Term, field: &Field) -> Term {
    let is_bare = matches!(whole.shape, Shape::Element | Shape::Field);
    Term::new(text![whole.text.parenthesized(!is_bare), ".", quote_identifier(&field.name)], field.ty, Shape::Field)
}
