//! The distances between strings that PostgreSQL's extensions lack.

use weir_functions::{Arguments, Definition, scalar};
use weir_types::Value;

pub const FUNCTIONS: &[Definition] = &[scalar("jaro_winkler(left text, right text) -> float8", |a, _| {
    let [left, right] = [a.text(0)?, a.text(1)?].map(|text| Vec::from_iter(text.chars().take(LONGEST + 1)));
    let is_short = left.len().max(right.len()) <= LONGEST;
    Ok(if is_short { Value::Float8(weir_spelling::jaro_winkler(&left, &right)) } else { Value::Null })
})
.about("How alike two short texts are, from 0 to 1, with more weight on their first letters.")
.example("round(jaro_winkler('MARTHA', 'MARHTA')::numeric, 4)", "0.9611")];

/// In characters. The time is the product of the lengths.
const LONGEST: usize = 1000;
