//! The live views that may answer a statement, and what each one holds.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use weir_functions::{Context, Volatility};
use weir_types::Type;

use super::numbers::Classes;
use super::{Number, Numbers, Places, Reading, scanned_tables};
use crate::binder::{Binder, Findings};
use crate::{Catalog, Environment, ObjectId, Plan, Table, TableKind, ViewInput, rewrite};

/// Each is bound again whenever a statement over its tables is planned.
const MOST_RIVALS: usize = 100;

pub struct Rival {
    pub view: Arc<Table>,
    /// Whether some part of the statement scans just the tables that it does.
    pub came_near: bool,
    /// Made when it is first needed. The inner `None` is for a view that can answer nothing here.
    outline: Option<Option<Outline>>,
}

pub struct Outline {
    pub view: Arc<Table>,
    tables: Vec<ObjectId>,
    pub sources: Vec<Number>,
    pub terms: HashSet<Number>,
    pub classes: Classes,
    /// By the class of its value, each column's position.
    pub columns: HashMap<Number, usize>,
    /// If the view's rows are just those of one table, or the one row of a query with no `FROM`,
    /// the positions of the columns that it only copies.
    pub copied: Option<BTreeSet<usize>>,
}

/// The live views over tables alone that read nothing but these relations, or at least two of them: the query may
/// leave out a column that has a subquery.
pub fn views_over(relations: impl Iterator<Item = ObjectId> + Clone, catalog: &dyn Catalog) -> Vec<Arc<Table>> {
    let mut waiting = Vec::from_iter(relations.clone().flat_map(|id| catalog.views_over(id)));
    let (mut seen, mut found) = (BTreeSet::new(), BTreeMap::new());
    while let Some(view) = waiting.pop() {
        match &view.kind {
            _ if !seen.insert(view.id) => {}
            TableKind::LiveView(definition) => {
                let inputs = definition.stored_inputs(|id| catalog.table_by_id(id));
                let shared = inputs.iter().filter(|input| relations.clone().any(|id| id == **input)).count();
                if shared >= inputs.len().min(2) && !beneath(&view, catalog).iter().any(|input| input.is_stream()) {
                    found.insert(view.id, view);
                }
            }
            _ => waiting.extend(catalog.views_over(view.id)),
        }
    }
    found.into_values().take(MOST_RIVALS).collect()
}

impl Rival {
    pub fn new(view: Arc<Table>) -> Rival {
        Rival { view, came_near: false, outline: None }
    }

    /// `None` unless the view scans just these tables.
    pub fn outline_for(&mut self, tables: &[ObjectId], numbers: &mut Numbers, env: &Environment) -> Option<&Outline> {
        let outline = self.outline.get_or_insert_with(|| Outline::of(&self.view, numbers, env)).as_ref();
        outline.filter(|outline| outline.tables == tables).inspect(|_| self.came_near = true)
    }

    /// As they are spelled in its query, and in the plain views that this names.
    pub fn literals(&self, catalog: &dyn Catalog) -> Vec<String> {
        let mut views = beneath(&self.view, catalog);
        views.retain(|view| view.id == self.view.id || matches!(view.kind, TableKind::View { .. }));
        let (mut key, mut tokens, mut texts) = (Vec::new(), Vec::new(), Vec::new());
        for definition in views.iter().filter_map(|view| view.definition()) {
            if weir_parser::fingerprint(&definition.sql, &mut key, &mut tokens).is_ok() {
                texts.extend(tokens.drain(..).map(|token| token.text));
            }
        }
        texts
    }
}

impl Outline {
    fn of(view: &Arc<Table>, numbers: &mut Numbers, env: &Environment) -> Option<Outline> {
        let mut findings = Findings::standalone();
        let (mut root, context) = Binder::new(*env, &mut findings).view_query(view.definition()?).ok()?;
        rewrite::fold(&mut root.plan, &context);
        let (own, readers) = (context.locale().conventions(), env.context.locale().conventions());
        // The zone is on the first line. The styles after it also decide the text of floats and of bytes.
        let is_alike = match root.plan.volatility() {
            Volatility::Immutable => own.lines().skip(1).eq(readers.lines().skip(1)),
            Volatility::Zoned => own == readers,
            Volatility::Stable | Volatility::Volatile => false,
        };
        if !is_alike || !findings.reusable || may_have_old_names(&mut root.plan, &beneath(view, env.catalog)) {
            return None;
        }
        let mut reading = Reading::new(numbers, Places::default());
        let relation = reading.relation(&root.plan);
        let values = Vec::from_iter(root.output.iter().flatten().map(|output| reading.column(output.column.id)));
        let classes = Classes::new(&relation.twins);
        let is_whole = relation.terms.is_empty()
            && match relation.sources[..] {
                [] => true,
                [only] => reading.fields.values().any(|scan| *scan == only),
                _ => false,
            };
        let copied = (0..values.len()).filter(|at| reading.fields.contains_key(&values[*at]));
        // Of several columns with one value, that is read which an index starts with.
        let is_indexed = |at: &usize| view.indexes.iter().any(|index| index.keys[0].column() == Some(*at));
        let positions = (0..values.len()).rev().chain((0..values.len()).filter(is_indexed));
        Some(Outline {
            view: view.clone(),
            tables: scanned_tables(&root.plan),
            sources: relation.sorted_sources(),
            terms: relation.terms.iter().map(|(term, _)| *term).collect(),
            columns: positions.map(|at| (classes.least(values[at]), at)).collect(),
            copied: is_whole.then(|| copied.collect()),
            classes,
        })
    }
}

/// Whether the plan computes with a record whose fields may have changed since the view started. The view would still
/// put their old names into JSON.
fn may_have_old_names(plan: &mut Plan, beneath: &[Arc<Table>]) -> bool {
    fn is_suspect(ty: Type, beneath: &[Arc<Table>]) -> bool {
        let Some(fields) = ty.innermost().fields() else { return false };
        let mut inputs = beneath.iter().filter_map(|view| view.definition()).flat_map(|it| &it.inputs);
        let is_as_first_seen = |input: &ViewInput| {
            input.id.0 == ty.innermost().oid()
                && input.columns.iter().map(|it| &it.name).eq(fields.iter().map(|it| &it.name))
        };
        (ty.named_label().is_some() && !inputs.any(is_as_first_seen))
            || fields.iter().any(|field| is_suspect(field.ty, beneath))
    }
    let mut found = false;
    plan.for_each_expr(&mut |expr| found |= expr.contains(&|part| is_suspect(part.ty(), beneath)));
    plan.for_each_subplan_mut(&mut |inner| found = found || may_have_old_names(inner, beneath));
    found
}

/// The view, and every relation whose rows it follows.
fn beneath(view: &Arc<Table>, catalog: &dyn Catalog) -> Vec<Arc<Table>> {
    let (mut waiting, mut found) = (vec![view.clone()], BTreeMap::new());
    while let Some(table) = waiting.pop() {
        if found.insert(table.id, table.clone()).is_none()
            && let TableKind::LiveView(definition) | TableKind::View { definition, .. } = &table.kind
        {
            waiting.extend(definition.inputs.iter().filter_map(|input| catalog.table_by_id(input.id)));
        }
    }
    found.into_values().collect()
}
