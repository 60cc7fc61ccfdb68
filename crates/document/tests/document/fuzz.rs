//! Sound documents with random changes. Each gives text, or an error that says that its row is bad.
//!
//! `WEIR_FUZZ_ROUNDS` asks for more rounds than the few that a test has time for.

use std::io::{Cursor, Read};

use fastrand::Rng;

use crate::build::{HELVETICA, page_of, read, saved, shown, stream, zip};

const WORDS: [&[u8]; 14] = [
    b"0",
    b"-1",
    b"4294967295",
    b"99999999999999999999",
    b" 4 0 R ",
    b"[",
    b"<<",
    b">>",
    b"(",
    b"\\",
    b"<",
    b"&",
    b"\xff\xff\xff\x7f",
    "é".as_bytes(),
];

fn changed(sound: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = sound.to_vec();
    for _ in 0..rng.usize(1..6) {
        let (at, from) = (rng.usize(..bytes.len()), rng.usize(..sound.len()));
        let end = bytes.len().min(at + rng.usize(..12));
        match rng.u8(..8) {
            0 | 1 => bytes[at] = rng.u8(..),
            2 => bytes[at] ^= 1 << rng.u8(..8),
            3 => bytes[at..end].fill([0, 0xff, b'9'][rng.usize(..3)]),
            4 => drop(bytes.drain(at.max(1).min(end)..end)),
            5 => drop(bytes.splice(at..at, sound[from..].iter().take(rng.usize(..60)).copied())),
            _ => drop(bytes.splice(at..end, WORDS[rng.usize(..WORDS.len())].iter().copied())),
        }
    }
    bytes
}

/// `wrap` makes a document of what has been changed.
fn fuzz(name: &str, sound: &[u8], wrap: impl Fn(Vec<u8>) -> Vec<u8>) {
    read(wrap(sound.to_vec())).expect(name);
    for seed in 0..std::env::var("WEIR_FUZZ_ROUNDS").map_or(60, |rounds| rounds.parse().unwrap()) {
        let bytes = wrap(changed(sound, &mut Rng::with_seed(seed)));
        match std::panic::catch_unwind(|| read(bytes)).unwrap_or_else(|_| panic!("{name}, seed {seed}")) {
            Ok(text) => assert!(!text.contains('\0'), "{name}, seed {seed}"),
            Err(error) => assert!(matches!(&error.code.as_str()[..2], "22" | "54"), "{name}, seed {seed}: {error}"),
        }
    }
}

/// What the compressed streams of a file hold.
fn streams(name: &str) -> Vec<Vec<u8>> {
    let file = saved(name);
    let unpacked = |at: usize| {
        let mut bytes = Vec::new();
        flate2::read::ZlibDecoder::new(&file[at + 7..]).read_to_end(&mut bytes).ok().map(|_| bytes)
    };
    memchr::memmem::find_iter(&file, b"stream\n").filter_map(unpacked).collect()
}

#[test]
fn whole_files() {
    for name in [
        "letter.doc",
        "letter.docx",
        "letter.rtf",
        "letter.fodt",
        "letter.pdf",
        "web.pdf",
        "drawn.pdf",
        "packed.pdf",
        "aes-128.pdf",
    ] {
        fuzz(name, &saved(name), |bytes| bytes);
    }
    let html =
        "<!DOCTYPE html><meta charset=gbk><title>é</title><script>a<b</script><pre>&eacute;&#0;<![CDATA[x]]></pre>";
    let xml = "<?xml version='1.0'?><!DOCTYPE d [<!ENTITY a 'é<b>&#65;'>]><d>&a;<é>&nbsp;</é><![CDATA[x]]></d>";
    [html, xml].into_iter().for_each(|text| fuzz(text, text.as_bytes(), |bytes| bytes));
}

#[test]
fn beneath_compression() {
    let mut part = Vec::new();
    zip::ZipArchive::new(Cursor::new(saved("letter.docx")))
        .unwrap()
        .by_name("word/document.xml")
        .unwrap()
        .read_to_end(&mut part)
        .unwrap();
    fuzz("part", &part, |bytes| zip(&[("word/document.xml", &String::from_utf8_lossy(&bytes))]));
    let text = "(some text to go by) Tj <0001> Tj";
    for bytes in [streams("letter.pdf"), streams("web.pdf")].concat() {
        let has = |word: &[u8]| memchr::memmem::find(&bytes, word).is_some();
        if has(b"begincmap") {
            let font = "<< /Subtype /Type1 /ToUnicode 6 0 R >>";
            fuzz("map", &bytes, |bytes| shown(text, font, &[stream("", bytes)]));
        } else if has(b"glyf") {
            let font = "<< /Subtype /TrueType /FontDescriptor << /FontFile2 6 0 R >> >>";
            fuzz("font", &bytes[..bytes.len().min(1500)], |start| {
                let whole = [&start[..], &bytes[bytes.len().min(1500)..]].concat();
                shown("( ) Tj", font, &[stream("", whole)])
            });
        }
    }
    let content = "q 1 0 0 1 5 5 cm BT /F 10 Tf 12 TL 90 Tz 1 Tc [(a\\264) 400 (e) -300 <41>] TJ (b) ' 0 1 -1 0 0 0 Tm \
        /S << /ActualText <FEFF05D005B8> >> BDC (c) Tj EMC BI /W 1 ID x EI 1 2 (d-) \" ET Q";
    fuzz("content", content.as_bytes(), |bytes| page_of(stream("", bytes), HELVETICA, &[]));
    for filter in ["/LZW", "/A85", "/RL", "/AHx /DecodeParms << /Predictor 15 /Columns 3 >>"] {
        let font = "<< /Subtype /Type1 /FontDescriptor << /FontFile 6 0 R >> >>";
        fuzz(filter, b"\x80\x0b\x60\x50\x22\x0c\x0c\x85\x01 04 41 42 43 03 44", |bytes| {
            shown("(a) Tj", font, &[stream(&format!("/Filter {filter}"), bytes)])
        });
    }
}
