//! Filters, projections, aggregates, joins, set operations and limits.

use weir_link::engine::Form;
use weir_plan::{
    AggregateCall, Branch, Column, ColumnSet, Comparison, Dialect, Expr, Join, JoinKind, Plan, SetOperator,
};

use super::windows::BOUNDS;
use super::{Fit, Level, Scope, Select, Term, Traits, Translator, flink, joined, obstacle, read_by, weir};

/// Their results do not depend on the order of their rows.
const UNORDERED: [&str; 7] = ["count", "sum", "avg", "min", "max", "bool_and", "bool_or"];

impl Translator<'_> {
    pub(super) fn operator(&mut self, plan: &Plan, needed: &ColumnSet) -> Fit<Select> {
        let (below, is_flink) = (needed | &read_by(plan), self.dialect == Dialect::Flink);
        match plan {
            Plan::Scan(scan) => self.scan(scan, needed),
            Plan::Filter { input, predicates } => {
                self.select(input, &below).and_then(|it| self.filtered(it, predicates))
            }
            Plan::Project { input, columns } => {
                let columns = Vec::from_iter(columns.iter().filter(|(column, _)| needed.contains(&column.id)).cloned());
                let input = self.select(input, &columns.iter().flat_map(|(_, expr)| expr.columns()).collect())?;
                self.projected(input, &columns)
            }
            // Flink's has no row until its input has one.
            Plan::Aggregate { groups, .. } if is_flink && groups.is_empty() => {
                obstacle("further work on an aggregate with no GROUP BY")
            }
            Plan::Aggregate { input, groups, aggregates } => self.aggregate(input, groups, aggregates),
            Plan::TimeWindows(windows) => self.time_windows(windows, &below),
            Plan::Join(join) => self.join(join, &below),
            Plan::SetOperation { op, inputs, columns } => self.set_operation(*op, inputs, columns),
            Plan::Window(_) if is_flink => obstacle("a window function"),
            Plan::Window(window) => self.window_functions(window, &below),
            Plan::DistinctOn { .. } if is_flink => obstacle("DISTINCT ON"),
            Plan::Sort { .. } | Plan::Limit { .. } | Plan::LimitWithTies { .. } if is_flink => {
                obstacle("ORDER BY or LIMIT")
            }
            Plan::Sort { input, keys } => {
                let mut select = self.unlimited(input, &below)?;
                let keys = keys.iter().map(|key| Ok((select.term(key.column)?.sql.clone(), key.direction)));
                let mut order = keys.collect::<Fit<Vec<_>>>()?;
                select.order.retain(|(inner, _)| order.iter().all(|(key, _)| key != inner));
                order.append(&mut select.order);
                Ok(Select { order, ..select })
            }
            Plan::DistinctOn { input, keys } => {
                let mut select = self.unlimited(input, &below)?;
                select.distinct_on = keys.iter().map(|key| Ok(select.term(*key)?.sql.clone())).collect::<Fit<_>>()?;
                Ok(limited(select))
            }
            Plan::Limit { input, limit, offset } => self.limit(input, (limit.as_ref(), offset.as_ref()), &below),
            Plan::LimitWithTies { .. } => obstacle("WITH TIES"),
            Plan::GroupingSets { .. } => obstacle("grouping sets"),
            Plan::With { .. } | Plan::CteScan(_) => obstacle("a WITH query that is read more than once"),
            Plan::Values { .. } => obstacle("VALUES"),
            Plan::Functions { .. } | Plan::Relational(_) => obstacle("a set-returning function"),
            Plan::RemoteRead(_) | Plan::RemoteWrite(_) => obstacle("a remote table"),
            Plan::Recursive { .. } | Plan::Insert { .. } | Plan::Modify(_) | Plan::Merge(_) => obstacle("such a query"),
        }
    }

    pub(super) fn filtered(&mut self, select: Select, predicates: &[Expr]) -> Fit<Select> {
        if predicates.is_empty() {
            return Ok(select);
        }
        let mut select = if select.level > Level::Grouped { self.seal(select) } else { select };
        let terms = predicates.iter().map(|term| Ok(self.expression(term, &select)?.sql)).collect::<Fit<Vec<_>>>()?;
        if select.level == Level::Grouped { &mut select.having } else { &mut select.conditions }.extend(terms);
        select.traits.works = true;
        Ok(select)
    }

    pub(super) fn aggregate(
        &mut self,
        input: &Plan,
        groups: &[(Column, Expr)],
        aggregates: &[(Column, AggregateCall)],
    ) -> Fit<Select> {
        let mut read = ColumnSet::from_iter(groups.iter().flat_map(|(_, key)| key.columns()));
        for (_, call) in aggregates {
            let ordered = call.order_by.iter().map(|(key, _)| key);
            read.extend(call.arguments.iter().chain(&call.filter).chain(ordered).flat_map(Expr::columns));
        }
        let (input, mut keys) = match input {
            Plan::TimeWindows(windows) if self.dialect == Dialect::Flink && windows.closed_by.is_some() => {
                self.closing_windows(windows, groups, aggregates, read)?
            }
            _ => (self.select(input, &read).map(|select| self.plain(select))?, Vec::new()),
        };
        if !input.order.is_empty() && aggregates.iter().any(|(_, call)| !UNORDERED.contains(&call.function.name)) {
            return obstacle("an aggregate over sorted rows");
        }
        let (mut columns, is_final) = (Scope::new(), !keys.is_empty());
        for (column, key) in groups {
            let term = self.expression(key, &input)?;
            if self.dialect == Dialect::Flink {
                flink::check_equality(&term, key.ty(), "grouping by")?;
            }
            if !keys.contains(&term.sql) && !BOUNDS.contains(&term.sql.as_str()) {
                keys.push(term.sql.clone());
                // The column itself is not seen above, so the key may have its name.
                let name = key.as_column().and_then(|source| self.names.get(&source.id).cloned());
                name.into_iter().for_each(|name| _ = self.names.entry(column.id).or_insert(name));
            }
            columns.insert(column.id, term);
        }
        for (column, call) in aggregates {
            if call.function.routine().is_some() {
                return obstacle(format_args!("aggregate {}", self.function_name(&call.function)));
            }
            let argument = |expr: &Expr| self.expression(expr, &input);
            let term = match self.dialect {
                Dialect::Weir => weir::aggregate(call, column.ty, self.environment, &argument)?,
                Dialect::Flink => flink::aggregate(call, input.traits.retracts, &argument)?,
            };
            columns.insert(column.id, term);
        }
        let timed = self.timed(groups, &input);
        let traits = Traits {
            works: true,
            is_of_events: !timed.is_empty(),
            is_reduced: true,
            retracts: !is_final,
            ..input.traits
        };
        let (key, Select { from, conditions, .. }) =
            (Some(groups.iter().map(|(column, _)| column.id).collect()), input);
        Ok(Select { from, conditions, groups: Some(keys), columns, level: Level::Grouped, timed, key, ..traits.into() })
    }

    fn projected(&mut self, input: Select, columns: &[(Column, Expr)]) -> Fit<Select> {
        let computes = columns.iter().any(|(_, expr)| expr.as_column().is_none());
        let mut select = if computes && input.level > Level::Grouped { self.seal(input) } else { input };
        let terms = columns.iter().map(|(column, expr)| Ok((column.id, self.expression(expr, &select)?)));
        let (terms, timed) = (terms.collect::<Fit<_>>()?, self.timed(columns, &select));
        let copy =
            |id| columns.iter().find(|(_, it)| it.as_column().is_some_and(|it| it.id == id)).map(|(it, _)| it.id);
        let key = select.key.take().and_then(|key| key.into_iter().map(copy).collect());
        if computes {
            (select.level, select.traits.works) = (Level::Computed, true);
        }
        Ok(Select { columns: terms, timed, key, ..select })
    }

    /// Those of these computed columns that a watermark passes to.
    fn timed(&self, columns: &[(Column, Expr)], input: &Select) -> ColumnSet {
        let floor = |expr: &Expr| expr.floor(&self.zone, &mut |it| input.timed.contains(&it.id).then(|| it.into()));
        columns.iter().filter(|(_, expr)| floor(expr).is_some()).map(|(column, _)| column.id).collect()
    }

    fn join(&mut self, join: &Join, needed: &ColumnSet) -> Fit<Select> {
        let is_flink = self.dialect == Dialect::Flink;
        let keyword = match join.kind {
            _ if join.as_of_event => return obstacle("FOR SYSTEM_TIME"),
            _ if join.lateral => return obstacle("a lateral join"),
            JoinKind::Semi | JoinKind::Anti if is_flink => return obstacle("EXISTS or IN"),
            JoinKind::Inner => "JOIN",
            JoinKind::Left => "LEFT JOIN",
            JoinKind::Full => "FULL JOIN",
            JoinKind::Semi => "EXISTS",
            JoinKind::Anti => "NOT EXISTS",
        };
        let (left, right) = (self.item(&join.left, needed)?, self.item(&join.right, needed)?);
        if is_flink && join.keys.is_empty() {
            return obstacle("a join with no equality");
        }
        let mut traits = left.traits.merged(right.traits);
        traits.retracts |= join.kind != JoinKind::Inner;
        // Each side's rows stand in the pairs, so an error must be one that both would reject.
        let of_pairs = Traits { is_of_events: left.traits.is_of_events && right.traits.is_of_events, ..traits };
        let columns = left.columns.clone().into_iter().chain(right.columns).collect();
        let mut select = Select { columns, timed: &left.timed | &right.timed, ..of_pairs.into() };
        let keys = join.keys.iter().map(|(left, right)| Expr::compare(Comparison::Equal, left.clone(), right.clone()));
        let terms = Vec::from_iter(keys.chain(join.predicates.iter().cloned()));
        let condition = joined(terms.iter().map(|term| self.expression(term, &select)), " AND ")?;
        let condition = if terms.is_empty() { "TRUE" } else { &condition };
        if !matches!(join.kind, JoinKind::Semi | JoinKind::Anti) {
            select.from = format!("{} {keyword} {} ON {condition}", left.from, right.from);
            return Ok(Select { traits, ..select });
        }
        let conditions = vec![format!("{keyword} (SELECT FROM {} WHERE {condition})", right.from)];
        let traits = Traits { is_of_events: left.traits.is_of_events, is_reduced: left.traits.is_reduced, ..traits };
        Ok(Select { conditions, input: None, traits, ..left })
    }

    fn set_operation(&mut self, op: SetOperator, inputs: &[Branch], columns: &[Column]) -> Fit<Select> {
        let keyword = match op {
            SetOperator::UnionAll => "UNION ALL",
            _ if self.dialect == Dialect::Flink => return obstacle("INTERSECT or EXCEPT"),
            SetOperator::Intersect { all } => ["INTERSECT", "INTERSECT ALL"][usize::from(all)],
            SetOperator::Except { all } => ["EXCEPT", "EXCEPT ALL"][usize::from(all)],
        };
        let names = Vec::from_iter(columns.iter().map(|column| self.name(column.id)));
        let (mut blocks, mut forms, mut traits) = (Vec::new(), None, None);
        let mut timed = ColumnSet::from_iter(columns.iter().map(|column| column.id));
        for branch in inputs {
            let select = self.select(&branch.plan, &branch.columns.iter().map(|column| column.id).collect())?;
            let terms = branch.columns.iter().map(|column| select.term(*column)).collect::<Fit<Vec<_>>>()?;
            let own = Vec::from_iter(terms.iter().map(|term| term.form));
            if *forms.get_or_insert(own.clone()) != own && self.dialect == Dialect::Flink {
                return obstacle("a UNION of numbers with different digits");
            }
            let outputs = Vec::from_iter(terms.iter().zip(&names).map(|(term, name)| (term.sql.clone(), name.clone())));
            blocks.push(format!("({})", select.render(&outputs)));
            let untimed = branch.columns.iter().zip(columns).filter(|(own, _)| !select.timed.contains(&own.id));
            timed = &timed - &untimed.map(|(_, column)| column.id).collect();
            traits = Some(select.traits.merged(traits.unwrap_or(select.traits)));
        }
        let mut traits = traits.unwrap_or_default();
        if op != SetOperator::UnionAll {
            (traits.is_of_events, traits.retracts) = (false, true);
        }
        let terms = names.into_iter().zip(forms.into_iter().flatten()).map(|(sql, form): (_, Form)| Term { sql, form });
        let columns = columns.iter().map(|column| column.id).zip(terms).collect();
        let from = format!("({}) AS {}", blocks.join(&format!(" {keyword} ")), self.alias());
        Ok(Select { from, columns, timed, ..traits.into() })
    }

    fn limit(&mut self, input: &Plan, counts: (Option<&Expr>, Option<&Expr>), needed: &ColumnSet) -> Fit<Select> {
        let mut select = self.unlimited(input, needed)?;
        for (keyword, count) in [("LIMIT", counts.0), ("OFFSET", counts.1)] {
            if let Some(count) = count {
                select.limit += &format!(" {keyword} {}", self.expression(count, &Select::default())?.sql);
            }
        }
        Ok(limited(select))
    }

    fn unlimited(&mut self, plan: &Plan, needed: &ColumnSet) -> Fit<Select> {
        self.select(plan, needed).map(|select| if select.level == Level::Limited { self.seal(select) } else { select })
    }

    /// A block that is only an item of `FROM`.
    pub(super) fn item(&mut self, plan: &Plan, needed: &ColumnSet) -> Fit<Select> {
        let select = self.select(plan, needed)?;
        let is_bare = select.input.is_some() && select.level == Level::Plain && select.conditions.is_empty();
        Ok(Select { order: Vec::new(), ..if is_bare { select } else { self.seal(select) } })
    }
}

fn limited(select: Select) -> Select {
    let traits = Traits { works: true, is_reduced: true, retracts: true, ..select.traits };
    Select { level: Level::Limited, traits, ..select }
}
