//! How a PDF file holds its objects: tables, updates, filters, encryption and damage.

use crate::build::{HELVETICA, check, deflated, page_of, refused, replaced, saved, shown, stream};

const TEXT: &str = "The invoice is due.";

#[test]
fn an_empty_password_opens_a_file_and_no_other_is_tried() {
    for name in ["packed", "rc4-40", "rc4-128", "aes-128", "aes-256", "aes-256-r5"] {
        check(saved(&format!("{name}.pdf")), TEXT);
    }
    refused(saved("locked.pdf"), &["encrypted", "22000"]);
    refused(replaced(saved("rc4-128.pdf"), b"/P -4", b"/P -8"), &["encrypted"]);
}

#[test]
fn the_latest_update_counts() {
    let old = shown("(old) Tj", HELVETICA, &[]);
    let (object, before) = (
        [b"4 0 obj ", &stream("", "/F 9 Tf (new) Tj")[..], b" endobj\n"].concat(),
        memchr::memmem::find(&old, b"xref").unwrap(),
    );
    let end = |at: usize| {
        format!(
            "xref 4 1 {at:010} 00000 n trailer << /Root 1 0 R /Prev {before} >> startxref {}",
            old.len() + object.len()
        )
    };
    let updated = |end: String| [&old, &object, end.as_bytes()].concat();
    check(updated(end(old.len())), "new");
    check(updated(end(3)), "new");
    // A sound table is believed, though a search would find the later object.
    check(updated(end(memchr::memmem::find(&old, b"4 0 obj").unwrap())), "old");
}

#[test]
fn damage_that_loses_nothing_is_repaired() {
    let sound = shown(&format!("({TEXT}) Tj"), HELVETICA, &[stream("", "4 0 obj null endobj")]);
    let table = memchr::memmem::find(&sound, b"xref").unwrap();
    check([b"HTTP/1.1 200 OK\r\n\r\n", &sound[..], b"junk"].concat(), TEXT);
    check([&sound[..9], b"% moves all objects\n", &sound[9..]].concat(), TEXT);
    check(&sound[..table], TEXT);
    check(replaced(sound.clone(), b"/Length 4", b"/Length 2"), TEXT);
    check(replaced(sound, b"/Size 7", b"/Prev 9"), TEXT);
    for name in ["packed.pdf", "aes-128.pdf", "rc4-40.pdf"] {
        check(replaced(saved(name), b"startxref", b"         "), TEXT);
    }
}

#[test]
fn damage_that_loses_text_is_an_error() {
    let (content, damaged) = (deflated(format!("/F 9 Tf ({TEXT}) Tj").as_bytes()), ["damaged", "22000"]);
    let packed = |content: &[u8]| page_of(stream("/Filter /FlateDecode", content), HELVETICA, &[]);
    check(packed(&content[..content.len() - 4]), TEXT);
    refused(packed(&content[..content.len() - 10]), &damaged);
    refused(packed(&[&content[..content.len() - 4], b"oops"].concat()), &damaged);
    refused(shown("(open Tj", HELVETICA, &[]), &damaged);
    let sound = packed(&content);
    (5..memchr::memmem::find(&sound, b"/WinAnsi").unwrap()).for_each(|len| refused(&sound[..len], &damaged));
}

#[test]
fn filters() {
    let hex = |bytes: &[u8]| String::from_iter(bytes.iter().map(|byte| format!("{byte:02x} "))) + ">";
    for (entries, bytes, text) in [
        ("/Filter [/AHx /Fl]", hex(&deflated(b"/F 9 Tf (hex) Tj")).into_bytes(), "hex"),
        ("/Filter /ASCII85Decode", b"z01I'E+B2qq\n-t+PI<,)~>".to_vec(), "a"),
        ("/Filter /RunLengthDecode", b"\x08/F 9 Tf (\xfea\x03) Tj\x80".to_vec(), "aaa"),
        (
            "/Filter /Fl /DecodeParms << /Predictor 12 /Columns 8 >>",
            deflated(b"\0/F 9 Tf \x02\xf9\x1b\x09\xe7\x34\x16\xba\0"),
            "a",
        ),
    ] {
        check(page_of(stream(entries, bytes), HELVETICA, &[]), text);
    }
    refused(page_of(stream("/Filter /New", ""), HELVETICA, &[]), &["filter \"New\"", "22000"]);
}

#[test]
fn lzw_through_every_width_of_code() {
    let mut rng = fastrand::Rng::with_seed(2);
    let text = String::from_iter((0..9000).map(|_| rng.char('a'..='d')));
    let (mut known, mut bits, mut run) = (hashbrown::HashMap::<Vec<u8>, usize>::new(), Vec::new(), Vec::new());
    let mut write =
        |code: usize, count: usize| bits.extend((0..=(258 + count).ilog2()).rev().map(|bit| code >> bit & 1));
    write(256, 0);
    for byte in format!("/F 9 Tf ({text}) Tj \u{1}").bytes() {
        let longer = [&run[..], &[byte]].concat();
        if run.is_empty() || known.contains_key(&longer) {
            run = longer;
        } else {
            write(known.get(&run).copied().unwrap_or(run[0].into()), known.len());
            known.insert(longer, 258 + known.len());
            run = vec![byte];
        }
    }
    assert!(known.len() > 2048 - 258);
    bits.resize(bits.len().next_multiple_of(8), 0);
    let bytes = Vec::from_iter(bits.chunks(8).map(|bits| bits.iter().fold(0, |byte, bit| byte << 1 | *bit as u8)));
    check(page_of(stream("/Filter /LZWDecode", bytes), HELVETICA, &[]), &text);
}
