//! `pg_depend`: what each object needs, by which pg_dump orders a dump and tools find a column's sequence.

use hashbrown::HashSet;
use weir_plan::{Index, ObjectId, StoredExpr, Table, ViewDefinition};
use weir_storage::Row;
use weir_types::{ARRAY_OID_BIT, Reg, Result, Type};

use super::attributes::default_oid;
use super::routines::{PLPGSQL, Proc, routines};
use super::text_search::{CONFIGURATIONS, DICTIONARIES, TEMPLATES};
use super::{View, row};
use crate::catalog::{
    Catalog, Object, Relation, SYS, SearchForm, SearchObject, UNACCENT, UserType, index_expressions, is_constraint,
    is_system_schema, named_by,
};
use crate::session::Session;

/// The oids of the catalogs that list each kind of object.
pub const TYPE: u32 = 1247;
pub const PROC: u32 = 1255;
pub const CLASS: u32 = 1259;
pub const DEFAULT: u32 = 2604;
pub const CONSTRAINT: u32 = 2606;
pub const LANGUAGE: u32 = 2612;
pub const NAMESPACE: u32 = 2615;
pub const REWRITE: u32 = 2618;
pub const TRIGGER: u32 = 2620;
pub const EXTENSION: u32 = 3079;
pub const POLICY: u32 = 3256;

const PLPGSQL_EXTENSION: Address = (EXTENSION, 13500, 0);
/// Schema `sys` is its, so that pg_dump leaves that out.
const WEIR_EXTENSION: Address = (EXTENSION, 13501, 0);

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[View {
    id: 2608, name: "pg_depend", rows: pg_depend,
    columns: "classid oid, objid oid, objsubid int4, refclassid oid, refobjid oid, refobjsubid int4, deptype char",
}];

/// An object's catalog, its oid there, and the number of a column or 0.
pub type Address = (u32, u32, i32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Dependency {
    pub object: Address,
    pub needed: Address,
    /// As in `pg_depend.deptype`.
    pub kind: &'static str,
}

struct Survey<'a> {
    catalog: &'a Catalog,
    found: Vec<Dependency>,
}

/// As in PostgreSQL, nothing is listed as needing what is built in.
pub fn dependencies(catalog: &Catalog) -> Vec<Dependency> {
    let mut survey = Survey { catalog, found: Vec::new() };
    survey.add((LANGUAGE, PLPGSQL, 0), PLPGSQL_EXTENSION, "e");
    survey.add((NAMESPACE, SYS.0, 0), WEIR_EXTENSION, "e");
    for relation in catalog.relations() {
        match &*relation.table.schema {
            "sys" => survey.add(class(relation.table.id), WEIR_EXTENSION, "e"),
            schema if is_system_schema(schema) => {}
            _ => survey.relation(relation),
        }
    }
    for defined in catalog.user_types().into_iter().filter(|defined| !is_system_schema(&defined.label.schema)) {
        survey.user_type(defined);
    }
    for routine in routines(catalog) {
        let (object, proc) = ((PROC, routine.id.0, 0), Proc::of_routine(routine));
        if routine.schema == "sys" {
            survey.add(object, WEIR_EXTENSION, "e");
            continue;
        }
        survey.in_schema(object, &routine.schema);
        let types = proc.parameters.iter().map(|parameter| parameter.ty).chain([proc.result]);
        types.filter_map(|oid| catalog.type_by_oid(oid)).for_each(|ty| survey.typed(object, ty));
        routine.inputs.iter().flat_map(|input| &input.default).for_each(|default| survey.names(object, default));
        survey.query(object, &routine.body);
        for (_, support) in routine.aggregate().into_iter().flat_map(|aggregate| &aggregate.functions) {
            if let weir_plan::Support::Routine(id) = support {
                survey.uses(object, *id);
            }
        }
        if proc.language == PLPGSQL {
            survey.add(object, (LANGUAGE, PLPGSQL, 0), "n");
        }
    }
    for it in [Reg::Config, Reg::Dictionary].into_iter().flat_map(|kind| catalog.search_objects(kind)) {
        let object = (search_class(it), it.id.0, 0);
        survey.in_schema(object, &it.schema);
        it.references().into_iter().for_each(|id| survey.uses(object, id));
    }
    for id in catalog.extension(UNACCENT).into_iter().map(|extension| extension.id.0) {
        [DICTIONARIES, TEMPLATES].into_iter().for_each(|class| survey.add((class, id, 0), (EXTENSION, id, 0), "e"));
    }
    let mut seen = HashSet::new();
    survey.found.retain(|dependency| seen.insert(*dependency));
    survey.found
}

fn pg_depend(session: &mut Session) -> Result<Vec<Row>> {
    let rows = dependencies(&session.context.catalog).into_iter().map(|Dependency { object, needed, kind }| {
        row![object.0, object.1, object.2, needed.0, needed.1, needed.2, kind]
    });
    Ok(rows.collect())
}

fn search_class(object: &SearchObject) -> u32 {
    if matches!(object.form, SearchForm::Configuration(_)) { CONFIGURATIONS } else { DICTIONARIES }
}

fn class(id: ObjectId) -> Address {
    (CLASS, id.0, 0)
}

fn column(table: ObjectId, position: usize) -> Address {
    (CLASS, table.0, position as i32 + 1)
}

impl Survey<'_> {
    fn add(&mut self, object: Address, needed: Address, kind: &'static str) {
        self.found.push(Dependency { object, needed, kind });
    }

    fn relation(&mut self, Relation { table, sequence, .. }: &Relation) {
        let (id, object) = (table.id, class(table.id));
        self.in_schema(object, &table.schema);
        if let Some(sequence) = sequence {
            let kind = if self.catalog.identity_column(id).is_some() { "i" } else { "a" };
            return sequence.owner.into_iter().for_each(|(owner, at)| self.add(object, column(owner, at), kind));
        }
        self.add((TYPE, id.0, 0), object, "i");
        self.add((TYPE, id.0 | ARRAY_OID_BIT, 0), (TYPE, id.0, 0), "i");
        for (position, declared) in table.visible_columns() {
            self.typed(column(id, position), declared.ty);
            if let Some(default) = &declared.default {
                let object = (DEFAULT, default_oid(id, position), 0);
                self.add(object, column(id, position), if declared.generated { "i" } else { "a" });
                self.columns(object, id, &default.columns, "n");
                self.names(object, default);
            }
        }
        if let Some(definition) = table.definition() {
            self.add((REWRITE, id.0, 0), object, "i");
            self.add((REWRITE, id.0, 0), object, "n");
            self.query((REWRITE, id.0, 0), definition);
        }
        table.indexes.iter().for_each(|index| self.index(table, index));
        for policy in self.catalog.policies(id) {
            self.add((POLICY, policy.id.0, 0), object, "a");
            policy.expressions().for_each(|condition| self.query((POLICY, policy.id.0, 0), condition));
        }
        for check in &table.checks {
            let object = (CONSTRAINT, check.id.0, 0);
            self.part_of(object, id, &check.expr.columns);
            self.columns(object, id, &check.expr.columns, "n");
            self.names(object, &check.expr);
        }
        for trigger in &table.triggers {
            let object = (TRIGGER, trigger.id.0, 0);
            self.add(object, class(id), "a");
            trigger.function.routine().into_iter().for_each(|id| self.uses(object, id));
            self.columns(object, id, &Vec::from_iter((0..table.width()).filter(|at| trigger.reads(*at))), "n");
            trigger.condition.iter().for_each(|condition| self.names(object, condition));
            if let Some(constraint) = &trigger.constraint {
                self.add((CONSTRAINT, constraint.id.0, 0), object, "i");
                constraint.referenced.into_iter().for_each(|other| self.add(object, class(other), "a"));
            }
        }
        for key in &table.foreign_keys {
            let object = (CONSTRAINT, key.id.0, 0);
            self.part_of(object, id, &key.columns);
            self.columns(object, key.parent, &key.parent_columns, "n");
            self.add(object, class(key.parent_index), "n");
        }
    }

    fn index(&mut self, table: &Table, index: &Index) {
        let object = class(index.id);
        let plain: Vec<_> = index.keys.iter().filter_map(|key| key.column()).chain(index.include.clone()).collect();
        if is_constraint(index) {
            self.add(object, (CONSTRAINT, index.id.0, 0), "i");
            self.part_of((CONSTRAINT, index.id.0, 0), table.id, &plain);
        } else {
            self.part_of(object, table.id, &plain);
        }
        for expr in index_expressions(index) {
            self.columns(object, table.id, &expr.columns, "a");
            self.names(object, expr);
        }
    }

    fn user_type(&mut self, defined: &UserType) {
        let (id, object) = (defined.id(), (TYPE, defined.label.oid, 0));
        self.in_schema(object, &defined.label.schema);
        self.add((TYPE, id.0 | ARRAY_OID_BIT, 0), object, "i");
        let Some(domain) = &defined.domain else {
            let Some(fields) = defined.ty.fields() else { return };
            self.add(class(id), object, "i");
            return fields.iter().enumerate().for_each(|(position, field)| self.typed(column(id, position), field.ty));
        };
        defined.ty.underlying().into_iter().for_each(|base| self.typed(object, base));
        domain.default.iter().for_each(|default| self.names(object, default));
        for check in &domain.checks {
            self.add((CONSTRAINT, check.id.0, 0), object, "a");
            self.names((CONSTRAINT, check.id.0, 0), &check.expr);
        }
    }

    fn query(&mut self, object: Address, definition: &ViewDefinition) {
        for input in definition.inputs.iter().filter(|input| !is_system_schema(&input.schema)) {
            if let Some(changes) = self.catalog.change_stream(input.id) {
                self.add(object, class(changes.source), "n");
                continue;
            }
            let read: Vec<_> = input.columns.iter().filter(|it| !it.hidden).filter_map(|it| it.position).collect();
            self.columns(object, input.id, &read, "n");
            if read.is_empty() {
                self.add(object, class(input.id), "n");
            }
        }
        let used = definition.uses.iter().map(|used| used.id);
        let used =
            used.clone().chain(definition.reach.objects.iter().copied().filter(|id| !used.clone().any(|it| it == *id)));
        used.chain(definition.sequences.iter().map(|(_, id)| *id)).for_each(|id| self.uses(object, id));
    }

    /// It goes when one of these columns does or, if there are none, when the table does.
    fn part_of(&mut self, object: Address, table: ObjectId, positions: &[usize]) {
        self.columns(object, table, positions, "a");
        if positions.is_empty() {
            self.add(object, class(table), "a");
        }
    }

    fn columns(&mut self, object: Address, table: ObjectId, positions: &[usize], kind: &'static str) {
        positions.iter().for_each(|position| self.add(object, column(table, *position), kind));
    }

    fn names(&mut self, object: Address, expr: &StoredExpr) {
        named_by(expr).for_each(|id| self.uses(object, id));
    }

    /// Any relation but a sequence is named for its row type.
    fn uses(&mut self, object: Address, id: ObjectId) {
        let catalog = match self.catalog.object(id) {
            Some(Object::Function(_)) => PROC,
            Some(Object::Search(it)) => search_class(it),
            Some(Object::Extension(_)) => DICTIONARIES,
            Some(Object::Relation(Relation { sequence: Some(_), .. })) => CLASS,
            Some(Object::Relation(_) | Object::Type(_)) => TYPE,
            None if self.catalog.index(id).is_some() => CLASS,
            _ => return,
        };
        self.add(object, (catalog, id.0, 0), "n");
    }

    fn typed(&mut self, object: Address, ty: Type) {
        if ty.named_label().is_some_and(|label| !is_system_schema(&label.schema)) {
            self.add(object, (TYPE, ty.oid(), 0), "n");
        }
    }

    fn in_schema(&mut self, object: Address, schema: &str) {
        self.catalog.schema(schema).into_iter().for_each(|id| self.add(object, (NAMESPACE, id.0, 0), "n"));
    }
}
