//! XML: which element is the record, and what becomes of its parts.

use encoding_rs::WINDOWS_1252;

use crate::csv::{encoded, utf16};
use crate::load::{check, check_with, load, refused};

#[test]
fn the_record_is_found() {
    check(
        "t.xml",
        &[
            ("<r><o id='1'><n>A</n></o><o id='2'/></r>", "id int8|n text / 1|A / 2|NULL"),
            ("<a><b><o><n>1</n></o></b><b><o><n>2</n></o></b></a>", r#"o jsonb / {"n": "1"} / {"n": "2"}"#),
            ("<a><b><o><n>1</n><m>2</m></o></b></a>", "n int8|m int8 / 1|2"),
            ("<d><xs:schema><e n='aaaaaaaaaa'/><e n='bbbbbbbbbb'/></xs:schema><t>1</t><t>2</t></d>", "t int8 / 1 / 2"),
            ("<names><name>Ada</name><name>Bo</name></names>", "name text / Ada / Bo"),
            (
                "<orders><order><id>1</id><i>aaaaaaaa</i><i>b</i></order></orders>",
                r#"id int8|i jsonb / 1|["aaaaaaaa", "b"]"#,
            ),
            ("<?xml version='1.0'?><!DOCTYPE rows SYSTEM 'rows.dtd'><rows>\n</rows>", ""),
        ],
    );
    let feed = "<rss v='2'><channel><title>News</title><item><n>1</n></item><item><n>2</n></item></channel></rss>";
    check_with("t.xml", feed, &[], "n int8 / 1 / 2")
        .reports("/rss/channel/item\", what is outside the records left out (rss@v, title)");
    for record in ["item", "channel/item", "/rss/channel/item", "//item", "n"] {
        check_with("t.xml", feed, &[("record", record)], "n int8 / 1 / 2");
    }
    refused(load("t.xml", feed, &[("record", "/item")]), &["22023", "rss, channel, title, item"]);
}

#[test]
fn parts_become_columns() {
    let cases = [
        ("<price currency='EUR'>1.10</price>", "price numeric|price_currency text / 1.10|EUR"),
        ("<x:a xmlns:x='u'>007</x:a><b xsi:nil='true'/><c></c>", "a text|b text|c text / 007|NULL|NULL"),
        ("<a>&lt;&#233;&#x41;<![CDATA[<&>]]><!-- no -->&amp; </a>", "a text / <éA<&>& "),
        ("<a>1\r\n2&#13;</a>", "a text / 1\n2\r"),
        ("<t>a</t><u>1</u><t>b</t>", r#"t jsonb|u int8 / ["a", "b"]|1"#),
        (
            "<a k='1'>\n <b>x</b>\n <c u='m'>2</c></a>",
            r##"a jsonb / {"b": "x", "c": {"@u": "m", "#text": "2"}, "@k": "1"}"##,
        ),
        ("<p>Hi <b>you</b> there</p>", r##"p jsonb / {"b": "you", "#text": ["Hi ", " there"]}"##),
    ];
    for (parts, table) in cases {
        check_with("t.xml", format!("<r><o>{parts}</o></r>"), &[("record", "o")], table);
    }
    check(
        "t.xml",
        &[
            ("<r><o id='1'><id>2</id></o></r>", "id int8|id_2 int8 / 1|2"),
            ("<r><o><t>a</t></o><o><t>b</t><t>c</t></o></r>", r#"t jsonb / ["a"] / ["b", "c"]"#),
        ],
    );
}

#[test]
fn encodings() {
    let (text, table) = ("<r><a>Müller Größe</a></r>", "a text / Müller Größe");
    let declared = format!("<?xml version='1.0' encoding='ISO-8859-1'?>{text}");
    for bytes in [utf16(text), encoded(text, WINDOWS_1252), encoded(&declared, WINDOWS_1252)] {
        check_with("t.xml", bytes, &[], table);
    }
}

#[test]
fn what_is_malformed_or_defines_entities_is_refused() {
    let levels = (1..10).map(|at| format!("<!ENTITY lol{at} '{}'>", format!("&lol{};", at - 1).repeat(10)));
    let bomb = format!("<!DOCTYPE r [<!ENTITY lol0 'lol'>{}]><r><a>&lol9;</a></r>", String::from_iter(levels));
    let cases: [(&str, &[&str]); 9] = [
        (&bomb, &["0A000", "lol0"]),
        ("<!DOCTYPE r [<!ENTITY % other SYSTEM 'other.dtd'>]><r/>", &["0A000", "other"]),
        ("<r>\n<a>&nbsp;</a></r>", &["line 2", "nbsp"]),
        ("<r><a k='&nbsp;'/></r>", &["nbsp"]),
        ("<r>\n<a>1</a>\n<a>2</b></r>", &["t.xml, line 3", "2200M"]),
        ("<r><a>1</a><a>2</a>", &["ends before"]),
        ("<r><a>&#0;</a></r>", &["2200M"]),
        (&"<a>".repeat(5000), &["54001"]),
        ("<!DOCTYPE html><html><p>Not found</p></html>", &["0A000", "HTML"]),
    ];
    for (text, words) in cases {
        refused(load("t.xml", text, &[]), words);
    }
}

#[test]
fn deep_and_long_documents() {
    let deep = format!("<r><o>{}x{}</o></r>", "<a>".repeat(990), "</a>".repeat(990));
    assert_eq!(load("t.xml", deep, &[("record", "o")]).unwrap().lines()[0].matches('{').count(), 989);
    let long = format!("<r>{}</r>", String::from_iter((0..5000).map(|id| format!("<o><id>{id}</id></o>\n"))));
    assert!(load("t.xml", long, &[]).unwrap().lines() == Vec::from_iter((0..5000).map(|id| id.to_string())));
}
