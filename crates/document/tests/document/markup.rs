//! HTML, XML and plain text; their encodings; and what is no document.

use encoding_rs::{GBK, ISO_2022_JP, ISO_8859_2, KOI8_R, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
use weir_types::Crew;

use crate::build::{check, refused, zip};

#[test]
fn html() {
    for (html, text) in [
        ("<p>Caf&eacute; M&#252;ller &amp; Co &#x20AC;5 &copy AT&T</p>", "Café Müller & Co €5 © AT&T"),
        ("<p>The <span>in</span><b>voice</b>\n   is<br>due<p>soon", "The invoice is\ndue\nsoon"),
        (
            "<!DOCTYPE html><title>A &lt; B</title><style>p{}</style><script>if (a<b) '</p>'</script>x<!-- y -->z",
            "A < B\nxz",
        ),
        ("<table><tr><td><p>a</p></td><td>b</td><tr><td>c<td>d</table>e", "a\tb\nc\td\ne"),
        ("<ul><li>one<li>two</ul><template><p>no</p></template><noscript>none</noscript>", "one\ntwo"),
        ("<pre>a  b\n c</pre><p>d  e</p>", "a  b\n c\nd e"),
        ("<HTML><BODY><P TITLE='a > b'>Loud</P><DIV>text", "Loud\ntext"),
        ("<?xml version='1.0'?><html><script src='a'/><p>ex&shy;tra <![CDATA[data]]></p></html>", "extra data"),
        ("<div><my-name>Ada</my-name><my-town>Bath</my-town></div>", "Ada Bath"),
        ("<p><ruby>漢<rt>kan</rt>字<rt>ji</rt></ruby></p>", "漢字"),
        ("<p><ruby>漢<rt><b>k</b>an<rb>字<rt>ji</ruby>だ<ruby><rt>no</p>end", "漢字だ\nend"),
        ("Dear <b>A</b>da,<br>\nthanks", "Dear Ada,\nthanks"),
        ("Hello\nthere, <i>you</i>", "Hello there, you"),
        ("<o:p>From Word<br>by mail</o:p>", "From Word\nby mail"),
        ("<!-- saved -->\n<div>one</div", "one"),
    ] {
        check(html, text);
    }
}

#[test]
fn xml() {
    for (xml, text) in [
        ("<person><given>Ada</given><family>king</family></person>", "Ada\nking"),
        ("<?xml version='1.0'?><table><a>one</a><code>two</code></table>", "one\ntwo"),
        ("<doc>The <x>in</x>voice (<x>1</x>) <b>i</b><i>s</i> due<lb/>now</doc>", "The invoice (1) is due now"),
        ("<item id='7'>Nail<price>5</price></item>", "Nail 5"),
        ("<doc>a &lt; b &#233; <![CDATA[<c> & d]]><!-- no --><?pi no?></doc>", "a < b é <c> & d"),
        (
            "<!DOCTYPE d [<!ENTITY a 'Ac&#109;e'> <!ENTITY b \"&a; &amp; Co\">]><d>&b;&nbsp;&mdash;</d>",
            "Acme & Co\u{a0}—",
        ),
        ("<!DOCTYPE d SYSTEM 'missing.dtd'><d>fine</d>", "fine"),
    ] {
        check(xml, text);
    }
    refused("<!DOCTYPE d [<!ENTITY e SYSTEM 'other.txt'>]><d>&e;</d>", &["\"e\" is external", "22000"]);
    refused("<!DOCTYPE d [<!ENTITY e '&e;'>]><d>&e;</d>", &["refers to itself"]);
    refused("<d>&notme;</d>", &["\"notme\" is not defined"]);
    refused("<?xml version='1.0'?><order><item>one", &["2200M"]);
    refused("<order><item>one</order>", &["2200M"]);
}

#[test]
fn plain_text_stays_as_it_is() {
    for text in [
        "",
        " a\r\n\tb \n",
        "<3 you",
        "<ada@example.com> wrote: a < b",
        "<name> goes here",
        "BMW, MZ",
        "A file starts with %PDF-1.4",
    ] {
        check(text, text);
    }
    check("Use tags:\n  <b>so</b>\nand no more.", "Use tags:\n  <b>so</b>\nand no more.");
}

#[test]
fn encodings() {
    let (french, russian) = ("Le café de la société est fermé à midi.", "Счёт был оплачен вчера вечером, спасибо.");
    let (japanese, chinese) = ("請求書は三月に支払われる予定です。", "这张发票将在三月到期，请按时付款。");
    for (encoding, text) in [
        (WINDOWS_1252, french),
        (WINDOWS_1251, russian),
        (KOI8_R, russian),
        (SHIFT_JIS, japanese),
        (ISO_2022_JP, japanese),
        (GBK, chinese),
    ] {
        check(encoding.encode(text).0, text);
        check(encoding.encode(&format!("<p>{text}</p>")).0, text);
    }
    for mark in ["\u{feff}", ""] {
        let text = format!("{mark}<p>{french}</p>");
        check(&text, french);
        check(Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)), french);
        check(Vec::from_iter(text.encode_utf16().flat_map(u16::to_be_bytes)), french);
    }
    check(Vec::from_iter("\u{feff}é😀".chars().flat_map(|it| u32::from(it).to_le_bytes())), "é😀");
    for start in [
        "<meta charset=iso-8859-2>",
        "<META content='text/html; charset=latin2'>",
        "<?xml version='1.0' encoding='ISO-8859-2'?>",
    ] {
        let text = format!("{start}<p>ő</p>");
        check(ISO_8859_2.encode(&text).0, "ő");
        check(text, "ő");
    }
    check(WINDOWS_1252.encode(&format!("<meta charset=utf-8>{french}")).0, french);
    check([russian.as_bytes(), b"\xd0"].concat(), &format!("{russian}\u{fffd}"));
    assert_eq!(weir_document::text(b"\xf5", Some(ISO_8859_2), &Crew::default()).unwrap(), "ő");
    refused(b"\xef\xbb\xbf\xf5\xf5 a", &["UTF-8", "22021"]);
}

#[test]
fn other_things_are_named() {
    let mut rng = fastrand::Rng::with_seed(1);
    let rels = |target: &str| {
        format!("<Relationships><Relationship Type='x/officeDocument' Target='{target}'/></Relationships>")
    };
    for (bytes, name) in [
        (b"\x89PNG\r\n\x1a\n".to_vec(), "PNG image"),
        (b"\xff\xd8\xff\xe0".to_vec(), "JPEG image"),
        (b"BM\x10\0\0\0\0\0\0\0".to_vec(), "BMP image"),
        (b"\x1f\x8b\x08".to_vec(), "gzip"),
        (b"%!PS-Adobe-3.0".to_vec(), "PostScript"),
        (b"From: a\nMIME-Version: 1.0\nContent-Transfer-Encoding: base64\n\nSGk=".to_vec(), "MIME"),
        (zip(&[("a.txt", "a")]), "zip archive"),
        (zip(&[("_rels/.rels", &rels("xl/workbook.xml"))]), "Excel workbook"),
        (zip(&[("_rels/.rels", &rels("/ppt/presentation.xml"))]), "PowerPoint"),
        (zip(&[("mimetype", "application/vnd.oasis.opendocument.spreadsheet")]), "OpenDocument workbook"),
        (vec![0; 100], "binary data"),
        (Vec::from_iter((0..300).map(|_| rng.u8(1..))), "binary data"),
    ] {
        refused(bytes, &[name, "22000"]);
    }
}
