//! Functions of `bytea`: parts, encodings and digests.

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, GeneralPurposeConfig};
use md5::{Digest, Md5};
use weir_types::{Error, Result, Type, Value, error};

use super::slice::{covered, taken};
use crate::arguments::check_size;
use crate::builtin::extension::pgcrypto::Algorithm;
use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("||(left bytea, right bytea) -> bytea", |a, _| concatenate(&[a.bytes(0)?, a.bytes(1)?]))
        .about("Joins two strings of bytes.")
        .example("'\\x01'::bytea || '\\x02'", "\\x0102"),
    scalar("length|octet_length(bytes bytea) -> int4", |a, _| Ok(Value::Int(a.bytes(0)?.len() as i64)))
        .about("The number of bytes.")
        .example("length('\\x0102'::bytea)", "2"),
    scalar("bit_length(bytes bytea) -> int4", |a, call| Ok(call.ty.check_int(a.bytes(0)?.len() as i64 * 8)?.into()))
        .about("The number of bits.")
        .example("bit_length('\\x0102'::bytea)", "16"),
    scalar("position(bytes bytea, part bytea) -> int4", |a, _| {
        Ok(memchr::memmem::find(a.bytes(0)?, a.bytes(1)?).map_or(0, |start| start as i64 + 1).into())
    })
    .about("Where a part first starts, or 0 if it is absent.")
    .example("position('\\x02'::bytea IN '\\x010203'::bytea)", "2"),
    scalar("substring|substr(bytes bytea, start int4) -> bytea", substring)
        .about("The bytes from a place to the end.")
        .example("substr('\\x010203'::bytea, 2)", "\\x0203"),
    scalar("substring|substr(bytes bytea, start int4, count int4) -> bytea", substring)
        .about("A number of bytes from a place on.")
        .example("substr('\\x010203'::bytea, 2, 1)", "\\x02"),
    scalar("overlay(bytes bytea, part bytea, start int4) -> bytea", overlay)
        .about("Writes a part over the bytes from a place on.")
        .example("overlay('\\x010203'::bytea PLACING '\\xff' FROM 2)", "\\x01ff03"),
    scalar("overlay(bytes bytea, part bytea, start int4, count int4) -> bytea", overlay)
        .about("Replaces a number of bytes from a place on.")
        .example("overlay('\\x010203'::bytea PLACING '\\xff' FROM 2 FOR 2)", "\\x01ff"),
    scalar("btrim(bytes bytea, unwanted bytea) -> bytea", trim::<true, true>)
        .about("Drops the given bytes from both ends.")
        .example("btrim('\\x000100'::bytea, '\\x00')", "\\x01"),
    scalar("ltrim(bytes bytea, unwanted bytea) -> bytea", trim::<true, false>)
        .about("Drops the given bytes from the start.")
        .example("ltrim('\\x000100'::bytea, '\\x00')", "\\x0100"),
    scalar("rtrim(bytes bytea, unwanted bytea) -> bytea", trim::<false, true>)
        .about("Drops the given bytes from the end.")
        .example("rtrim('\\x000100'::bytea, '\\x00')", "\\x0001"),
    scalar("get_byte(bytes bytea, index int4) -> int4", |a, _| Ok(Value::Int(a.bytes(0)?[index(a)?].into())))
        .about("The byte at an index, which counts from 0.")
        .example("get_byte('\\x0aff', 1)", "255"),
    scalar("set_byte(bytes bytea, index int4, byte int4) -> bytea", |a, _| {
        let (bytes, index) = (a.bytes(0)?, index(a)?);
        concatenate(&[&bytes[..index], &[a.int(2)? as u8], &bytes[index + 1..]])
    })
    .about("Replaces the byte at an index, which counts from 0.")
    .example("set_byte('\\x0aff', 1, 0)", "\\x0a00"),
    scalar("get_bit(bytes bytea, index int8) -> int4", |a, _| {
        let (byte, bit) = bit_index(a)?;
        Ok(Value::Int((a.bytes(0)?[byte] >> bit & 1).into()))
    })
    .about("The bit at an index, which counts from the lowest bit of the first byte.")
    .example("get_bit('\\x0200'::bytea, 1)", "1"),
    scalar("set_bit(bytes bytea, index int8, bit int4) -> bytea", |a, _| {
        let (bytes, (byte, bit)) = (a.bytes(0)?, bit_index(a)?);
        let new @ 0..=1 = a.int(2)? else { return Err(error!(INVALID_PARAMETER_VALUE, "new bit must be 0 or 1")) };
        concatenate(&[&bytes[..byte], &[bytes[byte] & !(1 << bit) | (new as u8) << bit], &bytes[byte + 1..]])
    })
    .about("Replaces the bit at an index, which counts from the lowest bit of the first byte.")
    .example("set_bit('\\x0000'::bytea, 9, 1)", "\\x0002"),
    scalar("bit_count(bytes bytea) -> int8", |a, _| {
        Ok(a.bytes(0)?.iter().map(|byte| i64::from(byte.count_ones())).sum::<i64>().into())
    })
    .about("How many bits are set.")
    .example("bit_count('\\x0f01'::bytea)", "5"),
    scalar("encode(bytes bytea, format text) -> text", encode)
        .about("Writes bytes as hex, base64 or escape.")
        .example("encode('weir', 'base64')", "d2Vpcg=="),
    scalar("decode(string text, format text) -> bytea", decode)
        .about("Reads bytes written as hex, base64 or escape.")
        .example("decode('d2Vpcg==', 'base64')", "\\x77656972"),
    scalar("md5(string text) -> text", |a, _| Ok(hex(&Md5::digest(a.text(0)?)).into()))
        .about("The MD5 digest, in hexadecimal.")
        .example("md5('abc')", "900150983cd24fb0d6963f7d28e17f72"),
    scalar("md5(bytes bytea) -> text", |a, _| Ok(hex(&Md5::digest(a.bytes(0)?)).into()))
        .about("The MD5 digest, in hexadecimal.")
        .example("md5('abc'::bytea)", "900150983cd24fb0d6963f7d28e17f72"),
    scalar("sha224(bytes bytea) -> bytea", |a, _| sha(a, Algorithm::Sha224))
        .about("The SHA-224 digest.")
        .example("substr(sha224('abc'), 1, 4)", "\\x23097d22"),
    scalar("sha256(bytes bytea) -> bytea", |a, _| sha(a, Algorithm::Sha256))
        .about("The SHA-256 digest.")
        .example("substr(sha256('abc'), 1, 4)", "\\xba7816bf"),
    scalar("sha384(bytes bytea) -> bytea", |a, _| sha(a, Algorithm::Sha384))
        .about("The SHA-384 digest.")
        .example("substr(sha384('abc'), 1, 4)", "\\xcb00753f"),
    scalar("sha512(bytes bytea) -> bytea", |a, _| sha(a, Algorithm::Sha512))
        .about("The SHA-512 digest.")
        .example("substr(sha512('abc'), 1, 4)", "\\xddaf35a1"),
];

const BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));
/// The bytes that make a line of 76 characters in base64.
const BASE64_LINE: usize = 57;

fn concatenate(parts: &[&[u8]]) -> Result<Value> {
    check_size(parts.iter().map(|part| part.len()).sum())?;
    Ok(Value::Bytea(parts.concat().into()))
}

fn substring(a: &[Value], _: &Call) -> Result<Value> {
    let (bytes, places) = (a.bytes(0)?, taken(a)?);
    let within = |place: i64| bytes.len().min(place as usize);
    Ok(Value::Bytea(bytes[within(places.start)..within(places.end)].into()))
}

fn overlay(a: &[Value], _: &Call) -> Result<Value> {
    let (bytes, part) = (a.bytes(0)?, a.bytes(1)?);
    let (kept, resumed) = covered(a, part.len() as i64)?;
    concatenate(&[&bytes[..bytes.len().min(kept as usize)], part, bytes.get(resumed as usize..).unwrap_or_default()])
}

fn trim<const START: bool, const END: bool>(a: &[Value], _: &Call) -> Result<Value> {
    let (bytes, mut unwanted) = (a.bytes(0)?, [false; 256]);
    a.bytes(1)?.iter().for_each(|byte| unwanted[usize::from(*byte)] = true);
    let rest = &bytes[bytes.iter().take_while(|byte| START && unwanted[usize::from(**byte)]).count()..];
    let dropped = rest.iter().rev().take_while(|byte| END && unwanted[usize::from(**byte)]).count();
    Ok(Value::Bytea(rest[..rest.len() - dropped].into()))
}

fn index(a: &[Value]) -> Result<usize> {
    let (last, index) = (a.bytes(0)?.len() as i64 - 1, a.int(1)?);
    if !(0..=last).contains(&index) {
        return Err(error!(ARRAY_SUBSCRIPT_ERROR, "index {index} out of valid range, 0..{last}"));
    }
    Ok(index as usize)
}

fn hex(bytes: &[u8]) -> String {
    let nibbles = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    nibbles.map(|nibble| char::from(b"0123456789abcdef"[usize::from(nibble)])).collect()
}

fn encode(a: &[Value], _: &Call) -> Result<Value> {
    let (bytes, mut encoded) = (a.bytes(0)?, String::new());
    match a.text(1)?.to_ascii_lowercase().as_str() {
        "hex" => encoded = hex(bytes),
        "base64" => {
            for line in bytes.chunks(BASE64_LINE) {
                BASE64.encode_string(line, &mut encoded);
                encoded.extend((line.len() == BASE64_LINE).then_some('\n'));
            }
        }
        "escape" => bytes.iter().for_each(|byte| match byte {
            0 | 0x80.. => encoded.push_str(&format!("\\{byte:03o}")),
            b'\\' => encoded.push_str("\\\\"),
            _ => encoded.push(char::from(*byte)),
        }),
        _ => return Err(unknown_format(a.text(1)?)),
    }
    check_size(encoded.len())?;
    Ok(encoded.into())
}

fn decode(a: &[Value], call: &Call) -> Result<Value> {
    let (string, locale) = (a.text(0)?, call.context.locale());
    match a.text(1)?.to_ascii_lowercase().as_str() {
        "hex" => Value::parse(&format!("\\x{string}"), Type::Bytea, locale),
        "escape" if string.starts_with("\\x") => {
            Err(error!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type bytea"))
        }
        "escape" => Value::parse(string, Type::Bytea, locale),
        "base64" => {
            let mut symbols = string.to_owned();
            symbols.retain(|symbol| !symbol.is_ascii_whitespace());
            let fault = || match symbols.chars().find(|c| !c.is_ascii_alphanumeric() && !"+/=".contains(*c)) {
                Some(symbol) => format!("invalid symbol \"{symbol}\" found while decoding base64 sequence"),
                None => "invalid base64 end sequence".to_owned(),
            };
            let bytes = BASE64.decode(&symbols).map_err(|_| error!(INVALID_PARAMETER_VALUE, "{}", fault()))?;
            Ok(Value::Bytea(bytes.into()))
        }
        _ => Err(unknown_format(a.text(1)?)),
    }
}

/// The byte that holds a bit, and the bit's place in it.
fn bit_index(a: &[Value]) -> Result<(usize, u8)> {
    let (index, count) = (a.int(1)?, 8 * a.bytes(0)?.len() as i64);
    if !(0..count).contains(&index) {
        return Err(error!(ARRAY_SUBSCRIPT_ERROR, "index {index} out of valid range, 0..{}", count - 1));
    }
    Ok((index as usize / 8, index as u8 % 8))
}

fn unknown_format(name: &str) -> Error {
    error!(INVALID_PARAMETER_VALUE, "unrecognized encoding: \"{name}\"")
}

fn sha(a: &[Value], algorithm: Algorithm) -> Result<Value> {
    Ok(Value::Bytea(algorithm.digest(a.bytes(0)?).into()))
}
