//! The function registry, the casts, and PostgreSQL's built-in functions, operators and aggregates.
//!
//! The binder asks a [`Registry`] which overload a call means. An engine then runs the [`Function`] by its kind:
//! [`Function::call`], [`Function::accumulator`] or [`Function::rows`]. To add a function, add a [`Definition`] to
//! the table of its family under `builtin/`.

mod absent;
mod accumulator;
mod analytic;
mod arguments;
mod binding;
mod builtin;
mod cast;
mod consult;
mod context;
mod definition;
mod function;
mod intrinsic;
mod model;
mod parameter;
mod recent;
mod registry;
mod relational;
mod resolve;
mod routine;
mod windowing;

pub use accumulator::Accumulator;
pub use analytic::Analytic;
pub use arguments::Arguments;
pub use binding::Binding;
pub use builtin::extension::unaccent::without_accents;
pub use builtin::json::write_json;
pub use builtin::quality::email::is_email;
pub use builtin::{AdvisoryLock, Backend, SERVER_VERSION};
pub use builtin::{percentile, type_id};
pub use cast::{Coercion, can_cast, cast, cast_is_noop, cast_volatility};
pub use consult::{Consultation, Digest, Digester};
pub use context::{Context, FixedContext};
pub use definition::{Definition, aggregate, record, scalar, table};
pub use function::{Body, Call, Example, Function, FunctionRef, Kind, RowSource, Volatility};
pub use intrinsic::Intrinsic;
pub use model::{Model, ModelSignature, ModelUse};
pub use parameter::{Parameter, Pattern};
pub use registry::{Registry, Resolved};
pub use relational::{RowSink, relational};
pub use routine::{RoutineCall, Routines};
pub use windowing::{Grid, session_end, session_gap, time_value};
