//! Amounts, with whatever currency and separators they were written.

/// `None` unless the text is one finite number, with at most a sign or a short unit around it.
pub fn read(text: &str) -> Option<f64> {
    if let Ok(number) = text.parse::<f64>() {
        return number.is_finite().then_some(number);
    }
    let figures = text.trim_matches(|next: char| !next.is_ascii_digit());
    let is_plain = figures.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b',' | b'\''));
    if !is_plain || figures.len() > 40 || text.len() > figures.len() + 6 {
        return None;
    }
    let mut groups = figures.rsplit(['.', ',', '\'']);
    let last = groups.next()?;
    let before = Vec::from_iter(groups);
    if before.iter().rev().skip(1).any(|group| group.len() != 3) {
        return None;
    }
    let whole = String::from_iter(before.iter().rev().copied());
    // Three digits after the last separator are thousands.
    let point = if before.is_empty() || last.len() == 3 { "" } else { "." };
    let sign = if text.starts_with('-') { "-" } else { "" };
    format!("{sign}{whole}{point}{last}").parse().ok()
}
