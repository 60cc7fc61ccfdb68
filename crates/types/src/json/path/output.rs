//! Spelling a path: keys in quotes, and an operand in parentheses unless it binds tighter than its operator.

use super::{Expr, Head, LAST_LEVEL, PRIMARY, SIGN, Step};
use crate::json::{Kind, descend, quote};

impl Expr {
    pub(super) fn write(&self, enclosed: bool, out: &mut String) {
        let enclosed = match &self.head {
            Head::Literal(value) => value.root().kind() == Kind::Number && !self.steps.is_empty(),
            Head::Sign(..) | Head::Binary(..) | Head::LikeRegex { .. } => enclosed || !self.steps.is_empty(),
            Head::Not(_) | Head::IsUnknown(_) | Head::Exists(_) => !self.steps.is_empty(),
            _ => false,
        };
        descend(|| {
            out.extend(enclosed.then_some('('));
            self.write_head(out);
            out.extend(enclosed.then_some(')'));
            self.steps.iter().for_each(|step| step.write(out));
        });
    }

    fn write_head(&self, out: &mut String) {
        match &self.head {
            Head::Root => out.push('$'),
            Head::Current => out.push('@'),
            Head::Last => out.push_str("last"),
            Head::Variable(name) => out.extend(["$", &quote(name)]),
            Head::Literal(value) => out.push_str(&value.root().to_string()),
            Head::Sign(symbol, operand) => {
                out.push_str(symbol);
                operand.write(operand.priority() <= SIGN, out);
            }
            Head::Binary(operator, operands) => {
                let [left, right] = &**operands;
                left.write(left.priority() <= operator.priority(), out);
                out.extend([" ", operator.symbol(), " "]);
                right.write(right.priority() <= operator.priority(), out);
            }
            Head::Not(operand) => operand.write_between("!(", ")", out),
            Head::IsUnknown(operand) => operand.write_between("(", ") is unknown", out),
            Head::Exists(operand) => operand.write_between("exists (", ")", out),
            Head::LikeRegex { operand, pattern, flags } => {
                operand.write(true, out);
                out.extend([" like_regex ", &quote(pattern)]);
                if !flags.is_empty() {
                    out.extend([" flag ", &quote(flags)]);
                }
            }
        }
    }

    fn write_between(&self, before: &str, after: &str, out: &mut String) {
        out.push_str(before);
        self.write(false, out);
        out.push_str(after);
    }

    fn priority(&self) -> u8 {
        match self.head {
            Head::Binary(operator, _) => operator.priority(),
            Head::Sign(..) => SIGN,
            _ => PRIMARY,
        }
    }
}

impl Step {
    fn write(&self, out: &mut String) {
        let level = |level: u32| if level == LAST_LEVEL { "last".to_owned() } else { level.to_string() };
        match self {
            Step::Key(key) => out.extend([".", &quote(key)]),
            Step::AnyKey => out.push_str(".*"),
            Step::AnyElement => out.push_str("[*]"),
            Step::Elements(subscripts) => {
                for (index, (from, to)) in subscripts.iter().enumerate() {
                    from.write_between(if index == 0 { "[" } else { "," }, "", out);
                    to.iter().for_each(|to| to.write_between(" to ", "", out));
                }
                out.push(']');
            }
            Step::Descendants(0, LAST_LEVEL) => out.push_str(".**"),
            Step::Descendants(first, last) if first == last => out.extend([".**{", &level(*first), "}"]),
            Step::Descendants(first, last) => out.extend([".**{", &level(*first), " to ", &level(*last), "}"]),
            Step::Filter(condition) => condition.write_between("?(", ")", out),
            Step::Method(method) => out.extend([".", method.name(), "()"]),
            Step::Datetime(template) => {
                out.extend([".datetime(", &template.as_deref().map(quote).unwrap_or_default(), ")"]);
            }
        }
    }
}
