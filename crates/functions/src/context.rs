//! What a function may know of the connection that calls it.

use std::sync::Arc;

use weir_types::{Budget, Error, Interrupt, Locale, Meaning, Reg, Result, Timestamp, Type, Value};

use crate::Routines;

/// The caller's side of a function call. An immutable function uses only the interrupt, and a zoned one the zone too.
pub trait Context {
    /// The time zone, and the start of the transaction as `now`.
    fn locale(&self) -> &Locale;
    fn statement_time(&self) -> Timestamp;
    fn clock_time(&self) -> Timestamp;
    /// Uniform in `[0, 1)`.
    fn random(&self) -> f64;
    /// Makes the values of [`Context::random`] repeatable.
    fn seed_random(&self, _seed: u64) -> Result<()> {
        Err(Error::unsupported("seeding random() outside a connection"))
    }
    fn interrupt(&self) -> &Interrupt;
    /// What large values are charged to. With `None`, they are never refused.
    fn budget(&self) -> Option<&Budget>;
    /// `None` if there is no such setting.
    fn setting(&self, name: &str) -> Result<Option<String>>;
    /// Returns the new value as `SHOW` prints it. An absent value resets the setting.
    fn set_setting(&self, name: &str, value: Option<&str>, local: bool) -> Result<String>;
    /// The role whose rights count now.
    fn user(&self) -> &str;
    fn session_user(&self) -> &str {
        self.user()
    }
    /// Whether an error may tell the user the values in a table's column.
    fn may_see(&self, _table: u32, _position: usize) -> bool {
        true
    }
    fn database(&self) -> &str;
    fn process_id(&self) -> i32;
    /// The schemas of the search path that exist; with `implicit`, also those that are searched unasked.
    fn search_path(&self, implicit: bool) -> Vec<String>;
    /// The oid of the relation, index or sequence with this name, written as in SQL.
    fn relation_oid(&self, _name: &str) -> Result<u32> {
        Err(Error::unsupported("looking a relation up outside a connection"))
    }
    /// The type of a record that a function has returned as plain `record`.
    fn shape_of(&self, _record: &[Value]) -> Option<Type> {
        None
    }
    /// Set for a live view that calls users' functions.
    fn routines(&self) -> Option<&Arc<dyn Routines>> {
        None
    }
    /// While a function that consults tables runs, the digest for the parameter at this place.
    fn digest(&self, _place: usize) -> Option<crate::Digest> {
        None
    }
    /// The one with this name, written as in SQL, or with this oid, if the user may run it.
    fn model(&self, _name: &str) -> Result<Arc<dyn crate::Model>> {
        Err(Error::unsupported("looking a model up outside a connection"))
    }
    fn backend(&self) -> Option<&dyn crate::Backend> {
        None
    }
    /// The oid of the object of this kind with this name, written as in SQL.
    fn object_id(&self, _kind: Reg, _name: &str) -> Result<u32> {
        Err(Error::unsupported("looking an object up outside a connection"))
    }
    /// The object's name as SQL writes it, with its schema if the search path would not find it.
    fn object_name(&self, _kind: Reg, _oid: u32) -> Option<String> {
        None
    }
    /// What a user's text search configuration or dictionary is.
    fn object_meaning(&self, _kind: Reg, oid: u32) -> Result<Meaning> {
        Err(Error::unsupported(format_args!("looking up text search object {oid} in an index or a live view"))
            .with_hint("There, one that is not built in must be named by a constant."))
    }
    /// Tells the client, if there is one.
    fn notice(&self, _notice: Error) {}
    /// Advances the sequence with this oid.
    fn next_value(&self, _sequence: u32) -> Result<i64> {
        Err(no_sequences())
    }
    /// Likewise for an identity column, whatever the user's privileges on the sequence.
    fn next_identity(&self, sequence: u32) -> Result<i64> {
        self.next_value(sequence)
    }
    /// The value that this connection last drew from the sequence, or set it to.
    fn current_value(&self, _sequence: u32) -> Result<i64> {
        Err(no_sequences())
    }
    /// The current value of the sequence that this connection last drew from.
    fn last_value(&self) -> Result<i64> {
        Err(no_sequences())
    }
    /// Unless `is_called`, the value is also the next that the sequence gives.
    fn set_value(&self, _sequence: u32, _value: i64, _is_called: bool) -> Result<()> {
        Err(no_sequences())
    }
    /// The qualified name of the sequence that a column owns. The table's name is written as in SQL.
    fn serial_sequence(&self, _table: &str, _column: &str) -> Result<Option<String>> {
        Err(no_sequences())
    }
}

fn no_sequences() -> Error {
    Error::unsupported("using a sequence outside a connection")
}

/// A context with no connection behind it, for callers that evaluate only immutable and zoned functions.
///
/// Time stands still at the locale's `now`, and there is no user, schema, setting or chance.
#[derive(Clone, Default)]
pub struct FixedContext {
    locale: Locale,
    interrupt: Interrupt,
    budget: Option<Budget>,
    routines: Option<Arc<dyn Routines>>,
}

impl FixedContext {
    pub fn new(locale: Locale, interrupt: Interrupt) -> FixedContext {
        FixedContext { locale, interrupt, budget: None, routines: None }
    }

    pub fn with_budget(self, budget: Option<&Budget>) -> FixedContext {
        FixedContext { budget: budget.cloned(), ..self }
    }

    pub fn with_routines(self, routines: Option<Arc<dyn Routines>>) -> FixedContext {
        FixedContext { routines, ..self }
    }
}

impl Context for FixedContext {
    fn locale(&self) -> &Locale {
        &self.locale
    }

    fn statement_time(&self) -> Timestamp {
        self.locale.now
    }

    fn clock_time(&self) -> Timestamp {
        self.locale.now
    }

    fn random(&self) -> f64 {
        0.0
    }

    fn interrupt(&self) -> &Interrupt {
        &self.interrupt
    }

    fn budget(&self) -> Option<&Budget> {
        self.budget.as_ref()
    }

    fn routines(&self) -> Option<&Arc<dyn Routines>> {
        self.routines.as_ref()
    }

    fn setting(&self, _: &str) -> Result<Option<String>> {
        Ok(None)
    }

    fn set_setting(&self, _: &str, _: Option<&str>, _: bool) -> Result<String> {
        Err(Error::unsupported("changing a setting outside a connection"))
    }

    fn user(&self) -> &str {
        ""
    }

    fn database(&self) -> &str {
        ""
    }

    fn process_id(&self) -> i32 {
        0
    }

    fn search_path(&self, _: bool) -> Vec<String> {
        Vec::new()
    }
}
