//! The values of type `pg_node_tree`. Each only says where the catalog keeps an expression, for `pg_get_expr`.

use weir_plan::{KeyValue, ObjectId, Reads};
use weir_types::{Result, Value, error};

use super::Writer;
use crate::catalog::{Access, Object};

#[derive(Clone, Copy)]
pub enum Tree {
    /// Of the column of a table at this position.
    Default(ObjectId, usize),
    Check(ObjectId),
    DomainDefault(ObjectId),
    IndexKeys(ObjectId),
    IndexPredicate(ObjectId),
    InputDefaults(ObjectId),
    PolicyUsing(ObjectId),
    PolicyCheck(ObjectId),
    /// The query of a view, or the body of a function. It is no expression.
    Query(ObjectId),
}

impl Tree {
    fn parts(self) -> (&'static str, ObjectId, usize) {
        match self {
            Tree::Default(table, position) => ("DEFAULT", table, position),
            Tree::Check(id) => ("CHECK", id, 0),
            Tree::DomainDefault(id) => ("DOMAINDEFAULT", id, 0),
            Tree::IndexKeys(id) => ("KEYS", id, 0),
            Tree::IndexPredicate(id) => ("PREDICATE", id, 0),
            Tree::InputDefaults(id) => ("INPUTDEFAULTS", id, 0),
            Tree::PolicyUsing(id) => ("USING", id, 0),
            Tree::PolicyCheck(id) => ("WITHCHECK", id, 0),
            Tree::Query(id) => ("QUERY", id, 0),
        }
    }

    fn parse(text: &str) -> Option<Tree> {
        let mut words = text.strip_prefix('{')?.strip_suffix('}')?.split(' ');
        let (kind, id, place) = (words.next()?, ObjectId(words.nth(1)?.parse().ok()?), words.nth(1)?.parse().ok()?);
        let others = [Tree::Check, Tree::DomainDefault, Tree::IndexKeys, Tree::IndexPredicate, Tree::InputDefaults];
        others
            .into_iter()
            .chain([Tree::PolicyUsing, Tree::PolicyCheck])
            .map(|tree| tree(id))
            .chain([Tree::Default(id, place)])
            .find(|it| it.parts().0 == kind)
    }
}

impl From<Tree> for Value {
    fn from(tree: Tree) -> Value {
        let (kind, id, place) = tree.parts();
        format!("{{{kind} :object {} :place {place}}}", id.0).into()
    }
}

impl Writer<'_> {
    /// `None` if the expression has gone since the tree was read.
    pub(super) fn tree(&self, text: &str) -> Result<Option<String>> {
        let fault = || error!(INVALID_PARAMETER_VALUE, "input is a query rather than an expression");
        self.expression(Tree::parse(text).ok_or_else(fault)?).transpose()
    }

    pub fn expression(&self, tree: Tree) -> Option<Result<String>> {
        let list = |texts: Result<Vec<String>>| texts.map(|texts| texts.join(", "));
        match tree {
            Tree::Default(id, position) => {
                let table = &self.catalog.relation(id)?.table;
                self.default(table, table.columns.get(position)?).transpose()
            }
            Tree::Check(id) => self.check_with_id(id).map(|(check, reads)| self.expr(&check.expr, reads)),
            Tree::DomainDefault(id) => {
                let defined = self.catalog.user_type(id)?;
                Some(self.expr(defined.domain.as_ref()?.default.as_ref()?, Reads::Nothing(defined.ty.underlying()?)))
            }
            Tree::IndexKeys(id) => {
                let (table, index) = self.catalog.index(id)?;
                let keys = index.keys.iter().filter_map(|key| match &key.value {
                    KeyValue::Expr(expr) => Some(self.key_expr(table, expr).map(|(text, _)| text)),
                    KeyValue::Column(_) => None,
                });
                Some(list(keys.collect()))
            }
            Tree::IndexPredicate(id) => {
                let (table, index) = self.catalog.index(id)?;
                Some(self.expr(index.predicate.as_ref()?, Reads::Row(table)))
            }
            Tree::InputDefaults(id) => {
                let proc = self.proc(id.0)?;
                Some(list((0..proc.parameters.len()).filter_map(|at| self.input_default(&proc, at)).collect()))
            }
            Tree::PolicyUsing(id) | Tree::PolicyCheck(id) => {
                let Object::Access(Access::Policy(policy)) = self.catalog.object(id)? else { return None };
                let condition = if matches!(tree, Tree::PolicyUsing(_)) { &policy.using } else { &policy.check };
                self.condition(&self.catalog.relation(policy.table)?.table, condition.as_ref()).transpose()
            }
            Tree::Query(_) => None,
        }
    }

    /// A check of a table or of a domain.
    pub(super) fn check_with_id(&self, id: ObjectId) -> Option<(&weir_plan::Check, Reads<'_>)> {
        let (checks, reads) = match self.catalog.part_holder(id)? {
            Object::Relation(relation) => (&relation.table.checks, Reads::Row(&relation.table)),
            Object::Type(defined) => (&defined.domain.as_ref()?.checks, Reads::Value(defined.ty.underlying()?)),
            _ => return None,
        };
        Some((checks.iter().find(|check| check.id == id)?, reads))
    }
}
