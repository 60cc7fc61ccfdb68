//! The objects that make data. A role sees the edges of those that it may follow.

use std::sync::Arc;

use weir_parser::ast::{self, Cue, FlowInput, Statement};
use weir_plan::{Matcher, Numbered, ObjectId, PRIVATE_IDS, Table, TableColumn, TableKind, Variables};
use weir_types::{Field, Result, Type};

use super::flow::{Derived, Node, Variable, record, scalar};
use super::{Lineage, Survey};
use crate::catalog::{Dataflow, Job, Model, Offer};
use crate::database::Shared;
use crate::job::Graph;
use crate::session::SessionContext;

/// `NEW` in a step that runs for each row: the record, and then each hidden column under a name like `new._time`.
struct NewRow(Vec<(String, Type, Derived)>);

pub fn survey_all(context: &SessionContext, shared: &Shared, lineage: &mut Lineage) -> Result<()> {
    let (catalog, role) = (&context.catalog, context.role());
    let mut survey = |id, noun: &str, (schema, name): (&str, &str), fill: &dyn Fn(&mut Survey) -> Result<()>| {
        let mut survey = Survey::new(context, shared, id);
        fill(&mut survey)?;
        let via = format!("{noun} {}", survey.spelled(schema, name));
        survey.finish(&via, lineage)
    };
    for view in catalog.relations().into_iter().map(|relation| &relation.table) {
        if let Some(definition) = view.definition()
            && !context.is_foreign(&view.schema)
            && catalog.concerns(role, view.id)
        {
            survey(view.id, view.noun(), (&view.schema, &view.name), &|survey| {
                // For the bodies of its functions.
                survey.search_path.clone_from(&definition.search_path);
                survey.view(view)
            })?;
        }
    }
    for relation in catalog.relations().into_iter().map(|it| &it.table).filter(|it| catalog.concerns(role, it.id)) {
        let Some(matcher) = relation.matcher() else { continue };
        survey(relation.id, "matcher", (&relation.schema, &relation.name), &|survey| {
            survey.matcher(relation, matcher)
        })?;
    }
    for model in catalog.models().filter(|it| catalog.may_follow(role, it.id)) {
        survey(model.id, "model", (&model.schema, &model.name), &|survey| survey.model(model))?;
    }
    for flow in catalog.dataflows().filter(|it| catalog.may_follow(role, it.id)) {
        survey(flow.id, "dataflow", (&flow.schema, &flow.name), &|survey| survey.dataflow(flow))?;
    }
    for job in catalog.jobs().filter(|it| catalog.may_follow(role, it.id)) {
        survey(job.id, "job", (&job.schema, &job.name), &|survey| survey.job(job))?;
    }
    for pipe in catalog.pipes().filter(|it| it.kind().is_some() && catalog.may_follow(role, it.id)) {
        survey(pipe.id, pipe.duty.noun(), (&pipe.schema, &pipe.name), &|survey| survey.pipe(pipe))?;
    }
    Ok(())
}

impl Survey<'_> {
    fn matcher(&mut self, relation: &Table, matcher: &Matcher) -> Result<()> {
        // Those that it reads start with the key, which is all that its own key needs, and which no score rests on.
        let read = Vec::from_iter(matcher.positions().map(|position| Node::Column(matcher.table, position)));
        let sources = [(Matcher::KEY, &read[..1]), (Matcher::CLUSTER, &read[..]), (Matcher::SCORE, &read[1..])];
        sources.into_iter().try_for_each(|(own, from)| self.write(Node::Column(relation.id, own), from.to_vec()))
    }

    fn model(&mut self, model: &Model) -> Result<()> {
        let (examples, frame) = (model.examples(&self.catalog), self.flow.frame());
        let Some((query, node)) = examples.as_ref().and_then(Table::definition).zip(self.model_node(model.id)) else {
            return Ok(());
        };
        self.search_path.clone_from(&query.search_path);
        let outputs = self.traced(frame, |env| weir_plan::trace_view(query, env))?.unwrap_or_default();
        self.write(node, outputs.into_iter().flat_map(|(_, value)| value.whole).collect())
    }

    /// `None` for one that the role has no right on.
    pub(super) fn model_node(&self, id: ObjectId) -> Option<Node> {
        let model = self.catalog.model(id).filter(|_| self.catalog.concerns(self.context.role(), id))?;
        let name = format!("model {}", self.spelled(&model.schema, &model.name));
        Some(Node::Named(name.into(), Some("prediction".into())))
    }

    pub(super) fn job(&mut self, job: &Job) -> Result<()> {
        self.follow_settings(&job.settings);
        let steps = job.steps()?;
        for step in Graph::new(&steps)?.order.into_iter().map(|place| &steps[place]) {
            self.begin_step(&step.name.name);
            let frame = self.flow.frame();
            self.statement(&step.statement.node, (&Numbered(&[]), frame))?;
        }
        Ok(())
    }

    pub(super) fn dataflow(&mut self, dataflow: &Dataflow) -> Result<()> {
        self.follow_settings(&dataflow.settings);
        let offers = self.catalog.changes_for(dataflow.id);
        *self.offers.list.get_mut() =
            offers.map(|(stream, it)| Offer { source: it.source, kind: it.kind, stream: stream.clone() }).collect();
        let graph = weir_parser::parse_graph(&dataflow.graph)?;
        for stream in &graph.streams {
            let columns = self.columns(&stream.columns)?.unwrap_or_default();
            self.add_private(&stream.name.name, columns);
        }
        graph.windows.iter().try_for_each(|window| self.window(window, &graph))?;
        for step in &graph.steps {
            self.begin_step(&step.name.name);
            let cues = match &step.cue {
                Cue::On { input, .. } => Vec::from_iter(self.input(input)?.map(|table| Node::Rows(table.id))),
                Cue::Implied => dataflow.inputs.iter().map(|input| Node::Rows(input.stream)).collect(),
                Cue::Every(_) => Vec::new(),
            };
            self.touch(None, &cues)?;
            let row = if let Cue::On { input, for_each_row: true } = &step.cue { self.input(input)? } else { None };
            let new = NewRow(row.as_deref().map(NewRow::variables).transpose()?.unwrap_or_default());
            if let Statement::Do(block) = &step.statement.node {
                self.block(&block.body.text, new.0)?;
                continue;
            }
            let frame = self.flow.frame();
            new.0.iter().enumerate().try_for_each(|(slot, it)| self.flow.assign(Variable(frame, slot), &it.2))?;
            self.statement(&step.statement.node, (&new, frame))?;
        }
        Ok(())
    }

    fn window(&mut self, window: &ast::FlowWindow, graph: &ast::Graph) -> Result<()> {
        self.begin_step(&window.name.name);
        let Some(input) = self.input(&window.input)? else { return Ok(()) };
        let own = graph.streams.iter().find(|stream| input.is_private() && stream.name.name == input.name);
        let time = match own {
            Some(stream) => stream.watermark.as_ref().and_then(|it| input.column_position(&it.column.name)),
            None => self.catalog.relation(input.id).and_then(|it| it.watermark).map(|(position, _)| position),
        };
        let time = time.or_else(|| input.column_position("_time"));
        let ty = time.map_or(Type::TIMESTAMPTZ, |at| input.columns[at].ty);
        let bounds = ["window_start", "window_end"].into_iter().filter(|_| window.is_timed);
        let bounds = bounds.map(|name| TableColumn { hidden: true, ..TableColumn::new(name, ty) });
        let table = self.add_private(&window.name.name, input.columns.iter().cloned().chain(bounds).collect());
        for position in 0..table.columns.len() {
            let from = if position < input.columns.len() { Some(position) } else { time };
            self.write(Node::Column(table.id, position), Vec::from_iter(from.map(|at| Node::Column(input.id, at))))?;
        }
        Ok(())
    }

    fn add_private(&mut self, name: &str, columns: Vec<TableColumn>) -> Arc<Table> {
        let known = &self.private.private;
        let id = ObjectId(PRIVATE_IDS.start + known.len() as u32);
        let table = Arc::new(Table::new(id, String::new(), name.to_owned(), TableKind::System, columns));
        self.private.private = known.iter().cloned().chain([(table.clone(), 1.0)]).collect();
        table
    }

    fn input(&self, FlowInput { name, changes }: &FlowInput) -> Result<Option<Arc<Table>>> {
        let (named, Some(kind)) = (self.find(name)?, changes) else { return self.find(name) };
        let is_meant = |offer: &&Offer| named.as_ref().is_some_and(|it| it.id == offer.source) && offer.kind == *kind;
        Ok(self.offers.list.borrow().iter().find(is_meant).map(|offer| offer.stream.clone()))
    }
}

impl NewRow {
    fn variables(table: &Table) -> Result<Vec<(String, Type, Derived)>> {
        let read = |position| vec![Node::Column(table.id, position)];
        let fields = table.visible_columns().map(|(_, it)| Field { name: it.name.clone(), ty: it.ty });
        let new =
            ("new".to_owned(), Type::row(fields.collect())?, record(table.visible_columns().map(|it| read(it.0))));
        let hidden = table.columns.iter().enumerate().filter(|(_, column)| column.hidden);
        Ok([new]
            .into_iter()
            .chain(hidden.map(|(at, it)| (format!("new.{}", it.name), it.ty, scalar(read(at)))))
            .collect())
    }
}

impl Variables for NewRow {
    fn find(&self, parts: &[String]) -> Option<(weir_plan::Variable<'_>, usize)> {
        (1..=parts.len().min(2)).rev().find_map(|used| {
            let slot = self.0.iter().position(|(name, ..)| *name == parts[..used].join("."))?;
            Some((weir_plan::Variable { name: &self.0[slot].0, slot, ty: self.0[slot].1 }, used))
        })
    }
}
