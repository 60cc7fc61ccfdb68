//! The items of `GROUP BY`.

use weir_types::{Result, error};

use super::Parser;
use crate::ast::{Expr, ExprKind, GroupItem};

const LARGEST_CUBE: usize = 12;

impl Parser<'_> {
    pub(super) fn group_item(&mut self) -> Result<GroupItem> {
        let position = self.position();
        match (self.peek(0), self.peek(1)) {
            ("(", ")") => {
                self.skip(2);
                Ok(GroupItem::Keys(Vec::new()))
            }
            ("rollup", "(") => {
                self.advance();
                self.parenthesized_list(Self::group_keys).map(GroupItem::Rollup)
            }
            ("cube", "(") => {
                self.advance();
                let parts = self.parenthesized_list(Self::group_keys)?;
                if parts.len() > LARGEST_CUBE {
                    return Err(error!(TOO_MANY_COLUMNS, "CUBE is limited to {LARGEST_CUBE} elements").at(position));
                }
                Ok(GroupItem::Cube(parts))
            }
            ("grouping", "sets") => {
                self.skip(2);
                self.nested(|parser| parser.parenthesized_list(Self::group_item)).map(GroupItem::Sets)
            }
            _ => self.group_keys().map(GroupItem::Keys),
        }
    }

    /// `(a, b)` is two keys, and `ROW(a, b)` is one.
    fn group_keys(&mut self) -> Result<Vec<Expr>> {
        let is_list = self.at("(");
        let (expr, mut keys) = (self.expr()?, Vec::new());
        if is_list {
            flatten(expr, &mut keys)
        } else {
            keys.push(expr)
        }
        Ok(keys)
    }
}

fn flatten(expr: Expr, keys: &mut Vec<Expr>) {
    match expr.kind {
        ExprKind::Row(parts) => parts.into_iter().for_each(|part| flatten(part, keys)),
        _ => keys.push(expr),
    }
}
