//! From the places of a PDF file's glyphs to words and lines.

use crate::build::{HELVETICA, check, page_of, pdf, read, refused, saved, shown, stream};

#[test]
fn spaces_and_lines_come_from_places() {
    for (operators, text) in [
        ("[(W) 80 (o) -30 (rd) -250 (next)] TJ", "Word next"),
        ("(in) Tj 7.78 0 Td (voice) Tj 30 0 Td (due) Tj 100 0 Td (5) Tj", "invoice due\t5"),
        ("12 TL (a) Tj T* (b) Tj (c) ' 1 0 (d) \" 0 -40 TD (e) Tj", "a\nb\nc\nd\n\ne"),
        ("(x) Tj 3 Ts (2) Tj 0 Ts ( y) Tj", "x2 y"),
        ("2 Tc (SPACED OUT) Tj", "SPACED OUT"),
        ("(on) Tj 3 Tc (et) Tj 0 Tc -0 Tw", "one t"),
        ("-2.78 Tw (ker ned) Tj", "kerned"),
        ("40 0 Td (second) Tj -40 0 Td (first) Tj", "first second"),
        ("(bold) Tj 0.3 0 Td (bold) Tj", "bold"),
        ("50 Tz (nar) Tj 7.2 0 Td (row) Tj", "narrow"),
        ("0 1 -1 0 0 0 Tm [(up) -300 (here)] TJ 0 -12 Td (next) Tj 1 0 0 1 0 0 Tm (flat) Tj", "up here\nnext\nflat"),
        ("/F -10 Tf [(upside) -300 (down)] TJ", "upside down"),
        ("[(caf) -100 (\\264) 440 (e)] TJ", "café"),
        ("(a \\(b\\) (c) \\\\ \\101\\\n) Tj <42 4> Tj", "a (b) (c) \\ AB@"),
        ("(An in-) Tj 0 -12 Td (voice, well-) Tj 0 -12 Td (known. Invoice) Tj", "An invoice, well-\nknown. Invoice"),
        ("(a) Tj /Span << /ActualText <FEFF00660069> >> BDC /P BMC (X) Tj EMC (Y) Tj EMC (b) Tj", "afib"),
        ("(ex) Tj /Span << /ActualText <FEFF00AD> >> BDC (-) Tj EMC 0 -12 Td (tra) Tj", "extra"),
        ("(a) Tj BI /W 1 ID (\u{1}EI \u{2}\u{3} EI (b) Tj", "ab"),
        ("", ""),
    ] {
        check(shown(operators, HELVETICA, &[]), text);
    }
}

#[test]
fn forms_have_their_own_places() {
    let form = stream("/Subtype /Form /Matrix [2 0 0 2 0 0]", "BT /F 5 Tf (in) Tj ET");
    let content = stream("", "/X6 Do q 1 0 0 1 7.78 0 cm BT /F 10 Tf (voice) Tj ET Q 1 0 0 1 0 -12 cm /X6 Do");
    check(page_of(content, HELVETICA, &[form]), "invoice\nin");
}

#[test]
fn real_programs() {
    let both = "\nשלום עולם (125 שקלים) Weir SQL טוב\nالسلام عليكم، الفاتورة 2026 جاهزة\n";
    let columns = "The first column has some\nwords that wrap around,\nand then the second\ncolumn takes over and\n";
    for (name, parts) in [
        ("letter.pdf", &[both, "due at the office in March.", "\nNails\t12 €\nGlue\t3 €\nСчёт оплачен."][..]),
        (
            "web.pdf",
            &[
                both,
                columns,
                "SPACED HEADING",
                "official waffle",
                "שָׁלוֹם עוֹלָם\nHe said שלום עולם to us.\nTurned a little way",
            ],
        ),
    ] {
        let text = read(saved(name)).unwrap();
        parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in {text}"));
    }
    let drawn = "Café Müller & Co\nThe invoice is due.\n請求書は三月です\n发票三月到期\n안녕 세계\nα ≤ β ✓\nAda Lovelace\n\nUp the side";
    check(saved("drawn.pdf"), drawn);
}

#[test]
fn a_scan_is_not_taken_for_an_empty_page() {
    refused(saved("scan.pdf"), &["scan", "22000"]);
    refused(page_of(stream("", "0 0 m 1 1 2 2 3 3 c f"), HELVETICA, &[]), &["no text"]);
    let pages = format!(
        "<< /Kids [<< /Contents 3 0 R >> << /Contents 4 0 R >>] /Resources << /Font << /F {HELVETICA} >> >> >>"
    );
    let objects =
        ["<< /Pages 2 0 R >>".into(), pages.into(), stream("", "/F 9 Tf (Cover) Tj"), stream("", "BI ID x EI")];
    check(pdf(&objects), "Cover\n\n\u{fffc}");
    let stamped = |size| {
        shown(&format!("(Paid) Tj {size} 0 0 {size} 0 0 cm /X6 Do"), HELVETICA, &[stream("/Subtype /Image", "")])
    };
    check(stamped(600), "Paid\n\u{fffc}");
    check(stamped(60), "Paid");
}

#[test]
fn the_values_of_a_form_are_read() {
    let fields = "<< /Subtype /Widget /V (Ada\\204) >> << /Subtype /Widget /F 2 /V (hidden) >> << /Subtype /Text /V (note) >> 9 0 R";
    check(pdf(&[format!("<< /Pages << /Kids [<< /Type /Page /Annots [{fields}] >>] >> >>").into()]), "Ada—");
    refused(pdf(&["<< /NeedsRendering true >>".into()]), &["XFA", "22000"]);
}
