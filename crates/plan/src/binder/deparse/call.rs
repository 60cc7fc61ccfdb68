//! Prints calls: of functions, of aggregates, over windows, and in the special forms of the SQL standard.

use weir_functions::{Pattern, Resolved};
use weir_parser::ast::{self, ExprKind, FrameBound, FrameExclusion, FrameUnit, Literal, Over};
use weir_parser::quote_identifier;
use weir_types::{Result, Type};

use super::Printer;
use super::term::{Shape, Term, Within};
use super::text::{Text, text};
use crate::Routine;
use crate::binder::call::dictionary_name;
use crate::binder::consult;
use crate::binder::{Binder, Findings};

/// A printed call, with what it takes to read it as a relation.
pub struct Called {
    pub term: Term,
    pub arguments: Vec<Term>,
    /// Each with its name, if it has one.
    pub columns: Vec<(Option<String>, Type)>,
}

impl<'a> Printer<'_, 'a> {
    pub(super) fn call(&mut self, call: &'a ast::Call) -> Result<Term> {
        self.called(call).map(|called| called.term)
    }

    pub(super) fn called(&mut self, call: &'a ast::Call) -> Result<Called> {
        let given = call.arguments.iter().map(|argument| self.expr(dictionary_name(call, &argument.value)));
        let mut given = given.collect::<Result<Vec<_>>>()?;
        let plain = |term: Term| Called { columns: vec![(None, term.ty)], term, arguments: Vec::new() };
        if call.within_group {
            return self.ordered_set(call, given).map(plain);
        }
        if call.name.name == "grouping" && self.then.kind_of(call)?.is_none() {
            return Ok(plain(Term::new(text!["GROUPING(", Text::list(given), ")"], Type::Int4, Shape::Enclosed)));
        }
        if let ("nextval" | "currval" | "setval", Some(first)) = (&*call.name.name, given.first_mut()) {
            *first = self.convert(first.clone(), Type::Reg(weir_types::Reg::Class));
        }
        for (at, term) in given.iter_mut().enumerate() {
            if let Some((model, _)) = self.then.model_at(call, at)? {
                *term = Term::literal(Some(&crate::binder::model::model_name(&*model, &self.now)));
            }
        }
        let resolved = match self.then.resolve(call, &Vec::from_iter(given.iter().map(Term::operand)), 0) {
            Err(_) if given.len() == 1 => return self.not_a_function(&call.name, given.remove(0)).map(plain),
            resolved => resolved?,
        };
        let routine = self.then.chosen_routine(&resolved);
        let (ty, columns) = result(&resolved, routine.as_deref())?;
        if call.is_standard
            && let Some(term) = self.standard_call(call, &given, &resolved, ty)
        {
            return Ok(plain(term));
        }
        let listed_from = listed_from(call, &resolved, routine.as_deref());
        let mut arguments = self.passed(call, given, &resolved, listed_from);
        let name = self.function_name(call, &arguments, &resolved, routine.as_deref());
        for (at, (term, written)) in arguments.iter_mut().zip(&call.arguments).enumerate() {
            // With a cast, it would be read back as the name of a table.
            if self.then.consultation_of(call, at).is_some_and(|it| consult::built_in(&written.value, it).is_some()) {
                *term = self.expr(&written.value)?;
            }
        }
        if let Some(first) = listed_from {
            let elements = arguments.split_off(first);
            let ty = elements[0].ty.array();
            arguments.push(self.array_of(elements, ty));
        }
        let argument = |(at, (value, written)): (usize, (&Term, &ast::Argument))| {
            let spread = if written.variadic || listed_from == Some(at) { "VARIADIC " } else { "" };
            text![spread, written.name.as_ref().map(|it| text![quote_identifier(&it.name), " => "]), value.clone()]
        };
        let list = Text::list(arguments.iter().zip(&call.arguments).enumerate().map(argument));
        let opening = [("(*", call.star), ("(DISTINCT ", call.distinct)].into_iter().find(|(_, is)| *is);
        let order = self.order_keys(" ORDER BY ", &call.order_by)?;
        let text = text![name, opening.map_or("(", |(text, _)| text), list, order, ")", self.after_call(call)?];
        Ok(Called { term: Term::new(text, ty, Shape::Call), arguments, columns })
    }

    /// A form such as `COALESCE` in `FROM`, where anything else needs `CAST` around it.
    pub(super) fn expression_as_call(&mut self, expr: &'a ast::Expr) -> Result<Called> {
        let mut term = match &expr.kind {
            ExprKind::Cast { operand, ty } => {
                let (value, ty) = (self.expr(operand)?, self.then.type_named(ty)?);
                Term::new(text!["CAST(", self.cast(value, ty), " AS ", self.type_text(ty), ")"], ty, Shape::Call)
            }
            _ => self.expr(expr)?,
        };
        term.shape = Shape::Call;
        Ok(Called { columns: vec![(None, term.ty)], term, arguments: Vec::new() })
    }

    /// `(value).name` where the value has no such field.
    pub(super) fn field_call(&self, name: &str, value: Term) -> Result<Term> {
        let written = weir_parser::parse_expression(&format!("\"{}\"(NULL)", name.replace('"', "\"\"")))?;
        let ExprKind::Call(call) = &written.kind else { return Err(super::scope::lost()) };
        let resolved = self.then.resolve(call, &[value.operand()], 0)?;
        let (routine, arguments) =
            (self.then.chosen_routine(&resolved), self.passed(call, vec![value], &resolved, None));
        let name = self.function_name(call, &arguments, &resolved, routine.as_deref());
        Ok(Term::new(
            text![name, "(", Text::list(arguments), ")"],
            result(&resolved, routine.as_deref())?.0,
            Shape::Call,
        ))
    }

    pub(super) fn window(&mut self, window: &'a ast::Window) -> Result<Text> {
        let mut parts = Vec::from_iter(window.base.iter().map(|base| Text::from(quote_identifier(&base.name))));
        if !window.partition_by.is_empty() {
            let keys = self.exprs(&window.partition_by)?;
            parts.push(text!["PARTITION BY ", Text::list(keys.into_iter().map(|key| self.key(key)))]);
        }
        parts.extend(self.order_keys("ORDER BY ", &window.order_by)?);
        let Some(frame) = &window.frame else { return Ok(Text::separated(parts, " ").parenthesized(true)) };
        let key = self.ordering_type(window)?;
        let frame = frame.map(|offset, _| {
            let offset = self.expr(offset)?;
            Ok::<_, weir_types::Error>(self.implied(offset.clone(), offset_type(frame.unit, key, offset.ty)))
        })?;
        let bound = |bound: FrameBound<Term>, unbounded: &str| match bound {
            FrameBound::Unbounded => text!["UNBOUNDED ", unbounded],
            FrameBound::Preceding(offset) => text![offset, " PRECEDING"],
            FrameBound::CurrentRow => text!["CURRENT ROW"],
            FrameBound::Following(offset) => text![offset, " FOLLOWING"],
        };
        let (start, end) = (bound(frame.start, "PRECEDING"), bound(frame.end, "FOLLOWING"));
        parts.push(format!("{:?}", frame.unit).to_uppercase().into());
        parts.push(if window.has_between { text!["BETWEEN ", start, " AND ", end] } else { start });
        parts.extend(match frame.exclusion {
            FrameExclusion::NoOthers => None,
            FrameExclusion::CurrentRow => Some("EXCLUDE CURRENT ROW".into()),
            FrameExclusion::Group => Some("EXCLUDE GROUP".into()),
            FrameExclusion::Ties => Some("EXCLUDE TIES".into()),
        });
        Ok(Text::separated(parts, " ").parenthesized(true))
    }

    /// That of the key which the offsets of a `RANGE` frame are measured in.
    fn ordering_type(&mut self, window: &'a ast::Window) -> Result<Type> {
        let named = self.level().windows;
        let base = |window: &&'a ast::Window| {
            let name = &window.base.as_ref()?.name;
            named.iter().find(|other| other.name.name == *name).map(|other| &other.window)
        };
        let key = std::iter::successors(Some(window), base).take(named.len() + 1).find_map(|it| it.order_by.first());
        match key.filter(|_| window.frame.as_ref().is_some_and(|frame| frame.unit == FrameUnit::Range)) {
            Some(key) => self.expr(&key.expr).map(|term| term.ty.base()),
            None => Ok(Type::Int8),
        }
    }

    fn order_keys(&mut self, keyword: &str, items: &'a [ast::OrderItem]) -> Result<Option<Text>> {
        let keys = items.iter().map(|item| self.expr(&item.expr).map(|key| ordered(self.key(key), item)));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        Ok((!keys.is_empty()).then(|| text![keyword, Text::list(keys)]))
    }

    /// `FILTER` and `OVER`. A window that is spelled like a named one goes by that name.
    fn after_call(&mut self, call: &'a ast::Call) -> Result<Text> {
        let filter = call.filter.as_ref().map(|filter| self.expr_as(filter, Type::Bool)).transpose()?;
        let over = match call.over.as_deref() {
            Some(Over::Named(name)) => Some(quote_identifier(&name.name).into()),
            Some(Over::Window(window)) => {
                let own = self.window(window)?;
                let twin = self.level().printed_windows.iter().find(|(_, text)| *text == own);
                Some(twin.map_or(own.clone(), |(name, _)| name.clone()))
            }
            None => None,
        };
        Ok(text![filter.map(|test| text![" FILTER (WHERE ", test, ")"]), over.map(|over| text![" OVER ", over])])
    }

    fn ordered_set(&mut self, call: &'a ast::Call, mut direct: Vec<Term>) -> Result<Term> {
        let mut keys = call.order_by.iter().map(|item| self.expr(&item.expr)).collect::<Result<Vec<_>>>()?;
        let (functions, name) = (self.then.env.functions, &call.name.name);
        let ty = if crate::binder::ordered_set::is_ordered_set(name) {
            let types = Vec::from_iter(direct.iter().chain(&keys).map(|term| (None, term.ty.plain())));
            let resolved = functions.resolve(name, &types)?;
            for (term, (_, ty)) in direct.iter_mut().chain(&mut keys).zip(&resolved.arguments) {
                *term = self.convert(term.clone(), *ty);
            }
            resolved.returns[0].1
        } else {
            for (value, key) in direct.iter_mut().zip(&mut keys) {
                let (pair, _) = self.unify(vec![key.clone(), value.clone()])?;
                (*key, *value) = (pair[0].clone(), pair[1].clone());
            }
            functions.resolve(name, &[])?.returns[0].1
        };
        let keys = Text::list(keys.into_iter().zip(&call.order_by).map(|(key, item)| ordered(self.key(key), item)));
        let (name, direct) = (quote_identifier(name), Text::list(direct));
        let text = text![name, "(", direct, ") WITHIN GROUP (ORDER BY ", keys, ")", self.after_call(call)?];
        Ok(Term::new(text, ty, Shape::Call))
    }

    /// `name(value)` where no function has that name: a field of the value, or a cast.
    fn not_a_function(&mut self, name: &ast::ObjectName, value: Term) -> Result<Term> {
        let ast::ObjectName { schema, name, position, .. } = name.clone();
        if value.ty.is_record() {
            return self.select_field(value, &ast::Ident { name, position });
        }
        let ty =
            self.then.type_named(&ast::TypeName { schema, name, modifiers: Vec::new(), array: false, position })?;
        Ok(self.cast(value, ty))
    }

    /// The arguments in the order in which they are written, and of the types that the function takes.
    fn passed(&self, call: &ast::Call, mut given: Vec<Term>, resolved: &Resolved, listed: Option<usize>) -> Vec<Term> {
        let (parameters, is_routine) = (&resolved.function.parameters, resolved.function.is_users());
        let takes_array = parameters.iter().any(|parameter| parameter.pattern == Pattern::Array);
        for (place, &(at, ty)) in resolved.arguments.iter().enumerate() {
            let Some(term) = given.get_mut(at) else { continue };
            let pattern = parameters.get(if is_routine { at } else { place }).or(parameters.last());
            let ty = match pattern.map(|parameter| parameter.pattern) {
                _ if is_routine && listed.is_some_and(|first| at >= first) => ty.declared_element().unwrap_or(ty),
                Some(Pattern::Any) if !call.arguments[at].variadic || term.ty != Type::Unknown => continue,
                Some(Pattern::Element | Pattern::NonArray | Pattern::Compatible)
                    if term.ty.base() == ty.base() && !takes_array =>
                {
                    continue;
                }
                _ if takes_sequence(call, at) => continue,
                _ => ty,
            };
            *term = self.convert(term.clone(), ty);
        }
        given
    }

    /// With its schema, unless the bare name would now choose the same function for these arguments.
    fn function_name(&self, call: &ast::Call, values: &[Term], chosen: &Resolved, routine: Option<&Routine>) -> Text {
        let (schema, name) = routine.map_or(("pg_catalog", &call.name.name), |it| (it.schema.as_str(), &it.name));
        if routine.is_none() && self.now.functions.is_extension(name) {
            // It is found anywhere here, but in PostgreSQL only in the schema of its extension.
            let schema = call.name.schema.as_deref().unwrap_or("public");
            let is_found = self.now.search_path.iter().any(|searched| searched == schema);
            return text![(!is_found).then(|| text![quote_identifier(schema), "."]), quote_identifier(name)];
        }
        let is_alone = self.now.search_path.iter().all(|schema| self.now.catalog.routines(schema, name).is_empty());
        let is_found = (routine.is_none() && is_alone) || {
            let value = || ast::Expr { kind: ExprKind::Default, position: 0 };
            let argument = |it: &ast::Argument| ast::Argument { name: it.name.clone(), value: value(), ..*it };
            let bare = ast::Call {
                name: ast::ObjectName { database: None, schema: None, name: name.clone(), position: 0 },
                arguments: call.arguments.iter().map(argument).collect(),
                order_by: Vec::new(),
                filter: None,
                over: None,
                ..*call
            };
            let operands = Vec::from_iter(values.iter().map(Term::operand));
            let found = Binder::new(self.now, &mut Findings::standalone()).resolve(&bare, &operands, 0);
            found.is_ok_and(|found| found.function.routine() == chosen.function.routine())
        };
        text![(!is_found).then(|| text![quote_identifier(schema), "."]), quote_identifier(name)]
    }

    /// `None` for the forms that print as plain calls.
    fn standard_call(&self, call: &ast::Call, given: &[Term], resolved: &Resolved, ty: Type) -> Option<Term> {
        let name = call.name.name.as_str();
        let mut values = given.to_vec();
        resolved.arguments.iter().for_each(|(at, ty)| values[*at] = self.implied(given[*at].clone(), *ty));
        let value = |at: usize| values[at].text.clone();
        let after = |keyword: &str, at: usize| values.get(at).map(|term| text![keyword, term.clone()]);
        let word = |at: usize| match &call.arguments.get(at)?.value.kind {
            ExprKind::Literal(Literal::String(word)) => Some(word.as_str()),
            _ => None,
        };
        let operand = |at: usize| self.within(values[at].clone(), Within::Other);
        let text = match (name, values.len()) {
            ("current_time" | "current_timestamp" | "localtime" | "localtimestamp", _) | (_, 0) => {
                let digits = values.first().map(|digits| digits.text.clone().parenthesized(true));
                return Some(Term::new(text![name.to_uppercase(), digits], ty, Shape::Enclosed));
            }
            ("extract", 2) => {
                let field = word(0)?;
                let is_word = field.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
                text!["EXTRACT(", if is_word { field.into() } else { given[0].text.clone() }, " FROM ", value(1), ")"]
            }
            ("timezone", 2) => text!["(", operand(1), " AT TIME ZONE ", operand(0), ")"],
            ("overlaps", 4) => {
                text!["((", value(0), ", ", value(1), ") OVERLAPS (", value(2), ", ", value(3), "))"]
            }
            ("position", 2) => text!["POSITION((", value(1), ") IN (", value(0), "))"],
            ("substring", 2 | 3) if resolved.arguments[1].1.is_integer() => {
                text!["SUBSTRING(", value(0), " FROM ", value(1), after(" FOR ", 2), ")"]
            }
            ("substring", 3) => text!["SUBSTRING(", value(0), " SIMILAR ", value(1), " ESCAPE ", value(2), ")"],
            ("overlay", 3 | 4) => {
                text!["OVERLAY(", value(0), " PLACING ", value(1), " FROM ", value(2), after(" FOR ", 3), ")"]
            }
            ("btrim", _) => text!["TRIM(BOTH", after(" ", 1), " FROM ", value(0), ")"],
            ("ltrim", _) => text!["TRIM(LEADING", after(" ", 1), " FROM ", value(0), ")"],
            ("rtrim", _) => text!["TRIM(TRAILING", after(" ", 1), " FROM ", value(0), ")"],
            ("normalize", _) => text!["NORMALIZE(", value(0), word(1).map(|form| text![", ", form]), ")"],
            ("is_normalized", _) => text!["(", operand(0), " IS", word(1).map(|it| text![" ", it]), " NORMALIZED)"],
            _ => return None,
        };
        Some(Term::new(text, ty, Shape::Call))
    }
}

pub fn ordered(key: Text, item: &ast::OrderItem) -> Text {
    text![key, crate::binder::order::direction(item).suffix()]
}

fn takes_sequence(call: &ast::Call, at: usize) -> bool {
    at == 0 && matches!(&*call.name.name, "nextval" | "currval" | "setval")
}

/// The first of the arguments that are gathered into an array, if any are.
fn listed_from(call: &ast::Call, resolved: &Resolved, routine: Option<&Routine>) -> Option<usize> {
    let parameters = &resolved.function.parameters;
    let (is_variadic, count) = match (routine, parameters.last()) {
        (Some(routine), _) => (routine.is_variadic, routine.inputs.len()),
        (None, last) => (last.is_some_and(|it| it.variadic && it.pattern != Pattern::Any), parameters.len()),
    };
    let lists = call.arguments.len() >= count && call.arguments.iter().all(|it| !it.variadic && it.name.is_none());
    (is_variadic && lists).then(|| count - 1)
}

type Columns = Vec<(Option<String>, Type)>;

/// The type of a call as a value, and its columns as a relation.
fn result(resolved: &Resolved, routine: Option<&Routine>) -> Result<(Type, Columns)> {
    let mut columns = Vec::from_iter(resolved.returns.iter().map(|(name, ty)| (name.map(str::to_owned), *ty)));
    if let Some([(name, pattern)]) = routine.map(|routine| &routine.outputs[..]) {
        let ty = if let Pattern::Exact(declared) = pattern { *declared } else { columns[0].1 };
        columns[0] = (Some(name.clone()).filter(|name| !name.is_empty()), ty);
    }
    let field =
        |(name, ty): &(Option<String>, Type)| weir_types::Field { name: name.clone().unwrap_or_default(), ty: *ty };
    let ty = if let [(_, only)] = columns[..] { only } else { Type::row(columns.iter().map(field).collect())? };
    Ok((ty, columns))
}

fn offset_type(unit: FrameUnit, key: Type, given: Type) -> Type {
    match key {
        _ if unit != FrameUnit::Range => Type::Int8,
        _ if key.is_integer() && given.is_integer() => given,
        Type::Int2 | Type::Int4 | Type::Int8 | Type::Numeric(_) => key,
        Type::Float4 | Type::Float8 => Type::Float8,
        _ => Type::INTERVAL,
    }
}
