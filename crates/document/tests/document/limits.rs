//! Small documents that ask for endless work or memory.

use weir_types::{Budget, Crew, SqlState};

use crate::build::{HELVETICA, check, deflated, docx, page_of, pdf, refused, saved, shown, stream};

/// Each of 30 forms calls the next twice, and the last has this content.
fn doubling(last: &str) -> Vec<u8> {
    let form = |content: String| stream("/Subtype /Form", content);
    let forms = (7..36).map(|next| form(format!("/X{next} Do /X{next} Do"))).chain([form(last.to_owned())]);
    shown("(text) Tj /X6 Do", HELVETICA, &Vec::from_iter(forms))
}

fn bomb(mebibytes: usize) -> Vec<u8> {
    page_of(stream("/Filter [/Fl /RL]", deflated(&b"\x81 ".repeat(mebibytes << 13))), HELVETICA, &[])
}

#[test]
fn what_multiplies_is_stopped() {
    refused(bomb(200), &["more than 128 MiB", "54000"]);
    refused(doubling("(x) Tj"), &["expands to more than 256 MiB", "54000"]);
    check(doubling("0 0 m 1 1 l S"), "text");
    let entities =
        String::from_iter((1..12).map(|at| format!("<!ENTITY e{at} '{}'>", format!("&e{};", at - 1).repeat(10))));
    refused(format!("<!DOCTYPE d [<!ENTITY e0 '{}'>{entities}]><d>&e11;</d>", "ha".repeat(50)), &["entities", "54000"]);
    refused(vec![b'a'; 65 << 20], &["64 MiB of text", "54000"]);
}

#[test]
fn what_runs_in_a_circle_is_damage() {
    let objects = |texts: &[&str]| pdf(&Vec::from_iter(texts.iter().map(|text| Vec::from(*text))));
    refused(objects(&["<< /Pages 2 0 R >>", "<< /Kids [2 0 R 2 0 R] >>"]), &["circle"]);
    refused(objects(&["<< /Pages 2 0 R >>", "3 0 R", "2 0 R"]), &["circle"]);
    refused(shown("/X6 Do", HELVETICA, &[stream("/Subtype /Form", "/X6 Do")]), &["call themselves"]);
    check(page_of("<< /Length 4 0 R >> stream\n/F 9 Tf (a) Tj\nendstream".into(), HELVETICA, &[]), "a");
    let mut doc = saved("letter.doc");
    doc[512..1024].fill(0);
    refused(doc, &["circle"]);
}

#[test]
fn depth_costs_no_stack() {
    let deep = |text: &str| text.repeat(100_000);
    refused(shown(&deep("[<<"), HELVETICA, &[]), &["54001"]);
    refused(docx(&deep("<w:p>")), &["54001"]);
    refused(format!("<?xml version='1.0'?>{}", deep("<x>")), &["54001"]);
    refused(format!("{{\\rtf1{}", deep("{")), &["54001"]);
    check(deep("<div><b>") + "text", "text");
    check(shown(&(deep("q /P BMC ") + "(text) Tj"), HELVETICA, &[]), "text");
}

#[test]
fn huge_counts_are_not_believed() {
    let map = stream("", "99999999999 beginbfrange <00000000> <FFFFFFFF> <0061> endbfrange");
    let font = "<< /ToUnicode 6 0 R /DescendantFonts [<< /W [0 99999999999 500] >>] /Encoding /Identity-H >>";
    check(shown("<0001> Tj", font, &[map]), "b");
    check(r"{\rtf1 a\uc99999999999999\u98 ?}", "ab?");
}

#[test]
fn the_budget_and_the_interrupt_hold() {
    let long = "word ".repeat(400_000);
    let paragraph = format!("<w:p><w:t>{long}</w:t></w:p>");
    for bytes in
        [bomb(2), docx(&paragraph), format!("<p>{long}").into(), format!("{{\\rtf1 {long}}}").into(), long.into()]
    {
        let crew = Crew { budget: Budget::new(1 << 20), ..Crew::default() };
        assert_eq!(weir_document::text(&bytes, None, &crew).unwrap_err().code, SqlState::OUT_OF_MEMORY);
        let crew = Crew::default();
        crew.interrupt.cancel();
        assert_eq!(weir_document::text(&bytes, None, &crew).unwrap_err().code, SqlState::QUERY_CANCELED);
    }
}
