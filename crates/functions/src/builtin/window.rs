//! Window functions. Their definitions only name them: the executor, which has the partition, computes them.

use crate::definition::window;
use crate::{Analytic, Definition};

pub const FUNCTIONS: &[Definition] = &[
    window("row_number() -> int8", Analytic::RowNumber)
        .about("The number of the row in its partition, from 1.")
        .example("row_number() OVER ()", "1"),
    window("rank() -> int8", Analytic::Rank)
        .about("The number of the row's first peer; with WITHIN GROUP, the one that its arguments would have.")
        .example("rank(5) WITHIN GROUP (ORDER BY x) FROM (VALUES (1), (1), (7)) AS t(x)", "3"),
    window("dense_rank() -> int8", Analytic::DenseRank)
        .about("The number of the row's group of peers; with WITHIN GROUP, the one that its arguments would have.")
        .example("dense_rank(5) WITHIN GROUP (ORDER BY x) FROM (VALUES (1), (1), (7)) AS t(x)", "2"),
    window("percent_rank() -> float8", Analytic::PercentRank)
        .about("The share of the other rows that come before the row, or with WITHIN GROUP before its arguments.")
        .example("percent_rank(5) WITHIN GROUP (ORDER BY x) FROM (VALUES (1), (7)) AS t(x)", "0.5"),
    window("cume_dist() -> float8", Analytic::CumeDist)
        .about("The share of the rows that do not come after the row, or with WITHIN GROUP after its arguments.")
        .example("cume_dist(5) WITHIN GROUP (ORDER BY x) FROM (VALUES (1), (5), (7)) AS t(x)", "0.75"),
    window("ntile(buckets int4) -> int4", Analytic::Ntile)
        .about("The row's bucket, from 1, with the partition cut into buckets of nearly equal size.")
        .example("ntile(2) OVER (ORDER BY x) FROM generate_series(1, 5) AS x OFFSET 4", "2"),
    window("lag(value anyelement, offset int4 = 1) -> anyelement", Analytic::Lag)
        .about("The value that many rows earlier in the partition.")
        .example("lag(x) OVER (ORDER BY x) FROM (VALUES (3), (8)) AS t(x) OFFSET 1", "3"),
    window("lag(value anyelement, offset int4, default anyelement) -> anyelement", Analytic::Lag)
        .about("The value that many rows earlier in the partition, or the default if there is no such row.")
        .example("lag(3, 1, -1) OVER ()", "-1"),
    window("lead(value anyelement, offset int4 = 1) -> anyelement", Analytic::Lead)
        .about("The value that many rows later in the partition.")
        .example("lead(x) OVER (ORDER BY x) FROM (VALUES (3), (8)) AS t(x) LIMIT 1", "8"),
    window("lead(value anyelement, offset int4, default anyelement) -> anyelement", Analytic::Lead)
        .about("The value that many rows later in the partition, or the default if there is no such row.")
        .example("lead(3, 1, -1) OVER ()", "-1"),
    window("first_value(value anyelement) -> anyelement", Analytic::FirstValue)
        .about("The value in the frame's first row.")
        .example("first_value(x) OVER (ORDER BY x) FROM (VALUES (3), (8)) AS t(x) OFFSET 1", "3"),
    window("last_value(value anyelement) -> anyelement", Analytic::LastValue)
        .about("The value in the frame's last row.")
        .example("last_value(x) OVER (ORDER BY x) FROM (VALUES (3), (8)) AS t(x) OFFSET 1", "8"),
    window("nth_value(value anyelement, n int4) -> anyelement", Analytic::NthValue)
        .about("The value in the frame's row of that number, from 1.")
        .example("nth_value(x, 2) OVER (ORDER BY x) FROM (VALUES (3), (8)) AS t(x) OFFSET 1", "8"),
];
