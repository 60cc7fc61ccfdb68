//! A query gets the rows of a function, or of `VALUES`, in the order in which they are listed. A live view holds rows in
//! no order, so for its upkeep each gets its number, and is sorted by that.

use weir_types::{Type, Value};

use crate::{Column, ColumnId, Direction, Expr, Plan, SortKey};

/// `names` has one for each column id.
pub fn number_listed_rows(plan: &mut Plan, names: &mut Vec<String>) {
    plan.for_each_subplan_mut(&mut |input| number_listed_rows(input, names));
    let mut fresh = || {
        names.push("ordinality".to_owned());
        Column { id: ColumnId(names.len() as u32 - 1), ty: Type::Int8 }
    };
    let column = match plan {
        Plan::Functions { ordinality, .. } => *ordinality.get_or_insert_with(fresh),
        Plan::Values { columns, rows } if rows.len() > 1 => {
            let column = fresh();
            columns.push(column);
            (1..).zip(rows).for_each(|(number, row)| row.push(Expr::constant(Value::Int(number), Type::Int8)));
            column
        }
        _ => return,
    };
    let keys = vec![SortKey { column, direction: Direction { descending: false, nulls_first: false } }];
    *plan = Plan::Sort { input: Box::new(plan.take()), keys };
}
