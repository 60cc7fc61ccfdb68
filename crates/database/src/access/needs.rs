//! The binder's view of rights, and the verdict on what it says that a statement needs.

use std::sync::Arc;

use weir_plan::{
    Authority, Expectation, Expr, Need, ObjectId, Policy, RelationNeed, Standalone, Table, ViewDefinition, ViewInput,
    ViewInputColumn,
};
use weir_types::{Privileges, Result, error};

use super::denied;
use crate::catalog::{Catalog, EVERYONE, Planning, SUPERUSER};
use crate::session::Session;

impl Session {
    pub fn check_needs(&self, needs: &[Need]) -> Result<()> {
        let catalog = &self.context.catalog;
        for need in needs.iter().filter(|_| !self.context.effective().row_security) {
            let Need::RowSecurity { table, role } = need else { continue };
            let message = format!("query would be affected by row-level security policy for table \"{}\"", table.name);
            let mut error = error!(INSUFFICIENT_PRIVILEGE, "{message}");
            let hint = "To disable the policy for the table's owner, use ALTER TABLE NO FORCE ROW LEVEL SECURITY.";
            error.hint = catalog.owns(*role, table.id).then(|| hint.to_owned());
            return Err(error);
        }
        let lacking = needs.iter().find_map(|need| match need {
            Need::Relation(need) if !is_met(catalog, need) => Some(need.table.id),
            Need::Function { function, role } if !catalog.allows(*role, *function, Privileges::EXECUTE) => {
                Some(*function)
            }
            _ => None,
        });
        lacking.map_or(Ok(()), |id| Err(denied(catalog, id)))
    }

    /// The expression, if the current role may call its functions.
    pub fn permitted(&self, planned: Standalone) -> Result<Expr> {
        self.check_confined_expr(&planned.expr)?;
        self.check_needs(&planned.needs).map(|()| planned.expr)
    }

    /// Fails unless the current role may call the functions that test and index a table's rows.
    pub fn check_rules(&self, table: &Table) -> Result<()> {
        if self.context.is_superuser() {
            return Ok(());
        }
        self.check_needs(&self.bind(&[], |environment| weir_plan::rule_needs(table, environment))?)
    }

    /// Fails unless the owners beneath a live view may still read all that it does.
    pub fn check_live_view(&self, view: &Arc<Table>) -> Result<()> {
        self.check_needs(&self.bind(&[], |environment| weir_plan::live_view_needs(view, environment))?)
    }

    /// Whether the current role may vacuum or analyze a relation. If not, it is warned.
    pub fn may_maintain(&mut self, table: &Table, verb: &str) -> bool {
        let catalog = &self.context.catalog;
        let may = [table.id, catalog.database].into_iter().any(|id| catalog.owns(self.context.role(), id));
        if !may {
            let who = if crate::catalog::is_system_schema(&table.schema) { "superuser" } else { "table" };
            let warning = error!(WARNING, "skipping \"{}\" --- only {who} or database owner can {verb} it", table.name);
            self.report(crate::Severity::Warning, warning);
        }
        may
    }

    /// Whether the views in `sys` tell the current role of a relation.
    pub fn may_read(&self, table: &Arc<Table>) -> bool {
        let (catalog, role) = (&self.context.catalog, self.context.role());
        let is_open = || catalog.owns(role, table.id) || catalog.allows_any_column(role, table.id, Privileges::SELECT);
        catalog.is_superuser(role)
            || (is_open()
                && catalog.reaches(role, table.id)
                && !self.context.is_foreign(&table.schema)
                && self.check_live_view(table).is_ok())
    }

    /// Whether it may read every column too.
    pub fn may_read_whole(&self, table: &Arc<Table>) -> bool {
        let (catalog, role) = (&self.context.catalog, self.context.role());
        let sees = |(position, _)| catalog.may_see(role, table.id, position);
        self.may_read(table) && (catalog.owns(role, table.id) || table.visible_columns().all(sees))
    }

    /// Its counts tell of the columns that its condition reads, in every row.
    pub fn may_read_expectation(&self, expectation: &Expectation) -> bool {
        let (catalog, role) = (&self.context.catalog, self.context.role());
        let sees = |input: &ViewInput| {
            let mut read = input.columns.iter().filter_map(|column| column.position);
            catalog.relation(input.id).is_some_and(|it| self.may_read(&it.table))
                && !catalog.is_subject_to_policies(role, input.id)
                && read.all(|position| catalog.may_see(role, input.id, position))
        };
        catalog.relation(expectation.table).is_some_and(|it| self.may_read(&it.table))
            && (catalog.owns(role, expectation.table) || expectation.condition.inputs.iter().all(sees))
    }
}

impl Authority for Planning<'_> {
    fn user(&self) -> ObjectId {
        self.user.unwrap_or(SUPERUSER)
    }

    fn is_superuser(&self, role: ObjectId) -> bool {
        self.catalog.is_superuser(role)
    }

    fn acts_as(&self, role: ObjectId, other: ObjectId) -> bool {
        self.catalog.acts_as(role, other)
    }

    fn may_use_schema(&self, schema: &str) -> bool {
        self.catalog.allows_in_schema(self.user(), schema, Privileges::USAGE)
    }

    fn may_see(&self, table: ObjectId, position: usize) -> bool {
        self.catalog.may_see(self.user(), table, position)
    }

    fn owner(&self, object: ObjectId) -> ObjectId {
        self.catalog.owner(object)
    }

    fn has_flag(&self, view: ObjectId, option: &str) -> bool {
        self.catalog.relation(view).and_then(|view| view.option(option)) == Some("true")
    }

    fn policies(&self, table: ObjectId, role: ObjectId) -> Option<Vec<Arc<Policy>>> {
        let catalog = self.catalog;
        if !catalog.is_superuser(role) && catalog.is_rejects(table) {
            let table = &catalog.relation(table)?.table;
            return Some(vec![rejects_policy(table, None), rejects_policy(table, Some(Privileges::DELETE))]);
        }
        let roles = catalog.is_subject_to_policies(role, table).then(|| catalog.groups(role, true))?;
        let applies = |policy: &&Arc<Policy>| policy.roles.iter().any(|it| *it == EVERYONE || roles.contains(it));
        let mut policies: Vec<_> = catalog.policies(table).filter(applies).cloned().collect();
        policies.sort_by(|one, other| one.name.cmp(&other.name));
        Some(policies)
    }
}

fn is_met(catalog: &Catalog, RelationNeed { role, table, privileges, columns }: &RelationNeed) -> bool {
    (*privileges - catalog.held(*role, table.id, None).0).each().all(|(privilege, _)| {
        let mut positions = columns.iter().filter(|(own, _)| *own == privilege).peekable();
        match positions.peek() {
            None => catalog.allows_any_column(*role, table.id, privilege),
            Some(_) => positions.all(|(_, position)| catalog.allows_column(*role, table.id, *position, privilege)),
        }
    })
}

/// `sys.rejects` shows each role the rows that come from what it may read.
fn rejects_policy(table: &Table, command: Option<Privileges>) -> Arc<Policy> {
    let column = |(position, column): (usize, &weir_plan::TableColumn)| ViewInputColumn {
        name: column.name.clone(),
        hidden: false,
        position: Some(position),
    };
    let (schema, name, columns) = (table.schema.clone(), table.name.clone(), table.visible_columns().map(column));
    let using = Some(ViewDefinition {
        sql: format!("pg_catalog.may_{}_reject(target_oid)", if command.is_some() { "delete" } else { "read" }),
        search_path: vec!["pg_catalog".to_owned()],
        time_zone: "UTC".to_owned(),
        inputs: vec![ViewInput { id: table.id, schema, name, columns: columns.collect(), changes: None }],
        ..ViewDefinition::default()
    });
    let (id, name, roles) = (table.id, table.name.clone(), vec![EVERYONE]);
    Arc::new(Policy { id, table: id, name, is_permissive: command.is_none(), command, roles, using, check: None })
}
