//! The `WITH` clauses of a job and of a run.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use weir_parser::ast::{NamedOption, OptionValue};
use weir_types::{Interval, Result, TimeZone, Timestamp, error};

use super::schedule::Schedule;
use crate::catalog::Job;
use crate::options::OptionList;

/// Steps read a parameter as the setting of its name after this. An option of that name gives it a default.
pub const PREFIX: &str = "job.";
/// The parameters that a run sets itself.
const OWN_PARAMETERS: [&str; 4] = ["run", "failed_step", "error", "error_code"];

const KNOWN: [&str; 6] = ["schedule", "time_zone", "retries", "retry_delay", "parallel", "keep_runs"];
const MOST_PARAMETERS: usize = 100;
const LONGEST_VALUE: usize = 8192;
const LONGEST_DELAY: Duration = Duration::from_secs(86_400);

/// By their names, without [`PREFIX`].
pub type Parameters = BTreeMap<String, String>;

pub struct JobOptions {
    schedule: Option<Schedule>,
    pub zone: TimeZone,
    pub retries: u32,
    pub retry_delay: Duration,
    pub parallel: u32,
    pub keep_runs: u32,
    pub defaults: Parameters,
}

impl JobOptions {
    pub fn of(job: &Job) -> Result<JobOptions> {
        let zone = JobOptions::timing(job).1.map_or(Ok(TimeZone::utc()), TimeZone::parse)?;
        let mut options = JobOptions { zone, ..JobOptions::default() };
        job.options.iter().try_for_each(|(name, text)| options.take(name, text)).map(|()| options)
    }

    /// Its schedule and the zone that this is read in, as they were written.
    pub fn timing(job: &Job) -> (Option<&str>, Option<&str>) {
        let find = |wanted: &str| job.options.iter().chain(&job.settings).find(|(name, _)| name == wanted);
        let zone = find("time_zone").or_else(|| find("TimeZone"));
        (find("schedule").map(|(_, text)| text.as_str()), zone.map(|(_, text)| text.as_str()))
    }

    /// Checks options, and gives them with those of `kept` that they do not replace.
    pub fn set(kept: &[(String, String)], given: &[NamedOption]) -> Result<Vec<(String, String)>> {
        let mut all = without(kept, given)?;
        for option in given {
            let (name, text) = (&option.name.name, value(option)?);
            JobOptions::default().take(name, text).map_err(|error| error.at(option.name.position))?;
            all.push((name.clone(), text.to_owned()));
        }
        check_count(all.iter().filter(|(name, _)| name.starts_with(PREFIX)).count()).map(|()| all)
    }

    pub fn reset(kept: &[(String, String)], given: &[NamedOption]) -> Result<Vec<(String, String)>> {
        if let Some(option) = given.iter().find(|option| option.value.is_some()) {
            return Err(error!(SYNTAX_ERROR, "RESET must not include values for parameters").at(option.name.position));
        }
        without(kept, given)
    }

    /// The first time of its schedule after this one.
    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        self.schedule.as_ref()?.next_after(time, &self.zone)
    }

    fn take(&mut self, name: &str, text: &str) -> Result<()> {
        let invalid = || error!(INVALID_PARAMETER_VALUE, "invalid value for parameter \"{name}\": \"{text}\"");
        let number = |range: RangeInclusive<u32>| {
            let hint = format!("Give a number from {} to {}.", range.start(), range.end());
            text.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| invalid().with_hint(hint))
        };
        match name {
            "schedule" => {
                let hint =
                    "Give minute, hour, day, month and weekday, such as '0 2 * * *', or a word such as '@daily'.";
                self.schedule =
                    Some(Schedule::parse(text).map_err(|fault| invalid().with_detail(fault).with_hint(hint))?);
            }
            "time_zone" => {
                self.zone =
                    TimeZone::parse(text).map_err(|_| invalid().with_hint("Give a zone such as 'Europe/Berlin'."))?;
            }
            "retries" => self.retries = number(0..=100)?,
            "parallel" => self.parallel = number(1..=64)?,
            "keep_runs" => self.keep_runs = number(1..=10_000)?,
            "retry_delay" => {
                let micros = Interval::parse(text).ok().and_then(|interval| u64::try_from(interval.span()).ok());
                let delay = micros.map(Duration::from_micros).filter(|delay| *delay <= LONGEST_DELAY);
                let hint = "Give an interval of up to a day, such as '5 minutes'.";
                self.retry_delay = delay.ok_or_else(|| invalid().with_hint(hint))?;
            }
            _ => drop(self.defaults.insert(parameter_name(name)?, text.to_owned())),
        }
        Ok(())
    }
}

impl Default for JobOptions {
    fn default() -> JobOptions {
        JobOptions {
            schedule: None,
            zone: TimeZone::utc(),
            retries: 0,
            retry_delay: Duration::from_secs(1),
            parallel: 4,
            keep_runs: 100,
            defaults: Parameters::new(),
        }
    }
}

/// Those of `RUN JOB`.
pub fn parameters(given: &[NamedOption]) -> Result<Parameters> {
    check_count(given.len())?;
    let mut parameters = Parameters::new();
    for option in given {
        let name = parameter_name(&option.name.name).map_err(|error| error.at(option.name.position))?;
        if parameters.insert(name.clone(), value(option)?.to_owned()).is_some() {
            let message = format!("parameter \"{name}\" specified more than once");
            return Err(error!(INVALID_PARAMETER_VALUE, "{message}").at(option.name.position));
        }
    }
    Ok(parameters)
}

/// Also checks the names of `given`.
fn without(kept: &[(String, String)], given: &[NamedOption]) -> Result<Vec<(String, String)>> {
    let defaults = Vec::from_iter(given.iter().map(|it| it.name.name.as_str()).filter(|name| name.starts_with(PREFIX)));
    check_count(defaults.len())?;
    OptionList::parameters(given, &[&KNOWN[..], &defaults].concat())?;
    Ok(kept.iter().filter(|(name, _)| given.iter().all(|option| option.name.name != *name)).cloned().collect())
}

fn parameter_name(written: &str) -> Result<String> {
    let name = written.strip_prefix(PREFIX).unwrap_or(written).to_lowercase();
    if OWN_PARAMETERS.contains(&name.as_str()) {
        return Err(error!(RESERVED_NAME, "parameter \"{PREFIX}{name}\" is set by the run itself")
            .with_hint("Choose another name."));
    }
    Ok(name)
}

fn value(NamedOption { name, value }: &NamedOption) -> Result<&str> {
    match value {
        Some(OptionValue::Text(text)) if text.len() <= LONGEST_VALUE => Ok(text),
        Some(OptionValue::Text(_)) => {
            let message = format!("the value of parameter \"{}\" is longer than {LONGEST_VALUE} bytes", name.name);
            Err(error!(PROGRAM_LIMIT_EXCEEDED, "{message}").at(name.position))
        }
        _ => Err(error!(SYNTAX_ERROR, "parameter \"{}\" requires a value", name.name).at(name.position)),
    }
}

fn check_count(count: usize) -> Result<()> {
    if count > MOST_PARAMETERS {
        return Err(error!(PROGRAM_LIMIT_EXCEEDED, "a job can have at most {MOST_PARAMETERS} parameters"));
    }
    Ok(())
}
