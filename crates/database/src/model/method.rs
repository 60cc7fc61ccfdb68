//! The types of model that are trained from a query. A new one is a [`Method`] in [`METHODS`].

use weir_functions::ModelSignature;
use weir_parser::ast::NamedOption;
use weir_types::{Clock, Crew, Error, Purpose, Result, SystemClock, Type, Value, error};

use super::slot::Slot;
use super::stored::Writer;
use crate::catalog::{Training, Weights, WeightsOrigin};
use crate::options::OptionList;
use crate::session::Session;

/// The name of a trained model's one file.
pub(super) const FILE: &str = "model";

const METHODS: &[Method] = &[super::classifier::METHOD];
const UNSUPPORTED: [&str; 3] = ["kmeans", "linear", "logistic"];

pub struct Method {
    pub(super) name: &'static str,
    /// Besides `type`. Each is required.
    pub(super) options: &'static [&'static str],
    /// The type as which a column of the query is taken, given its name and whether it is the target.
    pub(super) column: fn(&str, Type, bool) -> Result<Type>,
    pub(super) signature: fn(&Training) -> ModelSignature,
    pub(super) start: fn(&Training, Crew) -> Box<dyn Learner>,
    /// From what a learner has given.
    pub(super) read: fn(&[u8]) -> Result<Box<dyn Predictor>>,
}

/// Its result must not depend on the order of the rows.
pub trait Learner {
    /// A row of the query. Tells whether it is of use.
    fn push(&mut self, row: &[Value]) -> Result<bool>;
    /// The bytes to store, with a version of their own.
    fn finish(self: Box<Self>) -> Result<Vec<u8>>;
}

pub trait Predictor: Send + Sync {
    fn predict(&self, inputs: &[Value], result: Type) -> Result<Value>;
    fn report(&self) -> Report;
    fn bytes(&self) -> usize;
}

/// For `sys.models`.
pub struct Report {
    pub labels: Vec<String>,
    pub coefficients: serde_json::Value,
    /// On rows that were held out. Null if there were too few.
    pub scores: serde_json::Value,
}

impl Method {
    pub fn of(training: &Training) -> Result<&'static Method> {
        Method::named(training.option("type").unwrap_or_default())
    }

    /// Checks a `WITH` clause, and gives it in one order.
    pub fn options(written: &[NamedOption]) -> Result<Vec<(String, String)>> {
        let Some(kind) = written.iter().find(|option| option.name.name == "type") else {
            OptionList::parameters(written, &Vec::from_iter(METHODS.iter().flat_map(Method::all_options)))?;
            return Err(error!(INVALID_PARAMETER_VALUE, "a model that is trained needs the option \"type\"")
                .with_hint("Write WITH (type = 'text_classifier', target = 'label')."));
        };
        let name = OptionList::parameters(std::slice::from_ref(kind), &["type"])?.text("type")?.unwrap_or_default();
        let method = Method::named(&name.to_lowercase()).map_err(|error| error.at(kind.name.position))?;
        let given = OptionList::parameters(written, &Vec::from_iter(method.all_options()))?;
        let option = |name: &str| {
            let missing = || error!(INVALID_PARAMETER_VALUE, "a {} needs the option \"{name}\"", method.name);
            let value = if name == "type" { method.name } else { given.text(name)?.ok_or_else(missing)? };
            Ok((name.to_owned(), value.to_owned()))
        };
        method.all_options().map(option).collect()
    }

    fn all_options(&self) -> impl Iterator<Item = &'static str> {
        ["type"].iter().chain(self.options).copied()
    }

    fn named(name: &str) -> Result<&'static Method> {
        METHODS.iter().find(|method| method.name == name).ok_or_else(|| match UNSUPPORTED.contains(&name) {
            true => Error::unsupported(format_args!("a model of type \"{name}\"")),
            false => error!(INVALID_PARAMETER_VALUE, "unrecognized type of model \"{name}\"").among(
                name,
                "types",
                &Vec::from_iter(METHODS.iter().map(|method| method.name)),
            ),
        })
    }
}

impl Training {
    /// Checks that rows with these columns are fit for a model with these options. It has no query yet.
    pub fn new(options: Vec<(String, String)>, columns: &[(&str, Type)]) -> Result<Training> {
        let mut training = Training { options, columns: Vec::new(), query: None };
        let (method, target) = (Method::of(&training)?, training.option("target"));
        let names = Vec::from_iter(columns.iter().map(|(name, _)| *name));
        if let Some((_, name)) = names.iter().enumerate().find(|(at, name)| names[..*at].contains(name)) {
            return Err(error!(DUPLICATE_COLUMN, "column \"{name}\" specified more than once"));
        }
        if let Some(target) = target.filter(|target| !names.contains(target)) {
            return Err(error!(UNDEFINED_COLUMN, "the model's rows have no column \"{target}\" for its target")
                .among(target, "columns", &names));
        }
        if names.iter().all(|name| Some(*name) == target) {
            return Err(error!(INVALID_PARAMETER_VALUE, "the model's rows have no column to learn from"));
        }
        let column = |(name, ty): &(&str, Type)| {
            Ok(((*name).to_owned(), (method.column)(name, ty.base(), Some(*name) == target)?))
        };
        training.columns = columns.iter().map(column).collect::<Result<_>>()?;
        Ok(training)
    }

    /// The place of that column.
    pub(super) fn target(&self) -> Option<usize> {
        self.columns.iter().position(|(name, _)| Some(name.as_str()) == self.option("target"))
    }

    /// Learns from a query's rows, and stores the result. `None` if no row is of any use.
    pub fn run(&self, session: &mut Session, mut rows: weir_exec::Cursor) -> Result<Option<Weights>> {
        let (shared, interrupt) = (session.shared.clone(), session.context.interrupt.clone());
        let (mut learner, mut count) = ((Method::of(self)?.start)(self, shared.crew(&interrupt)), 0);
        while let Some(row) = rows.next(session)? {
            count += u64::from(learner.push(row)?);
        }
        if count == 0 {
            return Ok(None);
        }
        let (bytes, mut writer) = (learner.finish()?, Writer::new(session)?);
        writer.begin_file(FILE);
        writer.write(session, &bytes)?;
        let (table, files) = writer.finish(session)?;
        let slot = Slot::holding(shared.models.load(Some(self), &files, Purpose::Write, &interrupt)?);
        let (files, origin) = (files.into_list(), WeightsOrigin::Rows(count));
        Ok(Some(Weights { table, files, created: SystemClock.now(), origin, slot }))
    }
}
