//! The text of a `tsquery`: `'fat' & !( 'rat':*AB | 'cat' <2> 'mat' )`.

use std::borrow::Cow;

use super::query::pack;
use super::word::{Reader, write_quoted};
use super::{Node, Operator, Term, TsQuery, WEIGHTS, descend, weight_of};
use crate::{Packed, Result, Type, error};

/// The nodes in postfix order, with each term as it was written.
pub fn read_query(text: &str) -> Result<Vec<Node<Cow<'_, str>>>> {
    let (mut reader, mut nodes) = (Reader::new(text, Type::TSQUERY), Vec::new());
    if !reader.has_more() {
        return Ok(nodes);
    }
    // Operators that wait for their right operand, and `None` for each open parenthesis.
    let mut waiting: Vec<Option<Operator>> = Vec::new();
    let settle = |waiting: &mut Vec<Option<Operator>>, nodes: &mut Vec<_>, least: u8| {
        while let Some(Some(operator)) = waiting.pop_if(|it| it.is_some_and(|it| precedence(it) >= least)) {
            nodes.push(Node::Operator(operator));
        }
    };
    loop {
        TsQuery::check_count(nodes.len() + waiting.len())?;
        if !reader.has_more() {
            return Err(error!(SYNTAX_ERROR, "no operand in tsquery: \"{text}\""));
        } else if reader.eat('!') {
            waiting.push(Some(Operator::Not));
        } else if reader.eat('(') {
            waiting.push(None);
        } else {
            nodes.push(Node::Term(read_term(&mut reader)?));
            while reader.has_more() && reader.eat(')') {
                settle(&mut waiting, &mut nodes, 0);
                waiting.pop().ok_or_else(|| reader.malformed())?;
            }
            if !reader.has_more() {
                settle(&mut waiting, &mut nodes, 0);
                return if waiting.is_empty() { Ok(nodes) } else { Err(reader.malformed()) };
            }
            let operator = read_operator(&mut reader)?;
            settle(&mut waiting, &mut nodes, precedence(operator));
            waiting.push(Some(operator));
        }
    }
}

pub(super) fn parse(text: &str) -> Result<Packed> {
    pack(read_query(text)?)
}

pub(super) fn write(query: &TsQuery, out: &mut Vec<u8>) {
    if let Some(root) = query.root() {
        write_node(query, root, 0, out);
    }
}

fn precedence(operator: Operator) -> u8 {
    match operator {
        Operator::Or => 1,
        Operator::And => 2,
        Operator::Phrase(_) => 3,
        Operator::Not => 4,
    }
}

fn read_term<'a>(reader: &mut Reader<'a>) -> Result<Term<Cow<'a, str>>> {
    let lexeme = reader.word()?;
    let labels = if reader.eat(':') { reader.take_while(|c| "*abcdABCD".contains(c)) } else { "" };
    let weights = labels.bytes().filter_map(weight_of).fold(0, |weights, weight| weights | 1 << weight);
    Ok(Term { lexeme, weights, is_prefix: labels.contains('*') })
}

fn read_operator(reader: &mut Reader) -> Result<Operator> {
    if reader.eat('&') {
        return Ok(Operator::And);
    }
    if reader.eat('|') {
        return Ok(Operator::Or);
    }
    if reader.eat('<') {
        let digits = if reader.eat('-') { "1" } else { reader.take_while(|c| c.is_ascii_digit()) };
        if !digits.is_empty() {
            let phrase = Operator::phrase(digits.parse().unwrap_or(i64::MAX))?;
            if reader.eat('>') && !reader.rest.is_empty() {
                return Ok(phrase);
            }
        }
    }
    Err(reader.malformed())
}

/// An operator whose precedence is below `least` goes in parentheses.
fn write_node(query: &TsQuery, index: usize, least: u8, out: &mut Vec<u8>) {
    let operator = match query.nodes()[index] {
        Node::Term(term) => return write_term(term, out),
        Node::Operator(operator) => operator,
    };
    let ((left, right), own) = (query.operands(index), precedence(operator));
    out.extend_from_slice(if own < least { b"( " } else { b"" });
    descend(|| {
        if operator != Operator::Not {
            write_node(query, left, own, out);
        }
        match operator {
            Operator::Not => out.push(b'!'),
            Operator::And => out.extend(b" & "),
            Operator::Or => out.extend(b" | "),
            Operator::Phrase(1) => out.extend(b" <-> "),
            Operator::Phrase(distance) => out.extend(format!(" <{distance}> ").bytes()),
        }
        write_node(query, right, own + u8::from(matches!(operator, Operator::Phrase(_))), out);
    });
    out.extend_from_slice(if own < least { b" )" } else { b"" });
}

fn write_term(term: Term<&str>, out: &mut Vec<u8>) {
    write_quoted(term.lexeme.as_bytes(), out);
    if term.is_prefix || term.weights != 0 {
        out.push(b':');
        out.extend(term.is_prefix.then_some(b'*'));
        out.extend((0..4).rev().filter(|weight| term.weights >> weight & 1 == 1).map(|weight| WEIGHTS[weight]));
    }
}
