//! The survey of one maker: what names mean for it, and the edges that its writes come to.
//!
//! Its statements are bound late, so one may read a table that an earlier one has yet to create. Such a table is
//! **sketched** in a copy of the catalog that only the survey has.

use std::cell::RefCell;
use std::sync::Arc;

use hashbrown::HashMap;
use weir_functions::Context;
use weir_parser::ast::{ObjectName, TEMP_SCHEMA};
use weir_parser::quote_identifier;
use weir_plan::{Environment, ObjectId, PRIVATE_IDS, StepNames, Table, TableColumn, TableKind, is_temporary};
use weir_types::{ARRAY_OID_BIT, Privileges, Reg, Result, Text};

use super::flow::{Flow, Node};
use super::reach::Touch;
use super::routine::Calls;
use super::{Edge, Lineage, Place};
use crate::catalog::{Catalog, Change, Offers, Planning, Relation, is_system_schema};
use crate::database::Shared;
use crate::session::SessionContext;
use crate::settings::split_names;

/// Where temporary tables are sketched. No connection has it.
const TEMPORARY: &str = "pg_temp_sketched";

pub struct Survey<'a> {
    pub context: &'a SessionContext,
    pub shared: &'a Shared,
    pub catalog: Arc<Catalog>,
    maker: ObjectId,
    pub search_path: Vec<String>,
    /// A dataflow's own streams and windows, and its change streams.
    pub private: StepNames,
    pub offers: Offers,
    pub flow: Flow,
    pub calls: Calls,
    step: Option<Text>,
    /// Each with its step, and what it is computed from.
    writes: Vec<(Option<Text>, Node, Vec<Node>)>,
    /// If set, it gathers every write, the private ones too.
    pub touches: Option<Vec<Touch>>,
    sketched: u32,
}

impl<'a> Survey<'a> {
    pub fn new(context: &'a SessionContext, shared: &'a Shared, maker: ObjectId) -> Survey<'a> {
        let (search_path, private, offers, calls, step, writes, touches, sketched) = Default::default();
        let (catalog, flow) = (context.catalog.clone(), Flow::new(shared.budget.reservation()));
        Survey {
            context,
            shared,
            catalog,
            maker,
            search_path,
            private,
            offers,
            flow,
            calls,
            step,
            writes,
            touches,
            sketched,
        }
    }

    /// Takes up the search path, if the settings have one.
    pub fn follow_settings(&mut self, settings: &[(String, String)]) {
        let Some((_, path)) = settings.iter().find(|(name, _)| name == "search_path") else { return };
        let owner = self.catalog.owner(self.maker);
        let meant = |name: String| if name == "$user" { self.catalog.role_name(owner).to_owned() } else { name };
        let mut path = Vec::from_iter(split_names(path, ',').into_iter().flatten().map(meant));
        path.retain(|name| {
            self.catalog.schema(name).is_some() && self.catalog.allows_in_schema(owner, name, Privileges::USAGE)
        });
        let implicit = [TEMPORARY, "pg_catalog"].into_iter().filter(|name| !path.iter().any(|it| it == name));
        self.search_path = implicit.map(str::to_owned).chain(path.iter().cloned()).collect();
    }

    pub fn begin_step(&mut self, name: &str) {
        (self.step, self.calls) = (Some(name).filter(|name| !name.is_empty()).map(Text::from), Calls::default());
    }

    /// `None` for text that is at fault, or that cannot be bound before it runs.
    pub fn bind<T>(&self, bind: impl FnOnce(&Environment<'_>) -> Result<T>) -> Result<Option<T>> {
        self.context.interrupt.check()?;
        let catalog = &Planning {
            catalog: &self.catalog,
            store: &self.shared.store,
            user: None,
            found: &RefCell::default(),
            offers: Some(&self.offers),
            step: Some(&self.private).filter(|names| !names.private.is_empty()),
            answers_from_views: false,
        };
        let (functions, search_path) = (&self.shared.functions, &self.search_path);
        match bind(&Environment {
            catalog,
            functions,
            search_path,
            context: self.context,
            expand: &[],
            files: None,
            remote: None,
        }) {
            // The classes of running out of resources, and of being cancelled.
            Err(error) if ["53", "57"].iter().any(|class| error.code.as_str().starts_with(class)) => Err(error),
            bound => Ok(bound.ok()),
        }
    }

    pub fn is_remote(&self, name: &ObjectName) -> bool {
        name.database.as_ref().is_some_and(|first| first != self.context.database())
    }

    pub fn find(&self, name: &ObjectName) -> Result<Option<Arc<Table>>> {
        if self.is_remote(name) {
            return Ok(None);
        }
        Ok(self.bind(|env| Ok(env.find_table(name.schema.as_deref(), &name.name)))?.flatten())
    }

    /// The table that `CREATE TABLE` of this name would make: the one that is there, or else a sketch.
    pub fn sketch(&mut self, name: &ObjectName, columns: Vec<TableColumn>) -> Arc<Table> {
        let schema = self.creation_schema(name).to_owned();
        if let Some(existing) = self.catalog.holder(&schema, &name.name).filter(|_| !is_temporary(&schema)) {
            return existing.table.clone();
        }
        self.sketched += 1;
        let (id, kind) = (ObjectId(ARRAY_OID_BIT - self.sketched), TableKind::Table { unlogged: false });
        let relation = Relation::new(Table::new(id, schema, name.name.clone(), kind, columns), Vec::new());
        let table = relation.table.clone();
        Arc::make_mut(&mut self.catalog).apply(&Change::Put(relation.into()));
        table
    }

    /// The relation as a whole, whether or not it exists.
    pub fn rows_of(&self, name: &ObjectName) -> Result<Node> {
        Ok(match (self.find(name)?, &name.database) {
            (Some(table), None) => Node::Rows(table.id),
            (_, Some(_)) => Node::Named(name.to_string().into(), None),
            (None, None) => Node::Named(self.spelled(self.creation_schema(name), &name.name), None),
        })
    }

    pub fn touch(&mut self, target: Option<&Node>, from: &[Node]) -> Result<()> {
        let Some(touches) = &mut self.touches else { return Ok(()) };
        touches.push((self.step.clone().unwrap_or_else(|| "".into()), target.cloned(), from.to_vec()));
        self.flow.charge(from)
    }

    /// That of a node's relation, even if only the maker sees it.
    pub fn relation_name(&self, node: &Node) -> Option<Text> {
        let (Node::Column(id, _) | Node::Rows(id)) = node else { return Some(self.place(node)?.relation) };
        if !self.is_private(*id) {
            return Some(self.place(&Node::Rows(*id))?.relation);
        }
        let own = self.private.private.iter().map(|(table, _)| table).find(|table| table.id == *id);
        Some(Text::from(&*quote_identifier(&own.or(self.catalog.relation(*id).map(|it| &it.table))?.name)))
    }

    pub fn write(&mut self, target: Node, from: Vec<Node>) -> Result<()> {
        self.touch(Some(&target), &from)?;
        match target {
            Node::Column(relation, _) | Node::Rows(relation) if self.is_private(relation) => {
                self.flow.feed(target, &from)?;
                self.flow.feed(Node::Rows(relation), &from)
            }
            _ => self.flow.charge(&from).map(|()| self.writes.push((self.step.clone(), target, from))),
        }
    }

    /// Adds the edges of which the role may see both ends.
    pub fn finish(self, via: &str, lineage: &mut Lineage) -> Result<()> {
        let (via, mut places) = (Text::from(via), HashMap::new());
        let mut place = |node: &Node| places.entry(node.clone()).or_insert_with(|| self.place(node)).clone();
        for (step, target, from) in &self.writes {
            self.context.interrupt.check()?;
            let Some(target) = place(target) else { continue };
            for source in self.flow.sources(from).iter().filter_map(&mut place) {
                lineage.add(Edge { target: target.clone(), source, via: via.clone(), step: step.clone() })?;
            }
        }
        Ok(())
    }

    /// With its schema, unless that is on the connection's search path.
    pub fn spelled(&self, schema: &str, name: &str) -> Text {
        let name = quote_identifier(name);
        match self.context.search_path(true).iter().any(|searched| searched == schema) {
            true => Text::from(&*name),
            false => format!("{}.{name}", quote_identifier(schema)).into(),
        }
    }

    fn creation_schema<'n>(&'n self, name: &'n ObjectName) -> &'n str {
        let first = self.search_path.iter().find(|schema| !is_system_schema(schema) && !is_temporary(schema));
        match name.schema.as_deref() {
            Some(TEMP_SCHEMA) => TEMPORARY,
            written => written.or(first.map(String::as_str)).unwrap_or("public"),
        }
    }

    /// Whether only the maker sees the relation, which is then a way between others.
    fn is_private(&self, relation: ObjectId) -> bool {
        PRIVATE_IDS.contains(&relation.0)
            || self.catalog.relation(relation).is_some_and(|it| it.table.schema == TEMPORARY)
    }

    fn place(&self, node: &Node) -> Option<Place> {
        let (id, mut position) = match node {
            Node::Column(relation, position) => (*relation, Some(*position)),
            Node::Rows(relation) => (*relation, None),
            Node::Named(name, column) => return Some(Place { relation: name.clone(), column: column.clone() }),
            Node::Variable(..) => return None,
        };
        let mut table = &self.catalog.relation(id).filter(|_| !self.is_private(id))?.table;
        if let Some(changes) = self.catalog.change_stream(id) {
            position = position.filter(|at| *at < changes.width(table));
            table = &self.catalog.relation(changes.source)?.table;
        }
        let column = position.and_then(|at| table.columns.get(at)).map(|column| Text::from(&*column.name));
        if self.context.catalog.relation(table.id).is_none() {
            return Some(Place { relation: self.spelled(&table.schema, &table.name), column });
        }
        let (catalog, role) = (&self.catalog, self.context.role());
        let may_read = catalog.owns(role, table.id)
            || match position {
                Some(position) => catalog.allows_column(role, table.id, position, Privileges::SELECT),
                None => catalog.allows_any_column(role, table.id, Privileges::SELECT),
            };
        Some(Place {
            relation: self
                .context
                .name_of(Reg::Class, table.id.0)
                .filter(|_| may_read && catalog.reaches(role, table.id))?
                .into(),
            column,
        })
    }
}
