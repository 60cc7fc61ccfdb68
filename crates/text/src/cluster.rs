//! `cluster_texts`. The binder gives it a relation of keys and texts, and `k`.

use weir_classify::{Clusters, MOST_CLUSTERS, cluster};
use weir_functions::{Definition, RowSink, RowSource, relational};
use weir_types::{Crew, Field, Reservation, Result, Value, error};

use crate::TextHost;

pub const FUNCTIONS: &[Definition] = &[relational(
    "cluster_texts(relation any, k int4 = NULL) -> key any, cluster int4, terms text[]",
    Texts::start,
)
.about("A row for each key and text of a relation, with the cluster of those on the same subject, and its words.")
.example(
    "min(terms[1]) FROM cluster_texts(TABLE (VALUES (1, 'Late parcel'), (2, 'Flat battery'), (3, 'My parcel is lost'), \
     (4, 'The battery leaks')), k => 2)",
    "battery",
)];

struct Texts {
    keys: Vec<Value>,
    texts: Vec<Value>,
    wanted: Option<usize>,
    host: TextHost,
    memory: Reservation,
}

struct Members {
    rows: std::iter::Zip<std::vec::IntoIter<Value>, std::vec::IntoIter<Option<u32>>>,
    /// By cluster.
    terms: Vec<Value>,
    _memory: Reservation,
}

impl Texts {
    fn start(arguments: &[Value], _: &[Vec<Field>], crew: Crew) -> Result<Box<dyn RowSink>> {
        let wanted = match arguments[0] {
            Value::Int(k) if (1..=MOST_CLUSTERS as i64).contains(&k) => Some(k as usize),
            Value::Int(k) => {
                return Err(error!(INVALID_PARAMETER_VALUE, "k must be from 1 to {MOST_CLUSTERS}, not {k}")
                    .with_hint("Leave it out to let the texts decide."));
            }
            _ => None,
        };
        let (host, memory) = (TextHost::new(&crew), crew.budget.reservation());
        Ok(Box::new(Texts { keys: Vec::new(), texts: Vec::new(), wanted, host, memory }))
    }
}

impl RowSink for Texts {
    fn add(&mut self, _: usize, row: &[Value]) -> Result<()> {
        self.memory.grow(2 * size_of_val(row) + row.iter().map(Value::heap_size).sum::<usize>())?;
        self.keys.push(row[0].clone());
        self.texts.push(row[1].clone());
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Box<dyn RowSource>> {
        let texts = Vec::from_iter(self.texts.iter().map(|text| text.as_str().unwrap_or_default()));
        let Clusters { members, terms } = self.host.outcome(cluster(&texts, self.wanted, &self.host))?;
        let list = |terms: Vec<String>| Value::from(Vec::from_iter(terms.into_iter().map(Value::from)));
        let (rows, terms) = (self.keys.into_iter().zip(members), terms.into_iter().map(list).collect());
        Ok(Box::new(Members { rows, terms, _memory: self.memory }))
    }
}

impl RowSource for Members {
    fn next(&mut self, row: &mut [Value]) -> Result<bool> {
        let Some((key, cluster)) = self.rows.next() else { return Ok(false) };
        row[0] = key;
        row[1] = cluster.map(|cluster| cluster as i32 + 1).into();
        row[2] = cluster.map_or(Value::Null, |cluster| self.terms[cluster as usize].clone());
        Ok(true)
    }
}
