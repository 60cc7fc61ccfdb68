//! The rows that an inverted index gives for `@@`.
//!
//! It knows which lexemes a row has, but not their positions or weights. So it finds the rows that *may* match, and the
//! scan's filter decides. A negation can only leave out those that *must* match its operand.

use weir_plan::{TableKind, UNREADABLE, lexeme_key};
use weir_storage::{IndexId, Matches, Query, Searcher};
use weir_types::Result;
use weir_types::search::{Node, Operator, TsQuery};

use super::Code;
use crate::access::Path;
use crate::compiler::Compiler;
use crate::expr::Operand;
use crate::frame::Frame;

/// Whatever lies deeper in a query, not counting chains of one operator, is left to the filter.
const DEEPEST: usize = 32;

pub(super) struct Search {
    index: IndexId,
    /// Each `tsquery`, after the place of the key that it must match.
    queries: Vec<(usize, Operand)>,
}

struct Translator<'a> {
    query: &'a TsQuery<'a>,
    key: usize,
}

/// Which rows are wanted of an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bound {
    May,
    /// Likewise, within a phrase, where a negation rules out only a position.
    MayInPhrase,
    Must,
}

impl Search {
    pub fn compile(compiler: &mut Compiler<'_>, path: &Path<'_>) -> Result<Search> {
        let queries =
            path.searches.iter().map(|(key, query)| Ok((*key, compiler.without_caching(|it| it.operand(query))?)));
        Ok(Search { index: IndexId(path.index.id.0), queries: queries.collect::<Result<_>>()? })
    }

    /// `None` if the whole table must be read: the index rules nothing out, or the filter is to raise a query's error.
    pub fn start(
        &self,
        code: &std::sync::Arc<Code>,
        searcher: &mut Option<Searcher>,
        frame: &mut Frame<'_>,
    ) -> Result<Option<Matches>> {
        let mut parts = Vec::new();
        for (key, operand) in &self.queries {
            let Ok(value) = operand.value(frame) else { return Ok(None) };
            let query = &value.as_ts_query().unwrap_or_default();
            let translated = |root| Translator { query, key: *key }.rows(root, Bound::May, DEEPEST);
            parts.push(query.root().map_or(Query::Any(Vec::new()), translated));
        }
        let mut query = all(parts);
        if is_everything(&query) {
            return Ok(None);
        }
        if matches!(code.table.kind, TableKind::LiveView(_)) {
            query = Query::Any(vec![query, Query::key(UNREADABLE)]);
        }
        let searcher = match searcher {
            Some(searcher) => searcher,
            None => {
                let narrowed = super::watch::narrowed(code, frame)?;
                let (table, snapshot) = frame.table(code.table.id)?;
                searcher.insert(table.searcher(narrowed.as_ref().unwrap_or(snapshot), self.index)?)
            }
        };
        searcher.find(&query, frame.context().interrupt()).map(Some)
    }
}

impl Translator<'_> {
    fn rows(&self, index: usize, bound: Bound, room: usize) -> Query {
        let unknown = || if bound == Bound::Must { Query::Any(Vec::new()) } else { Query::All(Vec::new()) };
        let operator = match self.query.nodes()[index] {
            Node::Term(term) if term.weights != 0 && bound == Bound::Must => return unknown(),
            Node::Term(term) => {
                let mut key = Vec::new();
                lexeme_key(self.key, term.lexeme.as_bytes(), &mut key);
                return if term.is_prefix { Query::prefix(&key) } else { Query::key(&key) };
            }
            Node::Operator(operator) => operator,
        };
        let operands =
            |bound| self.chain(index, operator).into_iter().map(|at| self.rows(at, bound, room - 1)).collect();
        match (operator, bound) {
            _ if room == 0 => unknown(),
            (Operator::Not, Bound::MayInPhrase) | (Operator::Phrase(_), Bound::Must) => unknown(),
            (Operator::Not, _) => {
                match self.rows(index - 1, if bound == Bound::May { Bound::Must } else { Bound::May }, room - 1) {
                    Query::Any(none) if none.is_empty() => Query::All(none),
                    rows => Query::Not(rows.into()),
                }
            }
            (Operator::Phrase(_), _) => all(operands(Bound::MayInPhrase)),
            (Operator::And, _) => all(operands(bound)),
            (Operator::Or, _) => {
                let parts: Vec<Query> = operands(bound);
                if parts.iter().any(is_everything) { Query::All(Vec::new()) } else { Query::Any(parts) }
            }
        }
    }

    /// The operands of a chain of one operator, whatever the distances of a phrase.
    fn chain(&self, root: usize, operator: Operator) -> Vec<usize> {
        let (mut waiting, mut operands) = (vec![root], Vec::new());
        while let Some(index) = waiting.pop() {
            match self.query.nodes()[index] {
                Node::Operator(other) if other.numbers().0 == operator.numbers().0 => {
                    waiting.extend(<[_; 2]>::from(self.query.operands(index)));
                }
                _ => operands.push(index),
            }
        }
        operands
    }
}

fn all(mut parts: Vec<Query>) -> Query {
    parts.retain(|part| !is_everything(part));
    Query::All(parts)
}

fn is_everything(query: &Query) -> bool {
    matches!(query, Query::All(parts) if parts.is_empty())
}
