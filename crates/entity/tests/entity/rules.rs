//! The rule language.

use std::convert::Infallible;

use weir_entity::rules::{RuleError, Rules};
use weir_entity::{Options, find};
use weir_language::Language;

/// Each fact as `rule: text {part=text, ...}`.
fn facts(rows: &[(&str, &str)], text: &str, language: &str) -> Vec<String> {
    let (rules, language) = (Rules::compile(rows.iter().copied()).unwrap(), Language::named(language));
    let entities = find(text, Options { language, ..Options::default() });
    let found = rules.find(text, language, &entities, &mut |_| Ok::<_, Infallible>(())).unwrap();
    let shown = found.into_iter().map(|fact| {
        let parts = fact.parts.into_iter().map(|(name, bytes)| format!(" {name}={}", &text[bytes]));
        format!("{}: {}{}", fact.rule, &text[fact.bytes], String::from_iter(parts))
    });
    shown.collect()
}

fn matches(pattern: &str, text: &str) -> String {
    facts(&[("r", pattern)], text, "en").join("; ").replace("r: ", "")
}

fn refusal(rows: &[(&str, &str)]) -> RuleError {
    Rules::compile(rows.iter().copied()).err().unwrap()
}

#[test]
fn each_kind_of_item_matches_what_it_should() {
    for (pattern, text, wanted) in [
        ("battery", "Battery, batteries, BATTERY", "Battery; BATTERY"),
        ("~battery", "Battery, batteries, batter", "Battery; batteries"),
        (
            r#""New York" | "don't" | e-mail | well-known"#,
            "I don’t e-mail new  york, well known",
            "don’t; e-mail; new  york",
        ),
        ("apart", "a part", ""),
        ("DET ADJ* NOUN", "She saw the big red bus and a dog.", "the big red bus; a dog"),
        ("UPPER | CAPITAL LOWER", "IBM, Big deal, 42", "IBM; Big deal"),
        (
            "paid sum:<money> on day:<date>",
            "He paid $250 on 2026-03-14.",
            "paid $250 on 2026-03-14 sum=$250 day=2026-03-14",
        ),
        ("[<money> & NUM]", "Pay $250 for 3", "250"),
        (r"order id:/[A-Z]\d{3}/", "order A123, order A1234, order a123", "order A123 id=A123"),
        ("[WORD & !(a | b)]+", "a c d b e 1", "c d; e"),
        ("a !b", "a b a c a", "a; a"),
        ("^ a | b $", "a a b b", "a; b"),
        ("a ... b", "a x b b a 1 2 3 4 5 6 7 8 9 10 11 b", "a x b"),
        ("a _* b", "a x b b. a", "a x b b"),
        ("a{2} | b{2,} | c{1,2}?", "a a a b b b c c", "a a; b b b; c; c"),
        ("a | a b", "a b", "a"),
        ("x:a? y:(z:b c)+", "b c b c", "b c b c y=b c b c z=b"),
        ("(x:a b | a c)", "a c", "a c"),
        ("one _* two", "Take one. Then two.", ""),
    ] {
        assert_eq!(matches(pattern, text), wanted, "{pattern}");
    }
}

#[test]
fn rules_work_in_other_languages() {
    assert_eq!(facts(&[("r", "~Haus")], "in den Häusern", "de"), ["r: Häusern"]);
    assert_eq!(facts(&[("r", "l'eau | eau")], "L’eau est une eau", "fr"), ["r: L’eau", "r: eau"]);
    assert_eq!(facts(&[("r", "收购了 who:_")], "他们收购了苹果", "zh"), ["r: 收购了苹果 who=苹果"]);
    assert_eq!(facts(&[("r", "~서울")], "서울에서 왔다", "ko"), ["r: 서울에서"]);
    assert_eq!(facts(&[("r", "Isparta | ırmak")], "Isparta ve Irmak", "tr"), ["r: Isparta", "r: Irmak"]);
}

#[test]
fn rows_share_definitions_and_veto_each_other_in_any_order() {
    let mut rows = vec![
        ("@part", "screen"),
        ("@part", "cable"),
        ("fault", "part:@part broke"),
        ("fault", "broken part:[@part]"),
        ("fault", "broken"),
        ("thing", "@part"),
        ("!fault", "if _*"),
        ("!", "^ maybe _*"),
    ];
    let text = "The screen broke, and a broken cable. Call if the cable broke. Maybe the screen broke.";
    let wanted = [
        "fault: screen broke part=screen",
        "thing: screen",
        "fault: broken cable part=cable",
        "thing: cable",
        "thing: cable",
    ];
    assert_eq!(facts(&rows, text, "en"), wanted);
    rows.reverse();
    assert_eq!(facts(&rows, text, "en"), wanted);
}

#[test]
fn a_fault_is_reported_with_its_rule_and_place() {
    for (pattern, place, message) in [
        ("é (b | c", Some(9), "expected \")\", but found the end"),
        ("a | | b", Some(5), "expected a word"),
        ("a b)", Some(4), "expected the end"),
        ("", Some(1), "expected a word"),
        ("a \"b", Some(3), "the closing \" is missing"),
        ("a NOUNS", Some(3), "NOUNS is no class"),
        ("a{3,2}", Some(5), "expected a number from 3 to 500"),
        ("a @b", Some(3), "no row is named \"@b\""),
        ("a /b)(/", Some(3), "the regular expression is invalid"),
        ("[\"a b\"]", Some(2), "a test is of one token"),
        ("a? b*", None, "the pattern could match no token"),
        ("a (b?)+", None, "what could match no token cannot be repeated"),
        ("a @loop", None, "\"@loop\" refers to itself"),
        ("[@two]", None, "\"@two\" is used in a test"),
    ] {
        let error = refusal(&[("good", "a"), ("bad", pattern), ("@loop", "b @loop?"), ("@two", "a b")]);
        assert_eq!((&*error.rule, error.place, error.is_limit), ("bad", place, false), "{pattern}");
        assert!(error.message.starts_with(message), "{pattern}: {}", error.message);
    }
    assert_eq!(refusal(&[("!typo", "a")]).message, "there is no rule \"typo\" to veto");
    assert_eq!(refusal(&[("", "a")]).message, "a rule needs a name");
}

#[test]
fn a_rule_that_would_be_enormous_is_refused() {
    let chain = |times: usize, pattern: fn(usize) -> String| {
        let rows = Vec::from_iter((0..times).map(|at| (format!("@{at}"), pattern(at + 1))));
        let last = format!("@{times}");
        let rows = rows.iter().map(|(name, pattern)| (&**name, &**pattern));
        refusal(&Vec::from_iter(rows.chain([(&*last, "a"), ("r", "@0")])))
    };
    let many = Vec::from_iter((0..100).map(|number| format!("(a{{100}}){{100}} w{number}")));
    for error in [
        chain(60, |next| format!("@{next} @{next}")),
        chain(5000, |next| format!("@{next}")),
        refusal(&[("r", "((a{500}){500}){500}")]),
        refusal(&[("r", &String::from_iter((0..101).map(|number| format!("p{number}:a "))))]),
        refusal(&[("r", &"(".repeat(100_000))]),
        refusal(&[("r", &"[!".repeat(100_000))]),
        refusal(&[("r", r"/(\w{100}){100}/")]),
        refusal(&Vec::from_iter(many.iter().map(|pattern| ("r", &**pattern)))),
    ] {
        assert!(error.is_limit, "{}", error.message);
    }
}

#[test]
fn a_rule_that_makes_other_matchers_go_back_for_ever_ends() {
    let text = "b ".to_owned() + &"a ".repeat(499);
    for pattern in ["(a+)+ b", "(a | a | _)+ a b", "(a?){200} a{200} b", "(_* _* _* _* a)+ b"] {
        assert_eq!(matches(pattern, &text), "");
    }
}

#[test]
fn a_dear_regular_expression_in_thousands_of_steps_ends() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut word = || String::from_iter((0..900).map(|_| if random.bool() { 'a' } else { 'b' }));
    let text = [word(), word(), word()].join(" ");
    assert_eq!(matches("((/[ab]*a[ab]{200}/?){500}){10} /x/", &text), "");
}

#[test]
fn the_work_can_be_stopped() {
    let rules = Rules::compile([("r", "a")]).unwrap();
    let stopped = rules.find(&"a ".repeat(2000), None, &[], &mut |bytes| if bytes > 0 { Err("full") } else { Ok(()) });
    assert_eq!(stopped, Err("full"));
}

/// With one letter for each token, a pattern is a regular expression too.
#[test]
fn random_patterns_match_what_regular_expressions_do() {
    fn pattern(random: &mut fastrand::Rng, depth: usize) -> String {
        match random.u8(..if depth == 0 { 3 } else { 8 }) {
            leaf @ 0..3 => ["a ", "b ", "_ "][usize::from(leaf)].into(),
            3 | 4 => pattern(random, depth - 1) + &pattern(random, depth - 1),
            5 => format!("({}|{})", pattern(random, depth - 1), pattern(random, depth - 1)),
            _ => format!(
                "({}){}",
                pattern(random, depth - 1),
                ["?", "*", "+", "{1,2}", "*?", "+?", "??"][random.usize(..7)]
            ),
        }
    }
    let (mut random, mut compared) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..500 {
        let pattern = pattern(&mut random, 4);
        let Ok(rules) = Rules::compile([("r", &*pattern)]) else { continue };
        let expression = regex::Regex::new(&pattern.replace('_', "[abc]")).unwrap();
        let text = String::from_iter((0..12).map(|_| ["a ", "b ", "c "][random.usize(..3)]));
        let found = rules.find(&text, None, &[], &mut |_| Ok::<_, Infallible>(())).unwrap();
        let wanted = Vec::from_iter(expression.find_iter(&text).map(|it| it.start()..it.end() - 1));
        assert_eq!(Vec::from_iter(found.into_iter().map(|fact| fact.bytes)), wanted, "{pattern} in {text}");
        compared += 1;
    }
    assert!(compared > 200, "{compared}");
}

#[test]
fn no_pattern_makes_the_compiler_or_the_search_panic() {
    let pieces: Vec<&str> =
        "a é ( ) [ ] | & ! ? * + {2} {1, } \" < > / \\ ~ @ d : ^ $ ... _ NOUN <date>".split(' ').chain([" "]).collect();
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..20_000 {
        let pattern = String::from_iter((0..random.usize(1..7)).map(|_| pieces[random.usize(..pieces.len())]));
        match Rules::compile([("r", &*pattern), ("@d", "a")]) {
            Ok(rules) => assert!(rules.find("a é a.", None, &[], &mut |_| Ok::<_, Infallible>(())).is_ok()),
            Err(error) => assert!(error.place.is_none_or(|place| place <= pattern.chars().count() + 1)),
        }
    }
}
