//! The constraints and defaults of domains.
//!
//! No expression has a domain as its type. Converting a value to one casts it to the type underneath, and adds a
//! *violation* for each constraint: an expression that is false, unless it raises the constraint's error.

use weir_functions::Intrinsic;
use weir_parser::ast;
use weir_types::{Result, Type, Value};

use super::expr::Shared;
use super::record::{field_of, intrinsic};
use super::scope::{Clause, Field, Relation};
use super::{Binder, Operand};
use crate::{Column, ColumnId, Expr, ObjectId, StoredExpr, Table};

impl<'a> Binder<'a> {
    /// The value, once it has passed the constraints of each domain within `ty`.
    pub(super) fn constrained(&mut self, value: Expr, ty: Type, position: usize) -> Result<Expr> {
        if !ty.holds_domain() {
            return Ok(value);
        }
        let mut shared = Shared::default();
        let value = self.share(Operand::new(value, position), &mut shared)?.expr;
        let violation = self.violation(&value, ty)?;
        Ok(shared.around(intrinsic(Intrinsic::Checked, vec![value, violation], ty)))
    }

    /// The result of a call, or a field of it, whose declared type is `ty`. The functions that make records of JSON
    /// cannot check domains themselves.
    pub(super) fn constrained_result(&mut self, call: &ast::Call, value: Expr, ty: Type) -> Result<Expr> {
        let Some(domain) = self.populated_domain(call)?.filter(|domain| domain.plain() == ty) else {
            let makes_records = is_json_function(call, "_populate_record") || is_json_function(call, "_to_record");
            return if makes_records { self.constrained(value, ty, call.name.position) } else { Ok(value) };
        };
        self.constrained(value, domain, call.name.position)
    }

    /// The domain over a record that such a function has been asked to fill.
    pub(super) fn populated_domain(&mut self, call: &ast::Call) -> Result<Option<Type>> {
        let base = call.arguments.first().filter(|_| is_json_function(call, "_populate_record"));
        let declared = base.map(|base| self.declared(&base.value)).transpose()?.flatten();
        Ok(declared.filter(|ty| ty.underlying().is_some()))
    }

    /// For a row whose columns have their positions as ids.
    pub fn row_violation(&mut self, table: &Table) -> Result<Expr> {
        self.found.reserve_row(table);
        let columns = table.visible_columns().filter(|(_, column)| column.ty.holds_domain());
        let violations = columns.map(|(at, column)| {
            self.violation(&Column { id: ColumnId(at as u32), ty: column.ty.plain() }.into(), column.ty)
        });
        violations.collect::<Result<_>>().map(Expr::any)
    }

    /// The default of the nearest domain that has one.
    pub(super) fn domain_default(&self, ty: Type) -> Option<StoredExpr> {
        let domains = std::iter::successors(Some(ty), |ty| ty.underlying()).filter(|ty| ty.underlying().is_some());
        domains.filter_map(|ty| self.env.catalog.domain(ObjectId(ty.oid()))).find_map(|rules| rules.default.clone())
    }

    /// A domain's check, over `value`.
    pub fn domain_check(&mut self, check: &'a ast::Expr, value: Expr) -> Result<Expr> {
        self.in_level(|binder| {
            binder.add_relation(Relation::new(None, vec![Field::new("value", value)]), None, 0)?;
            binder.in_clause(Clause::Check, |binder| binder.condition(check, "CHECK"))
        })
    }

    pub fn stored_domain_check(&mut self, check: &StoredExpr, value: Expr) -> Result<Expr> {
        self.stored(check, |binder, expr| binder.domain_check(expr, value))
    }

    /// `value` must be cheap to repeat.
    fn violation(&mut self, value: &Expr, ty: Type) -> Result<Expr> {
        self.deeper(2, 0, |binder| {
            Ok(Expr::any(match ty {
                _ if !ty.holds_domain() => Vec::new(),
                Type::Domain(_) => binder.own_violations(value, ty, ty)?,
                Type::Array(inner) => {
                    let element = binder.fresh("element", *inner);
                    let test = Box::new(binder.violation(&element.into(), *inner)?);
                    vec![Expr::AnyElement { element, array: Box::new(value.clone()), test }]
                }
                _ => {
                    let fields = ty.fields().unwrap_or_default().iter().enumerate();
                    let fields = fields.map(|(at, it)| binder.violation(&field_of(value.clone(), at, it), it.ty));
                    let otherwise = Box::new(Expr::any(fields.collect::<Result<_>>()?));
                    let branches = vec![(Expr::IsNull(Box::new(value.clone())), Expr::boolean(false))];
                    vec![Expr::Case { branches, otherwise, ty: Type::Bool }]
                }
            }))
        })
    }

    /// `NOT NULL` first, then the constraints of the type underneath, then the domain's checks by name. An error names
    /// the `outermost` domain.
    fn own_violations(&mut self, value: &Expr, domain: Type, outermost: Type) -> Result<Vec<Expr>> {
        let text = |text: Value| Expr::constant(text, Type::Text);
        let (schema, name) = outermost.named_label().map(|label| (&*label.schema, &*label.name)).unzip();
        let violation = |passed, constraint: Option<&str>| {
            let names = [outermost.to_string().into(), constraint.into(), schema.into(), name.into()];
            let arguments = std::iter::once(passed).chain(names.map(text)).collect();
            intrinsic(Intrinsic::Violation, arguments, Type::Bool)
        };
        let rules = self.env.catalog.domain(ObjectId(domain.oid())).unwrap_or_default();
        let mut all = Vec::new();
        all.extend(rules.not_null.then(|| violation(Expr::IsNull(Box::new(value.clone())).negated(), None)));
        match domain.underlying() {
            Some(inner @ Type::Domain(_)) => all.extend(self.own_violations(value, inner, outermost)?),
            inner => all.extend(inner.map(|inner| self.violation(value, inner)).transpose()?),
        }
        for check in &rules.checks {
            let passed = self.stored_domain_check(&check.expr, value.clone())?;
            all.push(violation(passed, Some(&check.name)));
        }
        Ok(all)
    }
}

fn is_json_function(call: &ast::Call, verb: &str) -> bool {
    call.name.name.strip_prefix("json").is_some_and(|rest| rest.trim_start_matches('b').starts_with(verb))
}
