//! The function behind the `snippet` column of `search`, which any text can be given to.

use weir_functions::{Arguments, Call, Definition, scalar};
use weir_search::{Analyzer, Style};
use weir_types::{Result, Value, error};

pub const FUNCTIONS: &[Definition] = &[scalar(
    "snippet(text text, query text, language text = 'english', fuzzy bool = false, words int4 = 30, \
        before text = '<b>', after text = '</b>', escape bool = true) -> text",
    snippet,
)
.about("The passage of a text that best matches a search, as HTML with its matches marked.")
.example("snippet('Two batteries & a cable', 'battery')", "Two <b>batteries</b> &amp; a cable")];

const MOST_WORDS: i64 = 10_000;
/// In bytes.
const LONGEST_MARK: usize = 1000;

fn snippet(a: &[Value], call: &Call) -> Result<Value> {
    let (analyzer, words, before, after) = (Analyzer::named(a.text(2)?)?, a.int(4)?, a.text(5)?, a.text(6)?);
    if !(1..=MOST_WORDS).contains(&words) {
        return Err(error!(INVALID_PARAMETER_VALUE, "a snippet must have between 1 and {MOST_WORDS} words"));
    }
    if before.len().max(after.len()) > LONGEST_MARK {
        return Err(error!(INVALID_PARAMETER_VALUE, "the marks of a snippet may be at most {LONGEST_MARK} bytes long"));
    }
    let (query, style) =
        (analyzer.query(a.text(1)?, a.bool(3)?)?, Style { words: words as usize, before, after, escapes: a.bool(7)? });
    analyzer.snippet(a.text(0)?, &query, &style, call.context.interrupt()).map(Value::from)
}
