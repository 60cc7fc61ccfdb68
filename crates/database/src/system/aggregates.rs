//! `pg_aggregate`.

use weir_functions::Kind;
use weir_plan::{Aggregate, Routine, Support};
use weir_storage::Row;
use weir_types::{Named, Reg, Result, Value};

use super::builtin::{BuiltIn, built_ins};
use super::routines::routines;
use super::{OPERATORS, View, built_ins_named, pattern_oid, row};
use crate::session::Session;

const INTERNAL: u32 = 2281;
const FUNCTIONS: [&str; 8] =
    ["sfunc", "finalfunc", "combinefunc", "serialfunc", "deserialfunc", "msfunc", "minvfunc", "mfinalfunc"];

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[View {
    id: 2600, name: "pg_aggregate", rows: aggregates,
    columns: "aggfnoid regproc, aggkind char, aggnumdirectargs int2, aggtransfn regproc, aggfinalfn regproc, \
        aggcombinefn regproc, aggserialfn regproc, aggdeserialfn regproc, aggmtransfn regproc, aggminvtransfn regproc, \
        aggmfinalfn regproc, aggfinalextra bool, aggmfinalextra bool, aggfinalmodify char, aggmfinalmodify char, \
        aggsortop oid, aggtranstype oid, aggtransspace int4, aggmtranstype oid, aggmtransspace int4, agginitval text, \
        aggminitval text",
}];

fn aggregates(session: &mut Session) -> Result<Vec<Row>> {
    let is_aggregate = |it: &&BuiltIn| it.function.as_ref().is_some_and(|function| function.kind() == Kind::Aggregate);
    let built_in = built_ins().iter().filter(is_aggregate).map(|BuiltIn { oid, name, inputs, .. }| {
        let is_ordered = matches!(&**name, "percentile_cont" | "percentile_disc" | "mode");
        let (kind, direct) = if is_ordered { ("o", inputs.len() as i64 - 1) } else { ("n", 0) };
        let rest = row![false, false, "r", "r", 0, INTERNAL, 0, 0, 0, Value::Null, Value::Null];
        [row![function(session, *oid), kind, direct], FUNCTIONS.map(|_| function(session, 0)).into(), rest]
            .concat()
            .into()
    });
    let defined = routines(&session.context.catalog).filter_map(|it| Some(of_user(session, it, it.aggregate()?)));
    Ok(built_in.chain(defined).collect())
}

fn of_user(session: &Session, routine: &Routine, aggregate: &Aggregate) -> Row {
    let state = pattern_oid(aggregate.state);
    let functions = FUNCTIONS.map(|option| match aggregate.function(option) {
        None => function(session, 0),
        Some(Support::Routine(id)) => function(session, id.0),
        Some(Support::BuiltIn(name)) => {
            let nearest = built_ins_named(name).min_by_key(|overload| overload.inputs.first() != Some(&state));
            function(session, nearest.map_or(0, |overload| overload.oid))
        }
    });
    let is_set = |option| aggregate.option(option) == Some("true");
    let space = |option| aggregate.option(option).and_then(|bytes| bytes.parse::<i32>().ok()).unwrap_or(0);
    let modify = |option| match aggregate.option(option) {
        Some("shareable") => "s",
        Some("read_write") => "w",
        _ => "r",
    };
    let input = routine.input_patterns().next().map_or(0, pattern_oid);
    let sort =
        OPERATORS.iter().find(|it| Some(it.name) == aggregate.option("sortop") && [it.left, it.right] == [input; 2]);
    let rest = row! {
        is_set("finalfunc_extra"), is_set("mfinalfunc_extra"), modify("finalfunc_modify"), modify("mfinalfunc_modify"),
        sort.map_or(0, |operator| operator.oid), state, space("sspace"),
        aggregate.moving_state.map_or(0, pattern_oid), space("msspace"),
        aggregate.option("initcond"), aggregate.option("minitcond"),
    };
    [row![function(session, routine.id.0), "n", 0], functions.into(), rest].concat().into()
}

/// A `regproc`, which is `-` for 0.
fn function(session: &Session, oid: u32) -> Value {
    session.context.name_of(Reg::Proc, oid).map_or_else(|| Named::bare(0), |name| Named::new(oid, name)).into()
}
