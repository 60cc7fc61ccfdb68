//! The choice of a statement by its first word, and the statements that wrap or maintain others.

use weir_types::{Error, Result, error};

use super::Parser;
use crate::ast::{Execute, Explain, MaintainedTable, Maintenance, Prepare, Statement};

/// Statements of PostgreSQL and of Weir that are refused by their first word.
const REFUSED: &[&str] = &["age", "disaggregate", "load", "publish", "run", "security"];

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Result<Statement> {
        match self.peek(0) {
            "copy" => self.copy(),
            "import" => self.import(),
            "sync" => self.synchronize(),
            "call" => self.call_statement(),
            "do" => self.do_statement(),
            _ if self.at_access_statement() => self.access_statement(),
            "create" | "alter" | "drop" if matches!(self.peek(1), "type" | "domain") => self.type_statement(),
            "create" | "alter" | "drop" if self.peek(1) == "database" => self.database_statement(),
            "create" | "alter" | "drop" if self.peek(1) == "extension" => self.extension_statement(),
            "create" | "alter" | "drop" if self.peek(1) == "statistics" => self.statistics_statement(),
            "alter" if self.peek(1) == "dataflow" => self.alter_dataflow(),
            "alter" if self.peek(1) == "expectation" => self.alter_expectation(),
            "alter" if self.peek(1) == "job" => self.alter_job(),
            "alter" if self.peek(1) == "text" => self.alter_search(),
            "alter" if self.peek(1) == "model" => self.alter_model(),
            "alter" if self.peek(1) == "token" => self.alter_token(),
            "alter" if let Some(kind) = self.federated_kind(1) => self.alter_federated(kind),
            "run" if self.peek(1) == "job" => self.run_job(),
            "create" => self.create(),
            "drop" => self.drop_objects(),
            "truncate" => self.truncate(),
            "alter" => self.alter(),
            "begin" | "start" => self.begin(),
            "commit" | "end" | "rollback" | "abort" => self.finish(),
            "savepoint" => self.expect("savepoint").and_then(|()| self.name()).map(Statement::Savepoint),
            "release" => self.expect("release").and_then(|()| self.savepoint_name()).map(Statement::Release),
            "lock" => self.lock(),
            "refresh" => self.refresh(),
            "comment" => self.comment(),
            "reindex" => self.reindex(),
            "cluster" => self.cluster(),
            "declare" => self.declare(),
            "subscribe" => Ok(Statement::Subscribe(Box::new(self.subscribe()?))),
            "fetch" | "move" => self.fetch(),
            "close" => self.close(),
            "listen" | "unlisten" | "notify" => self.notification(),
            "set" => self.set(),
            "reset" => self.shown_setting().map(Statement::Reset),
            "show" | "plan" | "apply" if self.peek(1) == "definitions" => self.deployment(),
            "show" if self.peek(1) == "create" => self.show_create(),
            "show" if self.peek(1) == "tables" && self.peek(2) == "from" => {
                self.expect_all(&["show", "tables", "from"])?;
                self.object_name().map(Statement::ShowTables)
            }
            "show" => self.shown_setting().map(Statement::Show),
            "prepare" => self.prepare(),
            "execute" => self.execute().map(Statement::Execute),
            "deallocate" => self.deallocate(),
            "discard" => self.discard(),
            "explain" => self.explain(),
            "vacuum" => self.maintenance(&["full", "freeze", "verbose", "analyze"]).map(Statement::Vacuum),
            "analyze" | "analyse" => self.maintenance(&["verbose"]).map(Statement::Analyze),
            "checkpoint" => self.expect("checkpoint").map(|()| Statement::Checkpoint),
            word if REFUSED.contains(&word) => Err(self.unsupported(&word.to_uppercase())),
            _ => self.data_statement(),
        }
    }

    fn prepare(&mut self) -> Result<Statement> {
        if self.peek(1) == "transaction" && !matches!(self.peek(2), "as" | "(") {
            return Err(self.unsupported("PREPARE TRANSACTION"));
        }
        self.advance();
        let name = self.name()?;
        let parameter_types = self.optional_list(Self::type_name)?;
        self.expect("as")?;
        let statement = self.sourced(Self::data_statement)?;
        Ok(Statement::Prepare(Box::new(Prepare { name, parameter_types, statement })))
    }

    pub(super) fn execute(&mut self) -> Result<Execute> {
        self.advance();
        Ok(Execute { name: self.name()?, arguments: self.optional_list(Self::expr)? })
    }

    fn deallocate(&mut self) -> Result<Statement> {
        self.advance();
        if self.class(1).is_some() {
            self.eat("prepare");
        }
        Ok(Statement::Deallocate(if self.eat("all") { None } else { Some(self.name()?) }))
    }

    fn discard(&mut self) -> Result<Statement> {
        if self.eat_all(&["discard", "sequences"]) {
            return Ok(Statement::DiscardSequences);
        }
        if self.eat_all(&["discard", "temp"]) || self.eat_all(&["discard", "temporary"]) {
            return Ok(Statement::DiscardTemp);
        }
        if self.eat_all(&["discard", "plans"]) {
            return Ok(Statement::DiscardPlans);
        }
        self.expect_all(&["discard", "all"]).map(|()| Statement::DiscardAll)
    }

    fn explain(&mut self) -> Result<Statement> {
        self.advance();
        let listed = self.at("(") && !self.at_parenthesized_query();
        let options = if listed { self.utility_options()? } else { self.bare_options(&["analyze", "verbose"])? };
        let position = self.position();
        let statement = match self.peek(0) {
            "execute" => Statement::Execute(self.execute()?),
            "declare" => match self.declare()? {
                Statement::Declare(declare) => Statement::Query(Box::new(declare.query)),
                _ => return Err(Error::unsupported("EXPLAIN SUBSCRIBE").at(position)),
            },
            "subscribe" => return Err(self.unsupported("EXPLAIN SUBSCRIBE")),
            "refresh" => return Err(self.unsupported("EXPLAIN REFRESH")),
            "create" => match self.create()? {
                statement @ (Statement::CreateTableAs(_) | Statement::CreateLiveView(_)) => statement,
                Statement::CreateTableAsExecute(_) => {
                    return Err(self.unsupported("EXPLAIN of CREATE TABLE AS EXECUTE"));
                }
                Statement::CreateMaterializedView(_) => return Err(self.unsupported("EXPLAIN of a materialized view")),
                _ => {
                    return Err(error!(
                        SYNTAX_ERROR,
                        "of the forms of CREATE, only TABLE AS and LIVE VIEW have a plan"
                    )
                    .at(position));
                }
            },
            _ => self.data_statement()?,
        };
        let statement = self.selected_into(statement)?;
        Ok(Statement::Explain(Box::new(Explain { options, statement })))
    }

    /// `words` are the options that may stand without parentheses.
    fn maintenance(&mut self, words: &[&str]) -> Result<Maintenance> {
        self.advance();
        let options = if self.at("(") { self.utility_options()? } else { self.bare_options(words)? };
        let table = |parser: &mut Self| {
            Ok(MaintainedTable { name: parser.object_name()?, columns: parser.optional_list(Self::name)? })
        };
        Ok(Maintenance { options, tables: if self.at_statement_end() { Vec::new() } else { self.list(table)? } })
    }
}
