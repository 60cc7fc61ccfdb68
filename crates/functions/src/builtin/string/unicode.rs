//! Unicode's normal forms and escapes.

use unicode_normalization::UnicodeNormalization;
use weir_types::{Result, Value, error};

use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("normalize(string text, form text = 'NFC') -> text", normalize)
        .about("The string in a normal form: NFC, NFD, NFKC or NFKD.")
        .example("length(normalize('é', NFD))", "2"),
    scalar("is_normalized(string text, form text = 'NFC') -> bool", |a, _| {
        Ok(normalized(a)?.eq(a.text(0)?.chars()).into())
    })
    .about("IS NORMALIZED: whether the string is in a normal form.")
    .example("'é' IS NFD NORMALIZED", "f"),
    scalar("unistr(string text) -> text", |a, _| unescape(a.text(0)?).map(Value::from))
        .about(r"Replaces the escapes \XXXX, \+XXXXXX, \uXXXX and \UXXXXXXXX by their characters.")
        .example(r"unistr('caf\00e9')", "café"),
];

fn normalized(a: &[Value]) -> Result<Box<dyn Iterator<Item = char> + '_>> {
    let (string, form) = (a.text(0)?, a.text(1)?);
    Ok(match form.to_ascii_uppercase().as_str() {
        "NFC" => Box::new(string.nfc()),
        "NFD" => Box::new(string.nfd()),
        "NFKC" => Box::new(string.nfkc()),
        "NFKD" => Box::new(string.nfkd()),
        _ => return Err(error!(INVALID_PARAMETER_VALUE, "invalid normalization form: {form}")),
    })
}

fn normalize(a: &[Value], call: &Call) -> Result<Value> {
    let mut out = String::new();
    for c in normalized(a)? {
        call.reserve(out.len())?;
        out.push(c);
    }
    Ok(out.into())
}

fn unescape(mut rest: &str) -> Result<String> {
    let mut units = Vec::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        units.extend(plain.encode_utf16());
        if let Some(after) = escape.strip_prefix('\\') {
            units.push(b'\\'.into());
            rest = after;
            continue;
        }
        let forms = [("", 4), ("u", 4), ("+", 6), ("U", 8)].into_iter();
        let mut split = forms.filter_map(|(prefix, length)| escape.strip_prefix(prefix)?.split_at_checked(length));
        let (digits, after) =
            split.find(|(digits, _)| digits.bytes().all(|byte| byte.is_ascii_hexdigit())).ok_or_else(|| {
                error!(SYNTAX_ERROR, "invalid Unicode escape")
                    .with_hint(r"Unicode escapes must be \XXXX, \+XXXXXX, \uXXXX, or \UXXXXXXXX.")
            })?;
        match u32::from_str_radix(digits, 16).unwrap_or(0) {
            code @ 1..=0xffff => units.push(code as u16),
            code => {
                let invalid = || error!(INVALID_PARAMETER_VALUE, "invalid Unicode code point: {code:04X}");
                let c = char::from_u32(code).filter(|c| *c != '\0').ok_or_else(invalid)?;
                units.extend_from_slice(c.encode_utf16(&mut [0; 2]));
            }
        }
        rest = after;
    }
    units.extend(rest.encode_utf16());
    String::from_utf16(&units).map_err(|_| error!(SYNTAX_ERROR, "invalid Unicode surrogate pair"))
}
