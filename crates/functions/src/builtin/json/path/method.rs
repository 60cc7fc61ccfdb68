//! The methods of a path's items, such as `.size()`.

use weir_types::json::path::Method;
use weir_types::json::{Jsonb, Kind, Node};
use weir_types::{Numeric, SqlState, Type, Value};

use super::walk::{Flow, Halt, Item, Scope, Sink, Walk, misfit, pass_number};

impl Walk<'_> {
    pub fn method(&self, method: Method, item: Item, scope: Scope, next: Sink) -> Flow {
        let only = |kinds: &str| format!("jsonpath item method .{}() can only be applied to {kinds}", method.name());
        let number = || item.as_number().ok_or_else(|| not_numeric(only("a numeric value")));
        let result = match method {
            Method::Abs => number()?.abs(),
            Method::Ceiling => number()?.ceil()?,
            Method::Floor => number()?.floor()?,
            Method::Double => self.double(item)?.ok_or_else(|| not_numeric(only("a string or numeric value")))?,
            Method::Size => match item.of(Kind::Array) {
                Some(array) => (array.count() as i64).into(),
                None if self.strict => return scope.unfit(SqlState::SQL_JSON_ARRAY_NOT_FOUND, &only("an array")),
                None => Numeric::ONE,
            },
            Method::Type => {
                let name = match item {
                    Item::Json(node) => Jsonb::string(node.kind().name()),
                    Item::Time(moment) => Jsonb::string(&moment.ty.to_string()),
                };
                return next(Item::Json(name.root()));
            }
            Method::KeyValue => {
                let wrong = || misfit(SqlState::SQL_JSON_OBJECT_NOT_FOUND, only("an object"));
                return self.pairs(item.of(Kind::Object).ok_or_else(wrong)?, next);
            }
        };
        pass_number(&result, next)
    }

    fn double(&self, item: Item) -> Result<Option<Numeric>, Halt> {
        let wrong =
            |kind, problem| not_numeric(format!("{kind} argument of jsonpath item method .double() is {problem}"));
        if let Some(number) = item.as_number() {
            number.to_f64().map_err(|_| wrong("numeric", "out of range for type double precision"))?;
            return Ok(Some(number));
        }
        let Some(text) = item.as_str() else { return Ok(None) };
        match Value::parse(text, Type::Float8, self.call.context.locale()) {
            Ok(Value::Float8(float)) if float.is_finite() => Ok(Some(Numeric::from_f64(float))),
            _ => Err(wrong("string", "not a valid representation of a double precision number")),
        }
    }

    /// An object for each member, whose `id` tells the object that it came from: by its place in the document, or
    /// else by a number beyond any place.
    fn pairs(&self, object: Node, next: Sink) -> Flow {
        let (document, start) = (self.root.as_bytes().as_ptr_range(), object.as_bytes().as_ptr());
        let id = if document.contains(&start) {
            (start.addr() - document.start.addr()) as i128
        } else {
            self.objects.set(self.objects.get() + 1);
            i128::from(self.objects.get()) * 10_000_000_000
        };
        let id = Jsonb::number(&Numeric::new(id, 0));
        object.members().try_for_each(|(key, value)| {
            let key = Jsonb::string(key);
            let pair = Jsonb::object([("id", id.root()), ("key", key.root()), ("value", value)].into_iter())?;
            next(Item::Json(pair.root()))
        })
    }
}

fn not_numeric(message: String) -> Halt {
    misfit(SqlState::NON_NUMERIC_SQL_JSON_ITEM, message)
}
