//! What `CREATE STATISTICS` records.

use weir_plan::ObjectId;

use super::database::Listed;
use super::{Catalog, Object};

/// Each with its letter in `pg_statistic_ext`.
pub const STATISTICS_KINDS: [(&str, &str); 3] = [("ndistinct", "d"), ("dependencies", "f"), ("mcv", "m")];

#[derive(Clone)]
pub struct ExtendedStatistics {
    pub id: ObjectId,
    pub schema: String,
    pub name: String,
    pub table: ObjectId,
    /// Positions in the table, ascending.
    pub columns: Vec<usize>,
    pub kinds: Vec<String>,
    pub target: Option<i32>,
}

impl Catalog {
    /// In order of id.
    pub fn statistics(&self) -> impl Iterator<Item = &ExtendedStatistics> {
        let objects = self.listed.members(&Listed::Statistics).filter_map(|id| self.object(id));
        objects.filter_map(|object| if let Object::Statistics(statistics) = object { Some(statistics) } else { None })
    }

    pub fn statistics_named(&self, schema: &str, name: &str) -> Option<&ExtendedStatistics> {
        self.statistics().find(|statistics| statistics.schema == schema && statistics.name == name)
    }
}
