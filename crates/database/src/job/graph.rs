//! The order among a job's steps, and which statements may be one.

use hashbrown::HashMap;
use weir_parser::ast::{DatabaseStatement, Ident, JobStep, Statement};
use weir_types::{Error, Result, error};

use crate::session::{command_name, steers_transaction, uses_client};

const MOST_STEPS: usize = 1000;

/// Steps go by their place in the job's text.
pub struct Graph {
    /// For each step, those that it waits for.
    pub needs: Vec<Vec<usize>>,
    /// Every step, after all that it waits for.
    pub order: Vec<usize>,
}

impl Graph {
    pub fn new(steps: &[JobStep]) -> Result<Graph> {
        if let Some(step) = steps.get(MOST_STEPS) {
            return Err(
                error!(PROGRAM_LIMIT_EXCEEDED, "a job can have at most {MOST_STEPS} steps").at(step.name.position)
            );
        }
        let mut places = HashMap::new();
        for (place, step @ JobStep { name: Ident { name, position }, .. }) in steps.iter().enumerate() {
            if places.insert(name.as_str(), place).is_some() {
                return Err(error!(DUPLICATE_OBJECT, "step \"{name}\" specified more than once").at(*position));
            }
            check_statement(step)?;
        }
        if let Some(first) = steps.first().filter(|_| steps.iter().all(|step| step.on_failure)) {
            let message = "a job needs a step that is not ON FAILURE";
            return Err(error!(INVALID_OBJECT_DEFINITION, "{message}").at(first.name.position));
        }
        let find = |Ident { name, position }: &Ident| match places.get(name.as_str()) {
            Some(place) if steps[*place].on_failure => {
                Err(error!(INVALID_OBJECT_DEFINITION, "no step can come after \"{name}\", which runs ON FAILURE")
                    .at(*position))
            }
            Some(place) => Ok(*place),
            None => {
                let error = error!(UNDEFINED_OBJECT, "step \"{name}\" does not exist").at(*position);
                Err(error.suggesting(name, steps.iter().map(|step| step.name.name.as_str())))
            }
        };
        let needs: Vec<Vec<_>> =
            steps.iter().map(|step| step.after.iter().map(find).collect()).collect::<Result<_>>()?;
        Ok(Graph { order: ordered(steps, &needs)?, needs })
    }
}

/// A walk in depth, whose path is the cycle if it meets one.
fn ordered(steps: &[JobStep], needs: &[Vec<usize>]) -> Result<Vec<usize>> {
    let (mut order, mut is_placed) = (Vec::new(), vec![false; steps.len()]);
    for first in 0..steps.len() {
        let mut path = Vec::from_iter((!is_placed[first]).then(|| (first, needs[first].iter())));
        while let Some((step, unseen)) = path.last_mut() {
            let Some(&next) = unseen.find(|next| !is_placed[**next]) else {
                is_placed[*step] = true;
                order.extend(path.pop().map(|(step, _)| step));
                continue;
            };
            if let Some(start) = path.iter().position(|(step, _)| *step == next) {
                let cycle = path[start..].iter().map(|(step, _)| *step).chain([next]);
                let (cycle, name) = (Vec::from_iter(cycle.map(|step| &*steps[step].name.name)), &steps[next].name);
                return Err(error!(INVALID_OBJECT_DEFINITION, "step \"{}\" would wait for itself", name.name)
                    .with_detail(format!("The cycle is: {}.", cycle.join(" AFTER ")))
                    .at(name.position));
            }
            path.push((next, needs[next].iter()));
        }
    }
    Ok(order)
}

fn check_statement(step: &JobStep) -> Result<()> {
    use Statement as S;
    const ALONE: &str = "Each step has a session of its own. Put statements that belong together into a DO block.";
    const IS_TRANSACTION: &str = "Each step is one transaction, which also records that the step is done.";
    let hint = match &step.statement.node {
        statement if steers_transaction(statement) => IS_TRANSACTION,
        statement if uses_client(statement) => "A step has no client. Name a file in place of STDIN or STDOUT.",
        S::Database(it) if matches!(**it, DatabaseStatement::Create { .. } | DatabaseStatement::Drop { .. }) => {
            IS_TRANSACTION
        }
        S::CreateIndex(create) if create.concurrently => "Each step is one transaction. Leave out CONCURRENTLY.",
        S::Drop(drop) if drop.concurrently => "Each step is one transaction. Leave out CONCURRENTLY.",
        S::RunJob(_) => "Put the steps of both jobs into one.",
        S::Subscribe(_) | S::DeclareSubscription(_) => "It would never end.",
        S::Set(_) | S::Reset(_) | S::SetTransaction(_) | S::SetSnapshot(_) | S::SetSessionCharacteristics(_) => ALONE,
        S::SetConstraints { .. } | S::Prepare(_) | S::Execute(_) | S::Deallocate(_) => ALONE,
        S::Declare(_) | S::Fetch(_) | S::Close(_) | S::Listen(_) | S::Unlisten(_) => ALONE,
        S::DiscardAll | S::DiscardPlans | S::DiscardSequences | S::DiscardTemp => ALONE,
        statement => return crate::transfer::check_options(statement),
    };
    Err(refusal(step).with_hint(hint))
}

fn refusal(JobStep { statement, position, .. }: &JobStep) -> Error {
    let command =
        if let Statement::RunJob(_) = statement.node { "RUN JOB".into() } else { command_name(&statement.text) };
    let this = if uses_client(&statement.node) { "this " } else { "" };
    error!(INVALID_OBJECT_DEFINITION, "{this}{command} cannot be a step of a job").at(*position)
}
