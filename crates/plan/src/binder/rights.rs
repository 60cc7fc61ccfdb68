//! Gathers what each role must be allowed for a statement to run.
//!
//! Inside a view's query the **reader** is the view's owner, and elsewhere it is the user. Naming a relation opens a
//! need for the reader, and each reference to one of its columns adds to that. A superuser's needs are left out, so a
//! statement that only superusers have a part in has none.

use std::collections::BTreeSet;
use std::sync::Arc;

use weir_types::{Error, Privileges, Result, error};

use super::scope::Field;
use super::table::relation_of;
use super::{Binder, Findings, Tuning};
use crate::{
    Authority, ColumnSet, Command, Environment, Matcher, Need, ObjectId, Parameters, RelationNeed, Table, TableKind,
};

#[derive(Default)]
pub struct Demands {
    /// Each with its reader.
    relations: Vec<(Option<ObjectId>, RelationNeed)>,
    others: Vec<Need>,
    /// `None` outside any view.
    reader: Option<ObjectId>,
    /// In a live view's query, its owner stands in for the user.
    user: Option<ObjectId>,
    pub(super) writing: Option<Writing>,
    /// A relation of which its reader is kept from seeing some rows.
    pub(super) guarded: Option<Arc<Table>>,
    /// The live views whose needs have been gathered.
    live_views: BTreeSet<ObjectId>,
}

/// The write that is being bound. Positions are those of the table that holds the rows.
pub(super) struct Writing {
    /// The relation that the statement names, the views beneath it, and last the table.
    steps: Vec<Step>,
    pub privileges: Privileges,
    columns: BTreeSet<(Privileges, usize)>,
    /// The columns that references to the named relation have meant. Some may be of another scan of it.
    pub referenced: ColumnSet,
    /// Whether `ON CONFLICT` names a key, which is a way to read it.
    pub names_key: bool,
}

struct Step {
    reader: Option<ObjectId>,
    table: Arc<Table>,
    /// For each of its columns, that column's position in the table.
    places: Vec<Option<usize>>,
}

/// What the owners under a live view must be allowed. It fails if one of them may see only some rows, since the
/// view's upkeep sees all.
pub fn live_view_needs(view: &Arc<Table>, env: &Environment) -> Result<Vec<Need>> {
    let mut findings = Findings::new(Parameters::None, Tuning::ToData);
    Binder::new(*env, &mut findings).demand_upkeep(view)?;
    Ok(findings.demands.into_needs())
}

impl Environment<'_> {
    /// For a name that is written with its schema.
    pub(crate) fn check_schema(&self, schema: Option<&str>, position: usize) -> Result<()> {
        match schema.map(|schema| self.schema(schema)).zip(self.catalog.authority()) {
            Some((schema, authority)) if !authority.may_use_schema(schema) => {
                Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied for schema {schema}").at(position))
            }
            _ => Ok(()),
        }
    }
}

impl<'a> Binder<'a> {
    /// `None` for text that is only being stored, or that is planned for no one in particular.
    pub(super) fn authority(&self) -> Option<&'a dyn Authority> {
        self.env.catalog.authority().filter(|_| self.found.tuning == Tuning::ToData)
    }

    pub(super) fn reader(&self, authority: &dyn Authority) -> ObjectId {
        self.found.demands.role(self.found.demands.reader, authority)
    }

    /// Binds a view's own text.
    pub(super) fn inside_view<T>(&mut self, view: &Table, bind: impl FnOnce(&mut Self) -> T) -> T {
        let inner = self.authority().and_then(|authority| reader_inside(view, authority));
        self.reading_as(inner, bind)
    }

    pub(super) fn reading_as<T>(&mut self, inner: Option<ObjectId>, bind: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.found.demands.reader, inner);
        let bound = bind(self);
        self.found.demands.reader = outer;
        bound
    }

    pub(super) fn demand(&mut self, table: &Arc<Table>, privileges: Privileges) {
        self.demand_of(self.found.demands.reader, table, privileges);
    }

    pub(super) fn demand_all_columns(&mut self, table: &Arc<Table>) {
        self.demand(table, Privileges::SELECT);
        if let Some(need) = self.found.demands.find(self.found.demands.reader, table.id) {
            need.columns.extend(table.visible_columns().map(|(position, _)| (Privileges::SELECT, position)));
        }
    }

    pub(super) fn demand_call(&mut self, function: ObjectId) {
        let Some(authority) = self.env.catalog.authority() else { return };
        let role = self.found.demands.role(None, authority);
        if !authority.is_superuser(role) {
            self.found.demands.add(Need::Function { function, role });
        }
    }

    /// Reading a live view's stored rows takes all that running its query would.
    pub(super) fn demand_upkeep(&mut self, view: &Arc<Table>) -> Result<()> {
        if let Some(matcher) = view.matcher() {
            return self.demand_matched(view, matcher);
        }
        let (TableKind::LiveView(definition), Some(authority)) = (&view.kind, self.authority()) else { return Ok(()) };
        if !self.found.demands.live_views.insert(view.id) || self.is_all_superusers(view, authority) {
            return Ok(());
        }
        let mut findings = Findings { depth: self.found.depth + 1, ..Findings::new(Parameters::None, Tuning::ToData) };
        findings.demands.user = Some(authority.owner(view.id));
        findings.demands.live_views = std::mem::take(&mut self.found.demands.live_views);
        let mut binder = Binder::new(Environment { expand: &[], ..self.env }, &mut findings);
        binder.reach(0, 0)?;
        binder.view_query(definition)?;
        if let Some(guarded) = &findings.demands.guarded {
            let (noun, name) = (guarded.noun(), &guarded.name);
            return Err(Error::unsupported("a live view over rows that are hidden from its owner")
                .with_detail(format!("Live view \"{}\" would see every row of {noun} \"{name}\".", view.name))
                .with_hint(
                    "Use a plain or a materialized view, or give the live view an owner who may see all rows.",
                ));
        }
        self.found.demands.live_views = std::mem::take(&mut findings.demands.live_views);
        findings.demands.into_needs().into_iter().for_each(|need| self.found.demands.add(need));
        Ok(())
    }

    /// Whatever a matcher says tells of the columns that it compares, in any row. So its reader must be able to read those.
    fn demand_matched(&mut self, relation: &Table, matcher: &Matcher) -> Result<()> {
        let Some((authority, table)) = self.authority().zip(self.env.catalog.table_by_id(matcher.table)) else {
            return Ok(());
        };
        self.demand(&table, Privileges::SELECT);
        if let Some(need) = self.found.demands.find(self.found.demands.reader, table.id) {
            need.columns.extend(matcher.positions().map(|position| (Privileges::SELECT, position)));
        }
        if authority.policies(table.id, self.reader(authority)).is_none() {
            return Ok(());
        }
        Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied for matcher {}", relation.name)
            .with_detail(format!("It would tell of rows that the policies of table \"{}\" hide.", table.name))
            .with_hint("Read it through a view or a SECURITY DEFINER function whose owner may see all rows."))
    }

    /// `views` lead to the table, the innermost first.
    pub(super) fn begin_write(&mut self, table: &Arc<Table>, views: &[Arc<Table>], command: Command) -> Result<()> {
        let Some(authority) = self.authority().filter(|_| table.remote().is_none()) else { return Ok(()) };
        let mut steps =
            vec![Step { reader: None, table: table.clone(), places: (0..table.columns.len()).map(Some).collect() }];
        if !views.is_empty() {
            let row: Vec<_> = table.columns.iter().map(|column| self.fresh(&column.name, column.ty)).collect();
            let mut relation = relation_of(table, row.iter().copied());
            for view in views {
                relation = self.layer(view, relation)?.relation;
                let place = |field: &Field| row.iter().position(|column| field.expr.as_column() == Some(*column));
                steps[0].reader = reader_inside(view, authority);
                let places = relation.fields.iter().map(place).collect();
                steps.insert(0, Step { reader: None, table: view.clone(), places });
            }
        }
        steps[0].reader = self.found.demands.reader;
        let privileges = match command {
            Command::Insert => Privileges::INSERT,
            Command::Update => Privileges::UPDATE,
            Command::Delete => Privileges::DELETE,
            Command::Select | Command::Merge => Privileges::NONE,
        };
        steps.iter().for_each(|step| self.demand_of(step.reader, &step.table, privileges));
        if command != Command::Delete && !authority.is_superuser(authority.user()) {
            crate::rule_needs(table, &self.env)?.into_iter().for_each(|need| self.found.demands.add(need));
        }
        let (columns, referenced) = Default::default();
        self.found.demands.writing = Some(Writing { steps, privileges, columns, referenced, names_key: false });
        Ok(())
    }

    /// Notes that the write at hand takes a privilege on these columns of its table or, with none, on any.
    pub(super) fn demand_for_write(&mut self, privilege: Privileges, positions: impl IntoIterator<Item = usize>) {
        if let Some(writing) = &mut self.found.demands.writing {
            writing.privileges |= privilege;
            writing.names_key |= privilege == Privileges::SELECT;
            writing.columns.extend(positions.into_iter().map(|position| (privilege, position)));
        }
    }

    /// Gives the role that writes the table, and the table.
    pub(super) fn demand_write(&mut self, writing: &Writing, is_read: bool) -> Option<(ObjectId, Arc<Table>)> {
        let mut above: Option<&Table> = None;
        for Step { reader, table, places } in &writing.steps {
            let Some(need) = self.found.demands.find(*reader, table.id) else {
                above = Some(table);
                continue;
            };
            // A `MERGE` that only does nothing still joins with its target.
            need.privileges |=
                if writing.privileges == Privileges::NONE { Privileges::SELECT } else { writing.privileges };
            for (privilege, position) in &writing.columns {
                need.columns.extend(places.iter().position(|it| *it == Some(*position)).map(|own| (*privilege, own)));
            }
            let inputs = above.and_then(Table::definition).into_iter().flat_map(|view| &view.inputs);
            for input in inputs.filter(|input| is_read && input.id == table.id) {
                need.privileges |= Privileges::SELECT;
                need.columns.extend(
                    input.aligned(table).columns.iter().filter_map(|it| Some((Privileges::SELECT, it.position?))),
                );
            }
            above = Some(table);
        }
        let last = writing.steps.last()?;
        Some((self.found.demands.role(last.reader, self.authority()?), last.table.clone()))
    }

    fn demand_of(&mut self, reader: Option<ObjectId>, table: &Arc<Table>, privileges: Privileges) {
        let Some(authority) = self.authority().filter(|_| !table.is_private()) else { return };
        let demands = &mut self.found.demands;
        let role = demands.role(reader, authority);
        match demands.find(reader, table.id) {
            Some(need) => need.privileges |= privileges,
            None if authority.is_superuser(role) => {}
            None => {
                let need = RelationNeed { role, table: table.clone(), privileges, columns: BTreeSet::new() };
                demands.relations.push((reader, need));
            }
        }
    }

    /// Whether superusers own a view and every view beneath it.
    fn is_all_superusers(&self, view: &Arc<Table>, authority: &dyn Authority) -> bool {
        let (mut waiting, mut seen) = (vec![view.clone()], BTreeSet::new());
        while let Some(table) = waiting.pop() {
            waiting.extend(self.env.catalog.change_source(table.id));
            let (TableKind::LiveView(definition) | TableKind::View { definition, .. }) = &table.kind else { continue };
            if !authority.is_superuser(authority.owner(table.id)) {
                return false;
            }
            let unseen = definition.inputs.iter().filter(|input| seen.insert(input.id));
            waiting.extend(unseen.filter_map(|input| self.env.catalog.table_by_id(input.id)));
        }
        true
    }
}

impl Demands {
    pub fn hides_rows(&self) -> bool {
        self.guarded.is_some()
    }

    pub fn into_needs(self) -> Vec<Need> {
        self.relations.into_iter().map(|(_, need)| Need::Relation(need)).chain(self.others).collect()
    }

    pub(super) fn add(&mut self, need: Need) {
        if !self.others.contains(&need) {
            self.others.push(need);
        }
    }

    pub(super) fn note_reference(&mut self, field: &Field) {
        let Some((mut table, mut position)) = field.origin else { return };
        let (reader, is_named) = (self.reader, self.find(self.reader, table).is_some());
        if let Some(Writing { steps, referenced, .. }) = &mut self.writing
            && let (Some(named), Some(last)) = (steps.first().filter(|named| named.reader == reader), steps.last())
            && [named.table.id, last.table.id].contains(&table)
        {
            referenced.extend(field.expr.columns());
            // `ON CONFLICT` reads the table's own row under the view's names.
            let own = named.places.iter().position(|place| *place == Some(position));
            if let Some(own) = own.filter(|_| !is_named && table != named.table.id) {
                (table, position) = (named.table.id, own);
            }
        }
        if let Some(need) = self.find(reader, table) {
            need.privileges |= Privileges::SELECT;
            need.columns.insert((Privileges::SELECT, position));
        }
    }

    fn role(&self, reader: Option<ObjectId>, authority: &dyn Authority) -> ObjectId {
        reader.or(self.user).unwrap_or_else(|| authority.user())
    }

    fn find(&mut self, reader: Option<ObjectId>, table: ObjectId) -> Option<&mut RelationNeed> {
        let mut all = self.relations.iter_mut();
        all.find(|(known, need)| *known == reader && need.table.id == table).map(|(_, need)| need)
    }
}

fn reader_inside(view: &Table, authority: &dyn Authority) -> Option<ObjectId> {
    (!authority.has_flag(view.id, "security_invoker")).then(|| authority.owner(view.id))
}
