//! `CREATE` and `ALTER DATAFLOW`.

use weir_types::{Error, Result, error};

use super::Parser;
use crate::ast::{
    AppendedView, Constraints, CreateDataflow, Cue, DataflowChange, DataflowStatement, FlowInput, FlowStep, FlowWindow,
    Graph, Ident, ObjectName, PrivateStream, Sourced, Statement,
};
use crate::lexer::Kind;

/// Reads the text of a [`CreateDataflow::graph`] again.
pub fn parse_graph(sql: &str) -> Result<Graph> {
    let mut parser = Parser::new(sql);
    let graph = parser.graph()?;
    if parser.at_end() { Ok(graph) } else { Err(parser.unexpected()) }
}

impl Parser<'_> {
    pub(super) fn create_dataflow(&mut self, or_replace: bool) -> Result<Statement> {
        self.advance();
        let (if_not_exists, name) = (self.unless_replacing(or_replace)?, self.object_name()?);
        let (mut partition, mut options) = (self.partition_key()?, self.with_options()?);
        let graph = self.sourced(Self::graph)?;
        if partition.is_empty() {
            partition = self.partition_key()?;
        }
        options.extend(self.with_options()?);
        let create = CreateDataflow { name, or_replace, if_not_exists, graph, partition, options };
        Ok(Statement::Dataflow(DataflowStatement::Create(Box::new(create)).into()))
    }

    /// Tells `INSERT INTO STREAM ... FROM ISTREAM(t)`, which has just been read, from a statement that runs once.
    pub(super) fn standing(&mut self, statement: Statement, position: usize) -> Statement {
        let reads_changes = std::mem::take(&mut self.reads_changes);
        if !reads_changes || !matches!(&statement, Statement::Insert(insert) if insert.into_stream) {
            return statement;
        }
        let statement = Sourced { node: statement, text: self.text_from(position).to_owned() };
        let step = FlowStep { name: Ident { name: String::new(), position }, cue: Cue::Implied, statement, position };
        Statement::Dataflow(DataflowStatement::Shorthand(Box::new(step)).into())
    }

    pub(super) fn appended_view(&mut self) -> Result<Statement> {
        self.skip(3);
        let table = self.object_name()?;
        let columns = if self.at_parenthesized_query() { Vec::new() } else { self.optional_list(Self::name)? };
        self.has_keep = false;
        let query = self.sourced(Self::query)?;
        if !self.has_keep {
            return Err(error!(SYNTAX_ERROR, "INSERT INTO TABLE needs a query with KEEP")
                .with_hint("Add a window such as KEEP 1 HOUR. To insert rows just once, leave out the word TABLE.")
                .at(self.position()));
        }
        Ok(Statement::Dataflow(
            DataflowStatement::AppendedView(Box::new(AppendedView { table, columns, query })).into(),
        ))
    }

    pub(super) fn alter_dataflow(&mut self) -> Result<Statement> {
        self.skip(2);
        let (if_exists, name) = (self.if_exists(), self.object_name()?);
        let change = match self.peek(0) {
            "pause" => self.expect("pause").map(|()| DataflowChange::Pause)?,
            "resume" => self.expect("resume").map(|()| DataflowChange::Resume)?,
            "skip" => self.expect("skip").map(|()| DataflowChange::Skip)?,
            "rename" => self.expect_all(&["rename", "to"]).and_then(|()| self.name()).map(DataflowChange::Rename)?,
            "owner" => self.expect_all(&["owner", "to"]).and_then(|()| self.role_name()).map(DataflowChange::Owner)?,
            "set" | "reset" if self.peek(1) == "(" => {
                let hint = "CREATE OR REPLACE DATAFLOW changes options, and keeps the position.";
                return Err(self.unsupported("ALTER DATAFLOW of options").with_hint(hint));
            }
            _ => self.expect_all(&["set", "schema"]).and_then(|()| self.name()).map(DataflowChange::Schema)?,
        };
        Ok(Statement::Dataflow(DataflowStatement::Alter { name, if_exists, change }.into()))
    }

    fn partition_key(&mut self) -> Result<Vec<Ident>> {
        if !self.eat_phrase("partition", &["by"])? {
            return Ok(Vec::new());
        }
        self.parenthesized_list(|parser| match parser.peek(1) {
            "," | ")" if parser.is_name(0) => parser.name(),
            _ => Err(parser.unsupported("PARTITION BY anything but the names of columns")),
        })
    }

    fn graph(&mut self) -> Result<Graph> {
        let mut graph = Graph::default();
        if self.eat("as") {
            let name = Ident { name: String::new(), position: self.position() };
            graph.steps.push(self.step_statement(name, Cue::Implied)?);
            return Ok(graph);
        }
        self.parenthesized_list(|parser| {
            match parser.peek(0) {
                "stream" => graph.streams.push(parser.private_stream()?),
                "window" => graph.windows.push(parser.flow_window()?),
                "step" => graph.steps.push(parser.flow_step()?),
                _ => return Err(parser.unexpected().with_hint("Each part of a dataflow is a STREAM, WINDOW or STEP.")),
            }
            Ok(())
        })?;
        Ok(graph)
    }

    fn private_stream(&mut self) -> Result<PrivateStream> {
        self.advance();
        let name = self.name()?;
        let table = ObjectName { database: None, schema: None, name: name.name.clone(), position: name.position };
        let (mut columns, mut constraints, mut watermark) = (Vec::new(), Constraints::default(), None);
        self.parenthesized_list(|parser| {
            let position = parser.position();
            if watermark.is_none() && parser.at_all(&["watermark", "for"]) {
                return parser.watermark().map(|found| watermark = Some(found));
            }
            let column =
                (!parser.at_table_constraint()).then(|| parser.column(&table, &mut constraints)).transpose()?;
            let is_plain = constraints == Constraints::default();
            let Some(column) = column.filter(|it| is_plain && it.identity.is_none() && it.generation.is_none()) else {
                return Err(Error::unsupported("a constraint or a generated column in a private stream").at(position));
            };
            columns.push(column);
            Ok(())
        })?;
        Ok(PrivateStream { name, columns, watermark })
    }

    fn flow_window(&mut self) -> Result<FlowWindow> {
        self.advance();
        let name = self.name()?;
        self.expect("on")?;
        let (input, is_timed) = (self.flow_input()?, self.either("range", "rows")?);
        Ok(FlowWindow { name, input, is_timed, size: self.expr()?, slide: self.after("slide", Self::expr)? })
    }

    fn flow_step(&mut self) -> Result<FlowStep> {
        self.advance();
        let name = self.label()?;
        let cue = match self.either("on", "every")? {
            true => Cue::On { input: self.flow_input()?, for_each_row: self.eat_phrase("for", &["each", "row"])? },
            false => Cue::Every(self.expr()?),
        };
        self.expect("as")?;
        self.step_statement(name, cue)
    }

    fn flow_input(&mut self) -> Result<FlowInput> {
        Ok(match self.changes()? {
            Some((kind, name)) => FlowInput { name, changes: Some(kind) },
            None => FlowInput { name: self.object_name()?, changes: None },
        })
    }

    fn step_statement(&mut self, name: Ident, cue: Cue) -> Result<FlowStep> {
        let position = self.position();
        // This also keeps dataflows from nesting.
        if matches!(self.peek(0), "create" | "alter" | "drop" | "explain") {
            let message = format!("{} cannot be a step of a dataflow", self.peek(0).to_uppercase());
            return Err(error!(INVALID_OBJECT_DEFINITION, "{message}").at(position));
        }
        let end = self.step_end(|ahead| match cue {
            Cue::Implied => ahead.at_all(&["partition", "by"]) || ahead.at_all(&["with", "("]),
            _ => ahead.at_comma_before(Self::at_flow_part),
        });
        let statement = self.statement_up_to(end, "part of a dataflow", Self::statement)?;
        Ok(FlowStep { name, cue, statement, position })
    }

    fn at_flow_part(&self) -> bool {
        matches!(self.kind(1), Kind::Word | Kind::QuotedName)
            && matches!((self.peek(0), self.peek(2)), ("step", "on" | "every") | ("window", "on") | ("stream", "("))
    }
}
