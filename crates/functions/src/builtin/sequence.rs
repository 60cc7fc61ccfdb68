//! Functions of sequences. They take an oid; the binder puts that in place of a sequence's name.

use weir_types::{Result, Value};

use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("nextval(sequence oid) -> int8", |a, call| Ok(call.context.next_value(a.int(0)? as u32)?.into()))
        .volatile()
        .about("Advances a sequence and returns its new value, which a rollback does not give back.")
        .example("nextval('orders_id_seq') > 0", "t"),
    scalar("currval(sequence oid) -> int8", |a, call| Ok(call.context.current_value(a.int(0)? as u32)?.into()))
        .volatile()
        .about("The value that this connection last drew from a sequence.")
        .example("nextval('orders_id_seq') = currval('orders_id_seq')", "t"),
    scalar("lastval() -> int8", |_, call| Ok(call.context.last_value()?.into()))
        .volatile()
        .about("The value that this connection last drew from any sequence.")
        .example("nextval('orders_id_seq') = lastval()", "t"),
    scalar("setval(sequence oid, value int8, is_called bool = true) -> int8", set_value)
        .volatile()
        .about("Sets a sequence's last value or, if is_called is false, its next.")
        .example("setval('orders_id_seq', 42)", "42"),
    scalar("pg_get_serial_sequence(table text, column text) -> text", |a, call| {
        Ok(call.context.serial_sequence(a.text(0)?, a.text(1)?)?.into())
    })
    .stable()
    .about("The name of the sequence that a serial or identity column owns.")
    .example("pg_get_serial_sequence('orders', 'id')", "public.orders_id_seq"),
];

fn set_value(a: &[Value], call: &Call) -> Result<Value> {
    call.context.set_value(a.int(0)? as u32, a.int(1)?, a.bool(2)?)?;
    a.value(1).cloned()
}
