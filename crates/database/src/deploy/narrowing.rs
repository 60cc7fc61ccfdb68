//! Which changes of a column's type are sure to keep every value. A conversion that fails for a value loses nothing,
//! but one that rounds or trims does, so whatever is not listed here counts as a loss.

/// Both are spelled as `format_type` does, and `enum` stands for any enum, whose labels go by their text.
pub fn is_widening(old: &str, new: &str) -> bool {
    if old == new || new == "text" {
        return true;
    }
    if let Some((old, new)) = old.strip_suffix("[]").zip(new.strip_suffix("[]")) {
        return is_widening(old, new);
    }
    let ((from, had), (to, has)) = (parts(old), parts(new));
    let digits =
        |name: &str| [("smallint", 5), ("integer", 10), ("bigint", 19)].iter().find(|it| it.0 == name).map(|it| it.1);
    match (&*from, &had[..], &*to, &has[..]) {
        ("numeric", [precision, scale], "numeric", [wider, finer]) => {
            finer >= scale && wider - finer >= precision - scale
        }
        (_, [], "numeric", [precision, scale]) => {
            digits(&from).is_some_and(|it| *scale >= 0 && precision - scale >= it)
        }
        (_, _, "numeric", []) => from == "numeric" || digits(&from).is_some(),
        ("smallint", _, "real", _) | ("smallint" | "integer" | "real", _, "double precision", _) => true,
        ("date", _, "timestamp without time zone", _) | (_, _, "character varying", []) => true,
        (_, [length], _, [longer]) => from == to && longer >= length && from != "bit",
        (_, [_], _, []) => from == to,
        _ => digits(&from).zip(digits(&to)).is_some_and(|(from, to)| to >= from),
    }
}

/// Its name, and its modifiers.
fn parts(ty: &str) -> (String, Vec<i32>) {
    let Some((before, (modifiers, after))) = ty.split_once('(').and_then(|(a, rest)| Some((a, rest.split_once(')')?)))
    else {
        return (ty.to_owned(), Vec::new());
    };
    (format!("{before}{after}"), modifiers.split(',').filter_map(|number| number.trim().parse().ok()).collect())
}
