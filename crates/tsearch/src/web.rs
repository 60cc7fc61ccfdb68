//! What people type into a search box: words, "phrases", `or` and `-`. Nothing is a syntax error.

use std::borrow::Cow;

use weir_types::Result;
use weir_types::search::{Node, Operator, Term, TsQuery, is_space};

use crate::parser::Class;

/// The nodes in postfix order. An operator at the end gets an empty term.
pub fn read(mut rest: &str) -> Result<Vec<Node<Cow<'_, str>>>> {
    let (mut nodes, mut is_in_or, mut is_in_and) = (Vec::new(), false, false);
    loop {
        let signs = rest.len() - rest.trim_start_matches(|c| c == '-' || is_ignored(c)).len();
        let negations = rest[..signs].matches('-').count();
        TsQuery::check_count(nodes.len() + negations)?;
        let term;
        (term, rest) = split_term(&rest[signs..]);
        nodes.push(Node::Term(Term { lexeme: term.into(), weights: 0, is_prefix: false }));
        nodes.extend(std::iter::repeat_n(Node::Operator(Operator::Not), negations));
        nodes.extend(is_in_and.then_some(Node::Operator(Operator::And)));
        rest = rest.trim_start_matches(is_ignored);
        let after_or = after_or(rest);
        is_in_and = after_or.is_none() && !rest.is_empty();
        if !is_in_and {
            nodes.extend(is_in_or.then_some(Node::Operator(Operator::Or)));
            let Some(after_or) = after_or else { return Ok(nodes) };
            (rest, is_in_or) = (after_or, true);
        }
    }
}

fn is_ignored(c: char) -> bool {
    is_space(c) || "!&|()<".contains(c)
}

fn split_term(text: &str) -> (&str, &str) {
    if let Some(quoted) = text.strip_prefix('"') {
        return quoted.split_once('"').unwrap_or((quoted, ""));
    }
    let end = text.char_indices().skip(1).find(|(_, c)| is_ignored(*c) || matches!(c, '"' | ':'));
    text.split_at(end.map_or(text.len(), |(end, _)| end))
}

/// It is an operator if it is a whole word, and something follows.
fn after_or(text: &str) -> Option<&str> {
    let (word, rest) = text.split_at_checked(2)?;
    let mut following = rest.chars();
    let ends = following.next().is_some_and(|c| !matches!(c, '-' | '_') && !Class::of(c).is_alphanumeric());
    (word.eq_ignore_ascii_case("or") && ends && !following.all(is_space)).then_some(rest)
}
