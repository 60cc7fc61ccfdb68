//! The grammar of paths, by precedence climbing. Predicates and values share one tree, and are told apart as it grows.

use super::lexer::{Lexer, Token};
use super::{COMPARISON, Expr, Head, LAST_LEVEL, METHODS, OPERATORS, Operator, SIGN, Step};
use crate::json::{Jsonb, MAX_DEPTH, Node, descend, too_deep};
use crate::text::invalid_syntax;
use crate::{Error, Result, Type, error};

/// Whether the path is strict, and its expression.
pub(super) fn parse(text: &str) -> Result<(bool, Expr)> {
    let mut parser = Parser { lexer: Lexer::new(text), token: Token::End, depth: 0, filters: 0, subscripts: 0 };
    parser.advance()?;
    if parser.token == Token::End {
        return Err(invalid_syntax(Type::JsonPath, text));
    }
    let strict = !parser.eat("lax")? && parser.eat("strict")?;
    let expr = parser.expr(0)?;
    if parser.token == Token::End { Ok((strict, expr)) } else { Err(parser.unexpected()) }
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token,
    depth: usize,
    /// How many of each are open.
    filters: usize,
    subscripts: usize,
}

impl Parser<'_> {
    /// An expression whose operators bind at least as tightly as `least`.
    fn expr(&mut self, least: u8) -> Result<Expr> {
        self.depth += 1;
        // An operand and its parentheses count apart, and a path's spelling may have both at each level.
        if self.depth > 2 * MAX_DEPTH + 2 {
            return Err(too_deep());
        }
        let expr = descend(|| self.chain(least));
        self.depth -= 1;
        expr
    }

    fn chain(&mut self, least: u8) -> Result<Expr> {
        let mut left = self.operand()?;
        loop {
            if least <= COMPARISON && self.sees("like_regex") {
                let operand = self.value(left)?;
                left = self.like_regex(operand)?;
                continue;
            }
            let comes = |symbol: &str| self.sees(symbol.split(' ').next().unwrap_or(symbol));
            let found = OPERATORS.into_iter().find(|(_, symbol, priority)| *priority >= least && comes(symbol));
            let Some((operator, _, priority)) = found else { return Ok(left) };
            let check = if priority < COMPARISON { Self::predicate } else { Self::value };
            left = check(self, left)?;
            self.advance()?;
            let right = if operator == Operator::StartsWith { self.prefix()? } else { self.expr(priority + 1)? };
            left = Expr::new(Head::Binary(operator, Box::new([left, check(self, right)?])))?;
        }
    }

    fn operand(&mut self) -> Result<Expr> {
        for symbol in ["+", "-"] {
            if self.eat(symbol)? {
                let operand = self.value_from(SIGN)?;
                return Expr::new(match &operand.head {
                    Head::Literal(value)
                        if operand.steps.is_empty()
                            && let Some(number) = value.root().as_number() =>
                    {
                        Head::Literal(Jsonb::number(&if symbol == "-" { number.neg() } else { number }))
                    }
                    _ => Head::Sign(symbol, operand.into()),
                });
            }
        }
        if self.eat("!")? {
            let operand = if self.sees("exists") { self.exists()? } else { self.condition()? };
            return Expr::new(Head::Not(operand.into()));
        }
        if self.sees("exists") {
            return self.exists();
        }
        if !self.eat("(")? {
            let primary = self.primary()?;
            return self.steps(primary);
        }
        let inner = self.expr(0)?;
        self.expect(")")?;
        if inner.is_predicate() && self.eat("is")? {
            self.expect("unknown")?;
            return Expr::new(Head::IsUnknown(inner.into()));
        }
        self.steps(inner)
    }

    fn primary(&mut self) -> Result<Expr> {
        let head = match &self.token {
            Token::Symbol("$") => Head::Root,
            Token::Symbol("@") if self.filters > 0 => Head::Current,
            Token::Symbol("@") => return Err(error!(SYNTAX_ERROR, "@ is not allowed in root expressions")),
            Token::Variable(name) => Head::Variable(name.clone()),
            Token::String(text) => Head::Literal(Jsonb::string(text)),
            Token::Number(number) => Head::Literal(Jsonb::number(number)),
            Token::Word(word) if word == "null" => Head::Literal(Node::NULL.to_jsonb()),
            Token::Word(word) if word == "true" || word == "false" => {
                Head::Literal(Node::from_bool(word == "true").to_jsonb())
            }
            _ if self.sees("last") && self.subscripts > 0 => Head::Last,
            _ if self.sees("last") => return Err(error!(SYNTAX_ERROR, "LAST is allowed only in array subscripts")),
            _ => return Err(self.unexpected()),
        };
        self.advance()?;
        Expr::new(head)
    }

    fn steps(&mut self, mut expr: Expr) -> Result<Expr> {
        loop {
            let step = if self.eat(".")? {
                self.member()?
            } else if self.eat("[")? {
                self.elements()?
            } else if self.eat("?")? {
                self.filters += 1;
                let condition = self.condition()?;
                self.filters -= 1;
                Step::Filter(condition.into())
            } else {
                return Ok(expr);
            };
            expr = expr.followed_by(step)?;
        }
    }

    fn member(&mut self) -> Result<Step> {
        let name = match &self.token {
            Token::Symbol("*") => return self.advance().map(|()| Step::AnyKey),
            Token::Symbol("**") => return self.descendants(),
            Token::String(_) => return self.string().map(Step::Key),
            Token::Word(name) => name.clone(),
            _ => return Err(self.unexpected()),
        };
        let (method, datetime) = (METHODS.into_iter().find(|(_, name)| self.sees(name)), self.sees("datetime"));
        self.advance()?;
        if (method.is_none() && !datetime) || !self.eat("(")? {
            return Ok(Step::Key(name));
        }
        let step = match method {
            Some((method, _)) => Step::Method(method),
            None => Step::Datetime(if self.sees(")") { None } else { Some(self.string()?) }),
        };
        self.expect(")").map(|()| step)
    }

    fn descendants(&mut self) -> Result<Step> {
        self.advance()?;
        if !self.eat("{")? {
            return Ok(Step::Descendants(0, LAST_LEVEL));
        }
        let first = self.level()?;
        let last = if self.eat("to")? { self.level()? } else { first };
        self.expect("}").map(|()| Step::Descendants(first, last))
    }

    fn level(&mut self) -> Result<u32> {
        let level = if self.sees("last") { Ok(LAST_LEVEL) } else { self.lexer.spelling().parse() };
        let level = level.map_err(|_| self.unexpected())?;
        self.advance().map(|()| level)
    }

    fn elements(&mut self) -> Result<Step> {
        if self.eat("*")? {
            return self.expect("]").map(|()| Step::AnyElement);
        }
        self.subscripts += 1;
        let mut subscripts = Vec::new();
        while subscripts.is_empty() || self.eat(",")? {
            subscripts.push((self.value_from(0)?, if self.eat("to")? { Some(self.value_from(0)?) } else { None }));
        }
        self.subscripts -= 1;
        self.expect("]").map(|()| Step::Elements(subscripts))
    }

    /// A predicate in parentheses.
    fn condition(&mut self) -> Result<Expr> {
        self.expect("(")?;
        let inner = self.expr(0).and_then(|inner| self.predicate(inner))?;
        self.expect(")").map(|()| inner)
    }

    fn exists(&mut self) -> Result<Expr> {
        self.advance()?;
        self.expect("(")?;
        let operand = self.value_from(0)?;
        self.expect(")")?;
        Expr::new(Head::Exists(operand.into()))
    }

    /// What follows `starts`.
    fn prefix(&mut self) -> Result<Expr> {
        self.expect("with")?;
        if matches!(self.token, Token::String(_) | Token::Variable(_)) {
            self.primary()
        } else {
            Err(self.unexpected())
        }
    }

    fn like_regex(&mut self, operand: Expr) -> Result<Expr> {
        const FLAGS: &str = "ismxq";
        self.advance()?;
        let pattern = self.string()?;
        let given = if self.eat("flag")? { self.string()? } else { String::new() };
        if let Some(flag) = given.chars().find(|flag| !FLAGS.contains(*flag)) {
            return Err(error!(SYNTAX_ERROR, "invalid input syntax for type jsonpath")
                .with_detail(format!("Unrecognized flag character \"{flag}\" in LIKE_REGEX predicate.")));
        }
        if given.contains('x') && !given.contains('q') {
            let message = "XQuery \"x\" flag (expanded regular expressions) is not implemented";
            return Err(error!(FEATURE_NOT_SUPPORTED, "{message}"));
        }
        let flags = FLAGS.chars().filter(|flag| given.contains(*flag)).collect();
        Expr::new(Head::LikeRegex { operand: operand.into(), pattern, flags })
    }

    fn value_from(&mut self, least: u8) -> Result<Expr> {
        self.expr(least).and_then(|expr| self.value(expr))
    }

    fn value(&self, expr: Expr) -> Result<Expr> {
        if expr.is_predicate() { Err(self.unexpected()) } else { Ok(expr) }
    }

    fn predicate(&self, expr: Expr) -> Result<Expr> {
        if expr.is_predicate() { Ok(expr) } else { Err(self.unexpected()) }
    }

    fn string(&mut self) -> Result<String> {
        let Token::String(text) = &mut self.token else { return Err(self.unexpected()) };
        let text = std::mem::take(text);
        self.advance().map(|()| text)
    }

    /// Whether this symbol or keyword comes next.
    fn sees(&self, wanted: &str) -> bool {
        match &self.token {
            Token::Symbol(symbol) => *symbol == wanted,
            Token::Word(word) => wanted.starts_with(char::is_alphabetic) && word.eq_ignore_ascii_case(wanted),
            _ => false,
        }
    }

    fn eat(&mut self, wanted: &str) -> Result<bool> {
        if self.sees(wanted) { self.advance().map(|()| true) } else { Ok(false) }
    }

    fn expect(&mut self, wanted: &str) -> Result<()> {
        if self.eat(wanted)? { Ok(()) } else { Err(self.unexpected()) }
    }

    fn advance(&mut self) -> Result<()> {
        self.lexer.next().map(|token| self.token = token)
    }

    fn unexpected(&self) -> Error {
        self.lexer.error("syntax error")
    }
}

impl Expr {
    fn new(head: Head) -> Result<Expr> {
        let height = match &head {
            Head::Binary(_, operands) => operands[0].height.max(operands[1].height),
            Head::Sign(_, operand) | Head::Not(operand) | Head::IsUnknown(operand) | Head::Exists(operand) => {
                operand.height
            }
            Head::LikeRegex { operand, .. } => operand.height,
            _ => 0,
        };
        Expr { head, steps: Vec::new(), height }.raised(0)
    }

    fn followed_by(mut self, step: Step) -> Result<Expr> {
        let inner = match &step {
            Step::Filter(condition) => Some(condition.height),
            Step::Elements(subscripts) => {
                subscripts.iter().flat_map(|(from, to)| to.iter().chain([from])).map(|bound| bound.height).max()
            }
            _ => None,
        };
        self.steps.push(step);
        self.raised(inner.unwrap_or(0))
    }

    fn raised(mut self, inner: usize) -> Result<Expr> {
        self.height = 1 + self.height.max(inner);
        if self.height > MAX_DEPTH { Err(too_deep()) } else { Ok(self) }
    }

    fn is_predicate(&self) -> bool {
        self.head.is_predicate() && self.steps.is_empty()
    }
}
