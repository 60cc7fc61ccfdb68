//! Word, RTF and OpenDocument.

use crate::build::{check, docx, read, refused, replaced, saved, zip};

const BODY: &str = "Café Müller & Co\nThe invoice is due at the office in March.\nLeft\tright\nSee our terms first.\n\
    Nails\t12 €\nGlue\t3 €\nСчёт оплачен. Ευχαριστώ.\nשלום עולם (125 שקלים) Weir SQL טוב\nالسلام عليكم، الفاتورة 2026 جاهزة\n";

#[test]
fn one_letter_in_every_format() {
    for format in ["docx", "doc", "rtf", "odt", "fodt"] {
        let text = read(saved(&format!("letter.{format}"))).unwrap();
        let mut rest = Vec::from_iter(text.strip_prefix(BODY).expect(&text).lines().map(str::trim));
        rest.sort_unstable();
        assert_eq!(rest, ["Foot of the page", "Head of the page", "In a box", "Or soon after."], "{format}");
    }
}

#[test]
fn a_file_that_is_cut_short_is_an_error() {
    for format in ["docx", "doc", "rtf", "odt", "fodt"] {
        let bytes = saved(&format!("letter.{format}"));
        refused(&bytes[..bytes.len() * 2 / 3], &["(22"]);
    }
}

#[test]
fn docx_has_only_what_is_shown() {
    let (run, field) = (
        |text: &str| format!("<w:r><w:t>{text}</w:t></w:r>"),
        |kind: &str| format!("<w:r><w:fldChar w:fldCharType='{kind}'/></w:r>"),
    );
    let (begin, separate, end) = (field("begin"), field("separate"), field("end"));
    let alternatives = |new: &str, old: &str| {
        format!(
            "<mc:AlternateContent><mc:Choice>{new}</mc:Choice><mc:Fallback>{old}</mc:Fallback></mc:AlternateContent>"
        )
    };
    for (runs, text) in [
        (format!("<w:pPr><w:tabs><w:tab/></w:tabs></w:pPr>{}\n {}", run("in"), run("voice")), "invoice"),
        (
            format!(
                "<w:moveFrom>{}</w:moveFrom><w:ins>{}</w:ins><w:del><w:r><w:tab/></w:r></w:del>",
                run("a"),
                run("b")
            ),
            "b",
        ),
        (
            format!(
                "{begin}<w:instrText>IF</w:instrText>{begin}{separate}{}{end}{separate}{}{end}",
                run("a"),
                run("b")
            ),
            "b",
        ),
        (format!("{begin}</w:p><w:p>{}", run("after")), "after"),
        (alternatives(&run("new"), &run("old")), "new"),
        (alternatives("<w16se:symEx/>", &run("😀")), "😀"),
        (format!("{}<w:noBreakHyphen/><w:softHyphen/><w:sym w:font='Symbol' w:char='F061'/>", run("e")), "e-α"),
    ] {
        check(docx(&format!("<w:p>{runs}</w:p>")), text);
    }
    check(docx(""), "");
}

#[test]
fn docx_parts_are_found_by_their_relations() {
    let strict = "http://purl.oclc.org/ooxml";
    let relation = |kind: &str, target: &str| {
        format!("<Relationship Id='{kind}' Type='{strict}/officeDocument/relationships/{kind}' Target='{target}'/>")
    };
    let own =
        [relation("header", "../top.xml"), relation("header", "/top.xml"), relation("aFChunk", "more.htm")].concat();
    let parts = [
        ("_rels/.rels", &*format!("<Relationships>{}</Relationships>", relation("officeDocument", "/text/Main.xml"))),
        (
            "text/main.xml",
            &format!(
                "<document xmlns='{strict}/wordprocessingml/main'><p><r><t>Body</t></r></p><altChunk r:id='aFChunk'/></document>"
            ),
        ),
        ("text/_rels/main.xml.rels", &format!("<Relationships>{own}</Relationships>")),
        ("text/more.htm", "<p>Put <b>in</b></p>"),
        ("top.xml", "\u{feff}<x:hdr><x:p><x:t>Top</x:t></x:p></x:hdr>"),
    ];
    check(zip(&parts), "Body\nPut in\nTop");
    refused(zip(&parts[..4]), &["lacks the part \"top.xml\""]);
}

#[test]
fn rtf() {
    for (rtf, text) in [
        (r"caf\'e9 \{a\}\\ {\b in}voice\par next\tab x\emdash y", "café {a}\\ invoice\nnext\tx—y"),
        (r"\uc2\u8364\'80?5 {\uc0\u-10179\u-8704}!", "€5 😀!"),
        (
            r"{\fonttbl{\f1\fcharset204 A;}{\f2\fcharset128 B;}{\f3\fcharset2 Symbol;}}\f1\'e4\'e0 \f2\'93\'fa{\f3 a}",
            "да 日α",
        ),
        (r"\ansicpg1250 \'f5", "ő"),
        (r"{\info{\title No}}{\*\new no}{\pict\bin2 }}}{\field{\*\fldinst PAGE}{\fldrslt 7}}{\deleted no}", "7"),
    ] {
        check(format!(r"{{\rtf1\ansi {rtf}}}"), text);
    }
}

#[test]
fn what_is_encrypted_or_too_old_says_so() {
    let manifest = "<manifest><file-entry><encryption-data/></file-entry></manifest>";
    refused(
        zip(&[("mimetype", "application/vnd.oasis.opendocument.text"), ("META-INF/manifest.xml", manifest)]),
        &["encrypted"],
    );
    let name = |name: &str| Vec::from_iter(name.encode_utf16().chain([0; 20]).take(17).flat_map(u16::to_le_bytes));
    let renamed = |new: &str| replaced(saved("letter.doc"), &name("WordDocument"), &name(new));
    refused(renamed("EncryptedPackage"), &["encrypted"]);
    refused(renamed("Workbook"), &["Excel workbook"]);
    let mut bytes = saved("letter.doc");
    let header = memchr::memmem::find(&bytes, b"\xec\xa5").unwrap();
    bytes[header + 2..header + 4].copy_from_slice(&[0x68, 0]);
    refused(&bytes, &["Word 95"]);
    bytes[header + 11] |= 1;
    refused(&bytes, &["encrypted"]);
}
