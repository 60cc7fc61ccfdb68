//! A search of a full-text index, as a plan has it: a call of [`Intrinsic::Search`]. So whatever does not know of
//! searches takes it for a stable function, which is always safe.

use weir_functions::Intrinsic;
use weir_types::{Type, Value};

use crate::{Column, Expr, Index, ObjectId, Plan, Table, TableCall};

/// Its rows come best first.
#[derive(Clone, Copy)]
pub struct Search<'p> {
    pub table: ObjectId,
    pub index: ObjectId,
    pub table_name: &'p str,
    pub index_name: &'p str,
    pub language: &'p str,
    pub query: &'p Expr,
    pub fuzzy: &'p Expr,
    /// Under row-level security, an array of the ids of the rows that the reader may see. It is not correlated.
    pub permitted: Option<&'p Expr>,
    /// One for each of the table's.
    pub columns: &'p [Column],
    pub score: Column,
    /// The values of `query` and `fuzzy`, which snippets need.
    pub echoes: [Column; 2],
}

impl Index {
    /// That of a full-text index.
    pub fn language(&self) -> &str {
        self.traits.options.iter().find(|(name, _)| name == "language").map_or("english", |(_, language)| language)
    }
}

impl Plan {
    /// `arguments` and `columns` are those of [`Search`], from `query` and from `columns` on.
    pub(crate) fn search(table: &Table, index: &Index, arguments: Vec<Expr>, columns: Vec<Column>) -> Plan {
        let ids = [table.id, index.id].map(|id| Expr::constant(i64::from(id.0).into(), Type::Int8));
        let names = [&*table.name, &*index.name, index.language()].map(|name| Expr::constant(name.into(), Type::Text));
        let arguments = ids.into_iter().chain(names).chain(arguments).collect();
        let call = TableCall { function: Intrinsic::Search.function(), arguments, columns, source: None };
        Plan::Functions { calls: vec![call], ordinality: None }
    }

    pub fn as_search(&self) -> Option<Search<'_>> {
        let Plan::Functions { calls, .. } = self else { return None };
        let call = calls.first().filter(|call| call.function == Intrinsic::Search.function())?;
        let constant = |at: usize| call.arguments.get(at)?.as_constant();
        let id = |at| Some(ObjectId(constant(at)?.as_int()?.try_into().ok()?));
        let text = |at| constant(at).and_then(Value::as_str);
        let (columns, [score, query, fuzzy]) = call.columns.split_last_chunk()?;
        Some(Search {
            table: id(0)?,
            index: id(1)?,
            table_name: text(2)?,
            index_name: text(3)?,
            language: text(4)?,
            query: call.arguments.get(5)?,
            fuzzy: call.arguments.get(6)?,
            permitted: call.arguments.get(7),
            columns,
            score: *score,
            echoes: [*query, *fuzzy],
        })
    }

    /// Whether its rows come in descending order of `column`, as that is the score of a search beneath.
    pub fn is_ranked_by(&self, column: Column) -> bool {
        match self {
            Plan::Filter { input, .. } => input.is_ranked_by(column),
            Plan::Project { input, columns } => {
                let source = columns.iter().find(|(own, _)| own.id == column.id).and_then(|(_, it)| it.as_column());
                source.is_some_and(|source| input.is_ranked_by(source))
            }
            _ => self.as_search().is_some_and(|search| search.score.id == column.id),
        }
    }
}
