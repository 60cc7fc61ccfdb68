//! Runs the statements of one seed on both sides, and shrinks those on which they differ.

use std::fmt;

use anyhow::{Result, anyhow, ensure};
use weir_slt::{Connection, Outcome, Request};

use crate::choices::{Choices, Dice};
use crate::grammar::{Schema, Statement};
use crate::verdict::{Difference, Verdict, shown, verdict};

const ENGINES: [&str; 2] = ["row", "columnar"];
const RESET: &str = "RESET ALL; SET client_min_messages = warning; DROP SCHEMA IF EXISTS generated CASCADE; \
    CREATE SCHEMA generated; SET search_path = generated; SET TimeZone = 'UTC'; SET synchronous_commit = off; \
    SET statement_timeout = '10s'; SET jit = off";
/// One write in so many is kept, for the statements after it to see.
const KEPT_WRITES: usize = 4;
/// One statement in so many repeats the last with other literals, and so may be run from the plan cache.
const ECHOES: usize = 7;
/// The most statements, and the most scripts, that are tried in shrinking one fault.
const SHRINKS: [usize; 2] = [600, 40];
const SHOWN_LINES: usize = 12;

/// The two databases. Each loses its schema `generated`, if it has one.
pub struct Sides {
    pub reference: Box<dyn Connection>,
    pub weir: Box<dyn Connection>,
}

#[derive(Default)]
pub struct Report {
    /// The statements whose rows agreed, how many of those had any, and the statements whose errors agreed.
    pub answered: usize,
    pub with_rows: usize,
    pub failed_alike: usize,
    /// Those whose outcomes differed in a way that SQL allows.
    pub open: usize,
    pub faults: Vec<Fault>,
}

/// A difference, shrunk. It shows as a script.
pub struct Fault {
    pub seed: u64,
    pub steps: Vec<String>,
    pub sql: String,
    engine: &'static str,
    outcomes: [Vec<String>; 2],
}

/// Both sides' outcomes of a statement, from the first engine that does not agree.
struct Finding {
    verdict: Verdict,
    engine: &'static str,
    outcomes: [Outcome; 2],
}

impl Sides {
    /// Adds the outcome of this seed's first statements to the report.
    pub fn compare(&mut self, seed: u64, statements: usize, report: &mut Report) -> Result<()> {
        let schema = Schema::new(Dice::seeded(seed));
        let mut steps = schema.steps.clone();
        self.start_over(&steps)?;
        let mut last = Choices::default();
        for number in 0..statements {
            let mut dice = Dice::seeded(seed << 32 | (number as u64 + 1));
            if number % ECHOES == ECHOES - 1 {
                dice = Dice::replaying(last.with_other_literals(&mut dice));
            }
            let (statement, choices) = schema.statement(dice);
            last = choices.clone();
            let finding = self.try_statement(&statement)?;
            match (finding.verdict, &finding.outcomes[0]) {
                (Verdict::Open, _) => report.open += 1,
                (Verdict::Same, Err(_)) => report.failed_alike += 1,
                (Verdict::Same, Ok(answer)) => {
                    report.answered += 1;
                    report.with_rows += usize::from(answer.count > 0);
                    if !statement.written.is_empty() && number % KEPT_WRITES == 0 && !statement.sql.contains("DELETE") {
                        self.take_step(&statement.sql)?;
                        steps.push(statement.sql);
                    }
                }
                (Verdict::Differs(difference), _) => {
                    let statement = self.shrink_statement(&schema, statement, choices, &difference)?;
                    report.faults.push(self.shrink_script(seed, &steps, &statement, &difference)?);
                    self.start_over(&steps)?;
                }
            }
        }
        Ok(())
    }

    fn start_over(&mut self, steps: &[String]) -> Result<()> {
        for side in [&mut self.reference, &mut self.weir] {
            require(&mut **side, RESET)?;
        }
        steps.iter().try_for_each(|step| self.take_step(step))
    }

    fn take_step(&mut self, sql: &str) -> Result<()> {
        let [expected, actual] = [&mut self.reference, &mut self.weir].map(|side| run(&mut **side, sql, false).err());
        ensure!(expected.is_some() == actual.is_some(), "{sql}\nexpected: {expected:?}\nactual: {actual:?}");
        Ok(())
    }

    fn try_statement(&mut self, statement: &Statement) -> Result<Finding> {
        let expected = outcome(&mut *self.reference, statement, true)?;
        let mut worst: Option<(Verdict, &str, Outcome)> = None;
        for engine in ENGINES {
            require(&mut *self.weir, &format!("SET weir.engine = '{engine}'"))?;
            let actual = outcome(&mut *self.weir, statement, worst.is_none())?;
            let verdict = verdict(statement, &expected, &actual);
            if worst
                .as_ref()
                .is_none_or(|(known, ..)| verdict != Verdict::Same && !matches!(known, Verdict::Differs(_)))
            {
                worst = Some((verdict, engine, actual));
            }
        }
        let (verdict, engine, actual) = worst.expect("there are engines");
        Ok(Finding { verdict, engine, outcomes: [expected, actual] })
    }

    fn still_differs(&mut self, statement: &Statement, difference: &Difference) -> Result<bool> {
        Ok(matches!(self.try_statement(statement)?.verdict, Verdict::Differs(found) if found == *difference))
    }

    fn shrink_statement(
        &mut self,
        schema: &Schema,
        mut statement: Statement,
        mut choices: Choices,
        difference: &Difference,
    ) -> Result<Statement> {
        let (mut tried, mut place, mut has_shrunk) = (std::collections::HashSet::new(), 0, false);
        'places: while tried.len() < SHRINKS[0] {
            let Some(candidates) = choices.simplified(place) else {
                if !std::mem::take(&mut has_shrunk) {
                    break;
                }
                place = 0;
                continue;
            };
            for candidate in candidates {
                let (shorter, drawn) = schema.statement(Dice::replaying(candidate));
                let is_new = shorter.sql.len() < statement.sql.len() && tried.insert(shorter.sql.clone());
                if is_new && self.still_differs(&shorter, difference)? {
                    (statement, choices, has_shrunk) = (shorter, drawn, true);
                    continue 'places;
                }
            }
            place += 1;
        }
        Ok(statement)
    }

    /// Drops the steps that concern other tables, and then ever shorter runs of those that define nothing.
    fn shrink_script(
        &mut self,
        seed: u64,
        steps: &[String],
        statement: &Statement,
        kind: &Difference,
    ) -> Result<Fault> {
        let mut finding = self.try_statement(statement)?;
        let mut holds = |steps: &[String]| -> Result<bool> {
            // A kept write may go differently on other rows.
            let found = self.start_over(steps).ok().map(|()| self.try_statement(statement)).transpose()?;
            let found = found.filter(|found| matches!(&found.verdict, Verdict::Differs(found) if found == kind));
            Ok(found.map(|found| finding = found).is_some())
        };
        let named =
            steps.iter().filter(|step| step.starts_with("CREATE VIEW derived") && statement.sql.contains("derived"));
        let needed: Vec<&str> = named.chain([&statement.sql]).flat_map(|sql| tables_in(sql)).collect();
        let is_relevant = |step: &&String| tables_in(step).all(|table| needed.contains(&table));
        let relevant: Vec<String> = steps.iter().filter(is_relevant).cloned().collect();
        let mut steps = if holds(&relevant)? { relevant } else { steps.to_vec() };
        let (mut length, mut start) = (steps.len(), 0);
        for _ in 0..SHRINKS[1] {
            if start >= steps.len() {
                (length, start) = (length / 2, 0);
            }
            if length == 0 {
                break;
            }
            let is_kept =
                |(at, step): &(usize, &String)| !(start..start + length).contains(at) || step.starts_with("CREATE T");
            let fewer: Vec<String> = steps.iter().enumerate().filter(is_kept).map(|(_, step)| step.clone()).collect();
            if fewer.len() < steps.len() && holds(&fewer)? {
                steps = fewer;
            } else {
                start += length;
            }
        }
        let outcomes = finding.outcomes.each_ref().map(|outcome| shown(outcome, statement.ordered));
        Ok(Fault { seed, steps, sql: statement.sql.clone(), engine: finding.engine, outcomes })
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "-- seed {}", self.seed)?;
        self.steps.iter().try_for_each(|step| writeln!(f, "{step};"))?;
        writeln!(f, "SET weir.engine = '{}';\n{};", self.engine, self.sql)?;
        let [expected, actual] = &self.outcomes;
        let same = expected.iter().zip(actual).take_while(|(one, other)| one == other).count().saturating_sub(1);
        for (side, lines) in [("expected", expected), ("Weir", actual)] {
            writeln!(f, "-- {side}, from line {}:", same + 1)?;
            lines.iter().skip(same).take(SHOWN_LINES).try_for_each(|line| writeln!(f, "--   {line}"))?;
        }
        Ok(())
    }
}

/// The names of the generated tables that the text has.
fn tables_in(sql: &str) -> impl Iterator<Item = &str> {
    let is_table = |word: &&str| {
        matches!(*word, "samples" | "derived") || word.strip_prefix('t').is_some_and(|it| it.parse::<u8>().is_ok())
    };
    sql.split(|c: char| !c.is_ascii_alphanumeric()).filter(is_table)
}

/// A write is undone, and its outcome includes the rows that it left.
fn outcome(side: &mut dyn Connection, statement: &Statement, describe: bool) -> Result<Outcome> {
    if statement.written.is_empty() {
        return Ok(run(side, &statement.sql, describe));
    }
    require(side, "BEGIN")?;
    let outcome = run(side, &statement.sql, describe).and_then(|mut answer| {
        for table in &statement.written {
            answer.rows.extend(run(side, &format!("SELECT 'left', * FROM {table}"), false)?.rows);
        }
        Ok(answer)
    });
    require(side, "ROLLBACK").map(|()| outcome)
}

fn run(side: &mut dyn Connection, sql: &str, describe: bool) -> Outcome {
    side.run(&Request::Sql { sql: sql.to_owned(), describe })
}

fn require(side: &mut dyn Connection, sql: &str) -> Result<()> {
    run(side, sql, false).map(drop).map_err(|error| anyhow!("{sql}: {} {}", error.code, error.message))
}
