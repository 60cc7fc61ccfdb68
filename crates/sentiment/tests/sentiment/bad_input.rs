use fastrand::Rng;

use crate::{cases, opinions, score};

#[test]
fn a_blank_text_has_no_score() {
    for text in ["", " \n\t"] {
        assert_eq!((score(text), opinions(text)), (None, vec![]));
    }
}

#[test]
fn jumbled_text_stays_in_bounds() {
    let lines = cases(include_str!("english.txt")).chain(cases(include_str!("languages.txt")));
    let lines = Vec::from_iter(lines.map(|line| Vec::from_iter(line[2..].split(' '))));
    let signs =
        ["-", "#", "#_", "'s", "n't", ",", "!", "\"", ":-", "\u{301}", "\u{200d}", "😡", "and", "not", "but", "of"];
    let mut rng = Rng::with_seed(1);
    for _ in 0..5_000 {
        let (mut text, near) = (String::new(), rng.usize(..lines.len()));
        for _ in 0..rng.usize(1..14) {
            let words = if rng.u8(..4) == 0 { &signs[..] } else { &lines[(near + rng.usize(..5)) % lines.len()] };
            text.extend([words[rng.usize(..words.len())], if rng.u8(..5) == 0 { "" } else { " " }]);
        }
        assert!(score(&text).is_none_or(|score| (-1.0..=1.0).contains(&score)), "{text}");
        for opinion in opinions(&text) {
            let mut spans = opinion.topic.into_iter().chain([opinion.phrase]);
            assert!(spans.all(|span| text.get(span).is_some_and(|part| !part.is_empty())), "{text}");
        }
    }
}

#[test]
fn an_endless_word_or_sentence_ends() {
    for piece in ["a", "very ", "not ", "but good ", "good phone and ", "!", "好", "\u{301}", "#Aa"] {
        let text = piece.repeat(30_000 / piece.len());
        assert!(score(&text).is_none_or(|score| (-1.0..=1.0).contains(&score)));
        assert!(opinions(&text).len() <= text.len());
    }
}

#[test]
fn the_caller_can_end_the_work() {
    assert_eq!(weir_sentiment::score("Good. Bad.", || Err("stop")), Err("stop"));
    assert_eq!(weir_sentiment::opinions("Good. Bad.", |_| Err("stop")), Err("stop"));
}
