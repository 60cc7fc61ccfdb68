//! Converting values, and storing them in variables.

use std::sync::Arc;

use hashbrown::HashMap;
use weir_exec::{Origin, Scalar};
use weir_functions::{Coercion, can_cast, cast, cast_is_noop};
use weir_parser::ast::pl::{Role, Slot, Sql, Target};
use weir_plan::Variable;
use weir_types::{Field, Result, Type, Value, error};

use super::Activation;
use crate::session::Session;
use crate::stack;

/// Shorter values go uncharged.
const LONG: usize = 1024;

/// No type bounds how deeply plain records nest, so a loop could wrap one until it overflowed some stack.
const MOST_DEPTH: usize = 100;

/// The casts that need the catalog, for one version of it.
#[derive(Default)]
pub struct Conversions {
    /// The catalog's version, and the role that may call the functions in domains' checks.
    valid_for: Option<(u64, weir_plan::ObjectId)>,
    compiled: HashMap<(Type, Type), Arc<Scalar>>,
}

impl Session {
    /// By the cast that an assignment allows, or else by way of the value's text.
    #[inline]
    pub(super) fn convert(&mut self, value: Value, from: Type, to: Type) -> Result<Value> {
        if from == to {
            return Ok(value);
        }
        let value = self.convert_plain(value, from.plain(), to.plain())?;
        if to.holds_domain() { self.coerce(value, to.plain(), to) } else { Ok(value) }
    }

    /// Fields that have no value are null, and further values are left out.
    pub(super) fn convert_row(&mut self, row: &[Value], from: Type, to: Type) -> Result<Value> {
        self.check_width(row.len(), to.fields().map_or(row.len(), <[_]>::len))?;
        let mut fields = Vec::new();
        for (at, field) in to.fields().unwrap_or_default().iter().enumerate() {
            let value = row.get(at).cloned().unwrap_or_default();
            let from = field_type(from, at, &value);
            fields.push(self.convert_plain(value, from.plain(), field.ty.plain())?);
        }
        Ok(Value::Record(fields.into()))
    }

    fn convert_plain(&mut self, value: Value, from: Type, to: Type) -> Result<Value> {
        let is_object_id = matches!(to.element().unwrap_or(to), Type::Reg(_));
        match &value {
            _ if value.is_null() || from == to || cast_is_noop(from, to) => Ok(value),
            Value::Record(row) if to.is_record() => self.convert_row(row, from, to),
            _ if is_object_id && can_cast(from, to, Coercion::Assignment) => self.coerce(value, from, to),
            _ if can_cast(from, to, Coercion::Assignment) => cast(value, from, to, false, &self.context.locale),
            _ if is_object_id => self.coerce(value.to_text(&self.context.locale).into(), Type::Text, to),
            _ => {
                let locale = &self.context.locale;
                cast(Value::parse(&value.to_text(locale), to.base(), locale)?, to.base(), to, false, locale)
            }
        }
    }

    fn coerce(&mut self, value: Value, from: Type, to: Type) -> Result<Value> {
        let (known, valid_for) =
            (&mut self.calls.plpgsql.conversions, (self.context.catalog.version, self.context.role()));
        if known.valid_for.replace(valid_for) != Some(valid_for) {
            known.compiled.clear();
        }
        let scalar = match known.compiled.get(&(from, to)) {
            Some(scalar) => scalar.clone(),
            None => {
                let current = self.context.catalog.current_type(to);
                let scalar = self.bind(&[], |env| {
                    Scalar::calling(&self.permitted(weir_plan::plan_coercion(from, current, env)?)?)
                })?;
                self.calls.plpgsql.conversions.compiled.entry((from, to)).or_insert(Arc::new(scalar)).clone()
            }
        };
        let mut slots = vec![Value::Null; scalar.slots()];
        stack::with(stack::needed_for_levels(1), || scalar.call(&mut slots, &[value], self, Origin::default()))
    }
}

impl Activation<'_> {
    /// Whether it is declared as `record`, and so takes the shape of its value.
    pub(super) fn is_record(&self, slot: Slot) -> bool {
        self.code.unit.types[slot] == Type::RECORD
    }

    pub(super) fn assignment(&mut self, sql: Sql, session: &mut Session) -> Result<()> {
        let Role::Assignment(slot, path) = &self.body.fragments[sql].role else { return Ok(()) };
        if matches!(self.values[*slot], Value::Int(_))
            && let Some(number) = self.as_integer(sql, self.code.unit.types[*slot], session)
            && let Value::Int(old) = &mut self.values[*slot]
        {
            *old = number;
            return Ok(());
        }
        if matches!(self.values[*slot], Value::Array(_))
            && !self.types[*slot].holds_domain()
            && let Some([value, Value::Int(index)]) = self.evaluate_element((sql, *slot), session)?
            && let (added, Value::Array(array)) = (value.heap_size(), &mut self.values[*slot])
            && let (length, Ok(old)) = (array.len(), array.put(index, value))
        {
            let added = added + (array.len() - length) * size_of::<Value>();
            return self.charge(*slot, |bytes| (bytes + added).saturating_sub(old.heap_size()), session);
        }
        let (value, ty) = self.evaluate(sql, Some(self.code.unit.types[*slot]), session)?;
        // A part has been put in place already, but its variable's domain has yet to be checked.
        self.assign(*slot, value, if path.is_empty() { ty } else { self.types[*slot].plain() }, session)
    }

    #[inline]
    pub(super) fn assign(&mut self, slot: Slot, value: Value, from: Type, session: &mut Session) -> Result<()> {
        let value = match self.code.unit.types[slot] {
            Type::Unknown => {
                self.types[slot] = from;
                value
            }
            _ if !self.is_record(slot) => session.convert(value, from, self.types[slot])?,
            _ if from.is_record() || value.is_null() => {
                self.types[slot] = if from.is_record() { shape_of(&value, from, session)? } else { Type::RECORD };
                value
            }
            _ => return Err(error!(DATATYPE_MISMATCH, "cannot assign non-composite value to a record variable")),
        };
        self.store(slot, value, session)
    }

    pub(super) fn assign_to(&mut self, target: &Target, value: Value, from: Type, session: &mut Session) -> Result<()> {
        let Some(field) = &target.field else { return self.assign(target.slot, value, from, session) };
        let (name, slot) = (&self.body.variables[target.slot].name, target.slot);
        let (place, _) = Variable { name, slot, ty: self.types[slot] }.field(field)?;
        self.assign_field(slot, place, value, from, session)
    }

    pub(super) fn assign_field(
        &mut self,
        slot: Slot,
        place: usize,
        value: Value,
        from: Type,
        session: &mut Session,
    ) -> Result<()> {
        let fields = self.types[slot].fields().unwrap_or_default();
        let mut row = self.values[slot].as_record().map_or_else(|| vec![Value::Null; fields.len()], <[_]>::to_vec);
        if let Some((old, field)) = row.get_mut(place).zip(fields.get(place)) {
            *old = session.convert(value, from, field.ty)?;
        }
        self.assign(slot, Value::Record(row.into()), self.types[slot].plain(), session)
    }

    /// Stores a row of this `shape` in one record, or column by column. No row stands for one of nulls.
    pub(super) fn assign_row(
        &mut self,
        targets: &[Target],
        row: Option<&[Value]>,
        shape: Type,
        session: &mut Session,
    ) -> Result<()> {
        if let [Target { slot, field: None }] = targets
            && self.types[*slot].is_record()
        {
            let nulls = || std::iter::repeat_n(Value::Null, shape.fields().map_or(0, <[_]>::len)).collect();
            return self.assign(*slot, Value::Record(row.map_or_else(nulls, Arc::from)), shape, session);
        }
        session.check_width(row.map_or(targets.len(), <[_]>::len), targets.len())?;
        for (at, target) in targets.iter().enumerate() {
            if target.field.is_none() && self.types[target.slot].is_record() {
                return Err(error!(SYNTAX_ERROR, "record variable cannot be part of multiple-item INTO list"));
            }
            let value = row.and_then(|row| row.get(at)).cloned().unwrap_or_default();
            let from = field_type(shape, at, &value);
            self.assign_to(target, value, from, session)?;
        }
        Ok(())
    }

    #[inline]
    fn store(&mut self, slot: Slot, value: Value, session: &Session) -> Result<()> {
        let variable = &self.body.variables[slot];
        if variable.not_null && value.is_null() {
            let message = format!("null value cannot be assigned to variable \"{}\" declared NOT NULL", variable.name);
            return Err(error!(NULL_VALUE_NOT_ALLOWED, "{message}"));
        }
        let bytes = value.heap_size();
        if bytes >= LONG && self.types[slot].is_record() && nests_beyond(&value, MOST_DEPTH) {
            return Err(error!(STATEMENT_TOO_COMPLEX, "value is nested too deeply"));
        }
        if bytes >= LONG || !self.held.is_empty() {
            self.charge(slot, |_| bytes, session)?;
        }
        self.values[slot] = value;
        Ok(())
    }

    fn charge(&mut self, slot: Slot, bytes: impl FnOnce(usize) -> usize, session: &Session) -> Result<()> {
        let place = self.held.iter().position(|(known, _)| *known == slot).unwrap_or_else(|| {
            self.held.push((slot, session.shared.budget.reservation()));
            self.held.len() - 1
        });
        let memory = &mut self.held[place].1;
        memory.fit(bytes(memory.bytes()))
    }
}

/// The type of a record, made up from its values if it has none.
pub fn shape_of(value: &Value, ty: Type, session: &Session) -> Result<Type> {
    let (None, Some(row)) = (ty.fields(), value.as_record()) else { return Ok(ty) };
    let field = |(number, value): (usize, &Value)| Field { name: format!("f{number}"), ty: value.natural_type() };
    session.context.shapes.of(row).map_or_else(|| Type::row((1..).zip(row).map(field).collect()), Ok)
}

fn nests_beyond(value: &Value, levels: usize) -> bool {
    let Some(parts) = value.as_record().or(value.as_array()) else { return false };
    levels == 0 || parts.iter().any(|part| nests_beyond(part, levels - 1))
}

fn field_type(record: Type, at: usize, value: &Value) -> Type {
    record.fields().and_then(|fields| fields.get(at)).map_or_else(|| value.natural_type(), |field| field.ty.plain())
}
