//! The range of strings that a `LIKE` pattern can match. Text is in the order of its bytes, so of its code points.

/// What every match starts with.
pub(crate) fn fixed_prefix(pattern: &str) -> String {
    let mut rest = pattern.chars();
    let literal = || match rest.next()? {
        '%' | '_' => None,
        '\\' => rest.next(),
        plain => Some(plain),
    };
    std::iter::from_fn(literal).collect()
}

/// The least string above all that start with `prefix`, if there is one.
pub(crate) fn after_prefix(mut prefix: String) -> Option<String> {
    loop {
        if let Some(next) = (prefix.pop()?..=char::MAX).nth(1) {
            prefix.push(next);
            return Some(prefix);
        }
    }
}
