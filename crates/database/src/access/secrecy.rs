//! Keeps passwords out of the text of statements that others are shown.

/// Cuts the text where a string, or a comment that might hide one, follows the word `PASSWORD`. It goes by no grammar,
/// since the statement may be malformed, cut short, or inside a string itself.
pub fn without_password(text: String) -> String {
    const WORD: &str = "password";
    let lower = text.to_ascii_lowercase();
    let precedes_string = |end: &usize| {
        let rest = lower[*end..].trim_start();
        ["'", "\"", "$", "e'", "n'", "u&", "--", "/*", "%"].iter().any(|start| rest.starts_with(start))
    };
    let defines_role = ["role", "user", "group"].iter().any(|word| lower.contains(word))
        && ["create", "alter"].iter().any(|word| lower.contains(word));
    match lower.match_indices(WORD).map(|(start, _)| start + WORD.len()).find(precedes_string) {
        Some(end) if defines_role => format!("{} '********'", &text[..end]),
        _ => text,
    }
}
