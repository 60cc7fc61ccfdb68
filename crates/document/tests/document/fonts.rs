//! From a PDF file's codes to characters.

use crate::build::{check, refused, replaced, saved, shown, stream};

const UNKNOWN: [&str; 2] = ["do not say which characters", "22000"];

fn composite(encoding: &str, ordering: &str) -> String {
    format!(
        "<< /Subtype /Type0 /Encoding {encoding} /DescendantFonts [<< /CIDSystemInfo << /Ordering ({ordering}) >> /W [1 [500 500] 3 9 500] >>] >>"
    )
}

#[test]
fn simple_fonts() {
    let differences =
        "/Encoding << /BaseEncoding /MacRomanEncoding /Differences [1 /fi /f_l.alt /uni0416 /u1F600 65 /Euro /g7] >>";
    for (entries, codes, text) in [
        ("/Subtype /Type1 /BaseFont /Times-Roman", "(it's a-b \\256n)", "it’s a-b fin"),
        ("/Subtype /TrueType /Encoding /WinAnsiEncoding", "(\\200\\351\\223)", "€é“"),
        (&format!("/Subtype /Type1 {differences}"), "(\\1\\2\\3\\4A\\216 then B)", "fiflЖ😀€é then \u{fffd}"),
        ("/Subtype /Type1 /BaseFont /ABCDEF+Symbol", "(abg)", "αβγ"),
        (
            "/Subtype /Type3 /FontMatrix [1 0 0 1 0 0] /Encoding << /Differences [12 /a12 110 /a110] >>",
            "(\\14n)",
            "fin",
        ),
    ] {
        check(shown(&format!("{codes} Tj"), &format!("<< {entries} >>"), &[]), text);
    }
}

#[test]
fn an_embedded_font_has_its_own_encoding() {
    let program = stream(
        "",
        "%!PS-AdobeFont\n/Encoding 256 array 0 1 255 {1 index exch /.notdef put} for dup 65 /alpha put readonly def eexec",
    );
    let font = "<< /Subtype /Type1 /FontDescriptor << /FontFile 6 0 R >> >>";
    check(shown("(AAAAAB) Tj", font, &[program]), "ααααα\u{fffd}");
}

#[test]
fn maps_to_unicode() {
    let map = "1 begincodespacerange <0000> <FFFF> endcodespacerange 2 beginbfchar <0001> <00660066> <0002> <D83DDE00> endbfchar
        3 beginbfrange <0003> <0005> <0061> <0006> <0007> [<FB01> <0020>] <0008> <0008> <0000> endbfrange";
    let font = composite("/Identity-H /ToUnicode 6 0 R", "Identity");
    check(shown("<0001 0002 0003 0005 0007 0006 0008> Tj", &font, &[stream("", map)]), "ff😀ac fi\u{fffd}");
}

#[test]
fn composite_fonts() {
    let own = stream(
        "",
        "/WMode 0 def 2 begincodespacerange <00> <7F> <8000> <FFFF> endcodespacerange
        1 begincidrange <01> <1A> 34 endcidrange 1 begincidchar <8001> 843 endcidchar",
    );
    for (encoding, ordering, codes, text) in [
        ("/90ms-RKSJ-H", "Japan1", "<41 93FA 967B>", "A日本"),
        ("/GBK-EUC-H", "GB1", "<D6D0 CEC4>", "中文"),
        ("/UniJIS-UTF16-V", "Japan1", "<65E5 672C> Tj 0 -20 Td <D842DFB7> Tj -12 20 Td <8A9E>", "日本𠮷\n語"),
        ("/Identity-H", "Japan1", "<0022 034B>", "Aあ"),
        ("6 0 R", "Japan1", "<02 8001>", "Bあ"),
    ] {
        check(shown(&format!("{codes} Tj"), &composite(encoding, ordering), std::slice::from_ref(&own)), text);
    }
}

#[test]
fn codes_are_not_taken_for_letters() {
    refused(shown("<0041 0042> Tj", &composite("/Identity-H", "Identity"), &[]), &UNKNOWN);
    refused(shown("(AB) Tj", "<< /Subtype /TrueType /FontDescriptor << /Flags 4 >> >>", &[]), &UNKNOWN);
    refused(shown("(AB) Tj", "<< /Subtype /Type3 /Encoding << /Differences [65 /G01 /G02] >> >>", &[]), &UNKNOWN);
    refused(shown("/Other 9 Tf (AB) Tj", "null", &[]), &UNKNOWN);
    refused(replaced(saved("letter.pdf"), b"/ToUnicode", b"/ToNothing"), &UNKNOWN);
}
