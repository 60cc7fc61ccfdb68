//! The 22 queries of TPC-H, with the values for which the specification validates them.

use anyhow::{Context, Result};
use tpchgen::q_and_a::queries::query;

use super::analytics::Query;
use crate::options::Options;

/// For `:1`, `:2` and so on, and the rows that are asked for.
const FORMS: [(&str, Option<u32>); 22] = [
    ("90", None),
    ("15,BRASS,EUROPE", Some(100)),
    ("BUILDING,1995-03-15", Some(10)),
    ("1993-07-01", None),
    ("ASIA,1994-01-01", None),
    ("1994-01-01,0.06,24", None),
    ("FRANCE,GERMANY", None),
    ("BRAZIL,AMERICA,ECONOMY ANODIZED STEEL", None),
    ("green", None),
    ("1993-10-01", Some(20)),
    ("GERMANY,FRACTION", None),
    ("MAIL,SHIP,1994-01-01", None),
    ("special,requests", None),
    ("1995-09-01", None),
    ("1996-01-01", None),
    ("Brand#45,MEDIUM POLISHED,49,14,23,45,19,3,36,9", None),
    ("Brand#23,MED BOX", None),
    ("300", Some(100)),
    ("Brand#12,Brand#23,Brand#34,1,10,20", None),
    ("forest,1994-01-01,CANADA", None),
    ("SAUDI ARABIA", Some(100)),
    ("13,31,23,29,30,18,17", None),
];

pub fn chosen(options: &Options) -> Result<Vec<Query>> {
    let all = (1..).zip(FORMS).map(|(number, (values, limit))| {
        // Neither side takes the precision that Q1 gives its interval.
        let mut sql = query(number).context("a query is missing")?.replace("day (3)", "day");
        // Q15's view becomes a common table, as in its approved variant.
        if let [view, select, _drop, ..] = sql.split(';').collect::<Vec<_>>()[..] {
            sql = format!("{}) {select}", view.replacen("create view", "with", 1).replacen(" as", " as (", 1))
                .replace(":s", "");
        }
        let values = values.replace("FRACTION", &format!("{:.10}", 0.0001 / options.scale.unwrap_or(1.0)));
        // From the last, so that `:1` does not take the start of `:10`.
        for (index, value) in Vec::from_iter(values.split(',')).iter().enumerate().rev() {
            sql = sql.replace(&format!(":{}", index + 1), value);
        }
        // Q11's order leaves ties open.
        let tie_break = if number == 11 { ", ps_partkey" } else { "" };
        let limit = limit.map(|rows| format!(" limit {rows}")).unwrap_or_default();
        Ok(Query { name: format!("q{number}"), sql: format!("{}{tie_break}{limit}", sql.trim().trim_end_matches(';')) })
    });
    options.choose(all.collect::<Result<_>>()?, |query| &query.name)
}
