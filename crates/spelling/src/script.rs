//! Telling scripts apart.

/// How many scripts the letters of a text are in. Japanese and Korean mix theirs with Chinese, so those count as one.
pub fn scripts(text: &str) -> u32 {
    let script = |letter: char| match letter {
        '\u{370}'..='\u{3ff}' | '\u{1f00}'..='\u{1fff}' => 1,
        '\u{400}'..='\u{52f}' => 2,
        '\u{530}'..='\u{58f}' => 3,
        '\u{590}'..='\u{5ff}' => 4,
        '\u{600}'..='\u{8ff}' => 5,
        '\u{3000}'..='\u{d7ff}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ffdc}' | '\u{20000}'.. => 6,
        // The scripts of south and south-east Asia, and Georgian, have a block of 128 each.
        '\u{900}'..='\u{10ff}' => 7 + (u32::from(letter) - 0x900) / 128,
        _ => 0,
    };
    if text.is_ascii() {
        return u32::from(text.bytes().any(|byte| byte.is_ascii_alphabetic()));
    }
    text.chars().filter(|sign| sign.is_alphabetic()).fold(0u32, |all, letter| all | 1 << script(letter)).count_ones()
}
