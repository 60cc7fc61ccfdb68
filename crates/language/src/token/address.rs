//! URLs, e-mail addresses, and the names of hosts and files.

use super::{Kind, is_among};
use crate::class::{Class, class, run};

/// The longest that the part before `@` may be, and as far as a host's name is looked for.
const LONGEST_NAME: usize = 64;
const LONGEST_HOST: usize = 255;
/// The endings that make a host of a name with no `www`. Those that are common words are left out, since a full stop
/// often lacks its space.
const DOMAINS: &str = "com org net edu gov mil int info biz io ai app dev co uk de fr nl ch eu ru cn jp kr br au ca nz \
                       za mx pl tv ly xyz";
const EXTENSIONS: &str = "pdf doc docx xls xlsx ppt pptx txt csv json xml htm html jpg jpeg png gif svg zip gz exe mp3 \
                          mp4 js py rs sql php";

pub fn read(text: &str) -> Option<(usize, Kind)> {
    let plain = text.bytes().take(LONGEST_NAME).take_while(u8::is_ascii_alphanumeric).count();
    if matches!(text.as_bytes().get(plain), None | Some(b' ' | b',')) {
        return None;
    }
    let (first, rest) = text.split_at(plain);
    if (plain > 1 && rest.starts_with("://")) || (first.eq_ignore_ascii_case("www") && rest.starts_with('.')) {
        return Some((url_length(text), Kind::Url)).filter(|(length, _)| *length > plain + 3);
    }
    let near = &text[..text.floor_char_boundary(LONGEST_NAME)];
    let name = run(near, |sign| is_in_name(sign) || matches!(sign, '.' | '+' | '%'));
    if let Some(host) = text[name..].strip_prefix('@').map(host).filter(|host| host.contains('.')) {
        return Some((name + 1 + host.len(), Kind::Email));
    }
    let host = host(near);
    let (_, ending) = host.rsplit_once('.')?;
    // "It works.Net income rose" has no host in it.
    if ending.starts_with(char::is_uppercase) && ending.ends_with(char::is_lowercase) {
        None
    } else if is_among(ending, DOMAINS) {
        let has_path = text[host.len()..].starts_with('/');
        Some((if has_path { url_length(text) } else { host.len() }, Kind::Url))
    } else {
        is_among(ending, EXTENSIONS).then_some((host.len(), Kind::Word))
    }
}

fn is_in_name(sign: char) -> bool {
    matches!(class(sign), Class::Letter | Class::Digit | Class::Mark) || matches!(sign, '-' | '_')
}

/// The names, with a point between each two, that the text starts with.
fn host(text: &str) -> &str {
    let text = &text[..text.floor_char_boundary(LONGEST_HOST)];
    let host = &text[..run(text, |sign| is_in_name(sign) || sign == '.')];
    host.split("..").next().unwrap_or(host).trim_end_matches(['.', '-', '_'])
}

/// A URL stops before a bracket that it did not open, and before the punctuation of the sentence around it.
fn url_length(text: &str) -> usize {
    let (mut open, mut last) = (0usize, ' ');
    let length = run(text, |sign| {
        let before = std::mem::replace(&mut last, sign);
        match sign {
            '(' | '[' => open += 1,
            ')' | ']' if open == 0 => return false,
            ')' | ']' => open -= 1,
            '<' | '>' | '"' | '`' => return false,
            _ => {}
        }
        match class(sign) {
            Class::Space => false,
            // Where words have no spaces between them, the sentence goes straight on.
            Class::Unspaced | Class::Hangul => !before.is_ascii_alphanumeric(),
            Class::Punctuation | Class::Symbol => sign.is_ascii(),
            _ => true,
        }
    });
    text[..length].trim_end_matches(['.', ',', ';', ':', '!', '?', '\'', '*', '(', '[']).len()
}
