//! What the comparison with PostgreSQL cannot show: that no input takes long, and that work can be stopped.

use weir_tsearch::queries::{self, Syntax};
use weir_tsearch::{Configuration, Dictionary, Document, Headliner, Kind, Parser, Verdict, Work};
use weir_types::search::{SIMPLE_CONFIG, built_in_id};
use weir_types::{Budget, Interrupt, Locale, Reg, SqlState, Type, Value};

/// Each starts a reading that fails only at the end of the text. Were that tried again from every token, one of these
/// would take many minutes.
const TRAPS: [&str; 12] =
    ["a_", "1-", "a.1-", "/.", "~/", "<!--", "<a '", "<a \"'\"", "<a '\\", "&a", "a@1.", "<script>a<b '"];

#[test]
fn a_long_text_is_cut_once_and_nothing_is_lost() {
    for trap in TRAPS {
        let text = trap.repeat(1_000_000 / trap.len());
        let has_parts = |kind| matches!(kind, Kind::Url | Kind::AsciiCompound | Kind::Compound | Kind::NumCompound);
        let whole: String = Parser::new(&text).filter(|(kind, _)| !has_parts(*kind)).map(|(_, token)| token).collect();
        assert!(whole == text, "{trap}");
    }
}

#[test]
fn a_headline_of_a_long_text_with_no_cover_is_its_opening() {
    let (configuration, interrupt) = (Configuration::built_in(SIMPLE_CONFIG).unwrap(), Interrupt::default());
    let wanted = Value::parse("a & b", Type::TSQUERY, &Locale::default()).unwrap();
    let wanted = wanted.as_ts_query().unwrap();
    let headliner = Headliner::new(&configuration, &wanted, "MinWords=2").unwrap();
    let headline = headliner.headline(&"a ".repeat(50_000), &mut Work::new(&interrupt, None));
    assert_eq!(headline.unwrap(), "<b>a</b> <b>a</b>");
}

#[test]
fn long_work_heeds_the_interrupt_and_the_budget() {
    let (configuration, text) = (Configuration::built_in(SIMPLE_CONFIG).unwrap(), "word ".repeat(50_000));
    let (interrupt, budget) = (Interrupt::default(), Budget::new(1 << 20));
    let refused = queries::read(&text, Syntax::Plain, &configuration, &mut Work::new(&interrupt, Some(&budget)));
    assert_eq!(refused.unwrap_err().code, SqlState::OUT_OF_MEMORY);
    assert_eq!(budget.used(), 0);
    interrupt.cancel();
    let stopped = Document::new(&configuration).add(&text, &mut Work::new(&interrupt, None));
    assert_eq!(stopped.unwrap_err().code, SqlState::QUERY_CANCELED);
}

/// The stems are PostgreSQL 15's, and each differs in the older or the newer version of Snowball.
#[test]
fn stems_are_those_of_one_version() {
    for (language, word, stem) in [
        ("english", "organization", "organ"),
        ("french", "aiguë", "aigu"),
        ("finnish", "1899", "1899"),
        ("greek", "όντας", "όντας"),
        ("lithuanian", "dizaineriai", "diz"),
    ] {
        let dictionary = built_in_id(Reg::Dictionary, &format!("{language}_stem")).and_then(Dictionary::built_in);
        assert_eq!(dictionary.unwrap().judge(word), Verdict::Lexeme(stem.into()));
    }
}
