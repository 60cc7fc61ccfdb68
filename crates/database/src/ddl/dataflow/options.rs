//! The `WITH` clause of a dataflow.

use weir_parser::ast::{CreateDataflow, ObjectName};
use weir_plan::{ObjectId, TableKind};
use weir_storage::LockMode;
use weir_types::{Error, Result, error};

use crate::ddl::names::check_not_system;
use crate::options::OptionList;
use crate::session::Session;

const KNOWN: [&str; 6] = ["batch", "start", "on_error", "recovery", "owns", "parallelism"];
const MOST_LANES: usize = 64;

pub struct FlowOptions<'a> {
    pub by_row: bool,
    pub starts_earliest: bool,
    pub skips_errors: bool,
    /// `None` if `PARTITION BY` leaves it open.
    pub lanes: Option<usize>,
    /// With weak recovery, the names of its tables.
    owns: Option<(&'a str, usize)>,
}

impl<'a> FlowOptions<'a> {
    pub fn new(create: &'a CreateDataflow) -> Result<FlowOptions<'a>> {
        let options = OptionList::parameters(&create.options, &KNOWN)?;
        let place = |name: &str| create.options.iter().find(|it| it.name.name == name).map_or(0, |it| it.name.position);
        let invalid = |name: &str, text: &str, hint: &str| {
            error!(INVALID_PARAMETER_VALUE, "invalid value for parameter \"{name}\": \"{text}\"")
                .with_hint(hint)
                .at(place(name))
        };
        let choose = |name: &str, default: &str, other: &str| options.choose(name, [default, other], invalid);
        let needs = |name: &str, other: &str| {
            error!(INVALID_PARAMETER_VALUE, "parameter \"{name}\" needs {other}").at(place(name))
        };
        let lanes = match options.text("parallelism")? {
            Some(_) if create.partition.is_empty() => return Err(needs("parallelism", "PARTITION BY")),
            Some(text) => Some(
                text.parse()
                    .ok()
                    .filter(|lanes| (1..=MOST_LANES).contains(lanes))
                    .ok_or_else(|| invalid("parallelism", text, &format!("Give a number from 1 to {MOST_LANES}.")))?,
            ),
            None => create.partition.is_empty().then_some(1),
        };
        let owns = match (choose("recovery", "strong", "weak")?, options.text("owns")?) {
            (true, None) => {
                return Err(
                    needs("recovery", "\"owns\" if it is weak").with_hint("List the tables that the steps write.")
                );
            }
            (false, Some(_)) => return Err(needs("owns", "recovery = 'weak'")),
            (_, owns) => owns.map(|text| (text, place("owns"))),
        };
        Ok(FlowOptions {
            by_row: choose("batch", "transaction", "row")?,
            starts_earliest: choose("start", "now", "earliest")?,
            skips_errors: choose("on_error", "pause", "skip")?,
            lanes,
            owns,
        })
    }

    /// A lane for each core.
    pub fn usual_lanes() -> usize {
        std::thread::available_parallelism().map_or(1, usize::from).min(MOST_LANES)
    }

    /// Finds the tables of `owns`, and waits for whoever is writing them.
    pub fn lock_owned(&self, session: &mut Session) -> Result<Option<Vec<ObjectId>>> {
        let Some((text, position)) = self.owns else { return Ok(None) };
        let placed = |mut error: Error| {
            error.position = Some(position);
            error
        };
        let names = weir_parser::parse_names(text).map_err(placed)?;
        let mut owned =
            names.iter().map(|name| lock_table(session, name).map_err(placed)).collect::<Result<Vec<_>>>()?;
        owned.sort_unstable();
        owned.dedup();
        Ok(Some(owned))
    }
}

fn lock_table(session: &mut Session, name: &ObjectName) -> Result<ObjectId> {
    session.find_holder(name)?.map_or(Ok(()), |found| session.context.require_owner(found.table.id))?;
    let table = session.require_relation(name, LockMode::Exclusive)?.table;
    session.context.require_owner(table.id)?;
    check_not_system(&table)?;
    if table.kind != (TableKind::Table { unlogged: false }) || weir_plan::is_temporary(&table.schema) {
        return Err(error!(WRONG_OBJECT_TYPE, "a dataflow cannot own \"{}\"", table.name)
            .with_detail("It owns only tables, and none that is temporary or unlogged."));
    }
    Ok(table.id)
}
