use weir_language::Language;

use crate::{cases, score};

/// The cases whose score does not fit their first character: `+`, `-`, `0` for about zero, or `?` for none.
fn misses(file: &str) -> Vec<String> {
    let miss = |line: &str| {
        let (wanted, text) = line.split_at(2);
        let fits = match (wanted.trim(), score(text)) {
            ("+", Some(score)) => score > 0.0,
            ("-", Some(score)) => score < 0.0,
            ("0", Some(score)) => score.abs() < 0.15,
            (wanted, score) => wanted == "?" && score.is_none(),
        };
        (!fits).then(|| format!("{line}: {:?}", score(text)))
    };
    cases(file).filter_map(miss).collect()
}

#[test]
fn english_has_the_right_sign() {
    let misses = misses(include_str!("english.txt"));
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn other_languages_have_the_right_sign() {
    let misses = misses(include_str!("languages.txt"));
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn every_lexicon_has_cases() {
    let named = Vec::from_iter(
        include_str!("languages.txt").lines().filter_map(|line| Language::named(line.strip_prefix("// ")?)),
    );
    for language in weir_sentiment::languages().filter(|&language| language != Language::ENGLISH) {
        assert!(named.contains(&language), "{language:?}");
    }
}

#[test]
fn emphasis_orders_scores() {
    for ascending in [
        "The food was not good < The food was slightly good < The food was good < The food was very good \
         < The food was very good! < The food was very GOOD! < The food was very very GOOD!!!",
        "It is good < It is goooood < It is soooo goooood",
        "It is really not good < It is not good < It is not very good < It is not bad < It is good < It is excellent",
        "It is TERRIBLE! < It is terrible < It is bad < It is a bit slow < It is a box",
        "It is not good at all < It is not good < Is it good? < It is good < It is good :)",
        "It is pretty but slow < It is slow but pretty",
        "I like it < I really like it",
        "es muy malo < es malo < es un poco malo < es bueno < es muy bueno < ¡es muy bueno!",
        "这个很差 < 这个有点差 < 这个不错 < 这个非常不错",
    ] {
        let scores = Vec::from_iter(ascending.split(" < ").map(|text| score(text).unwrap()));
        assert!(scores.is_sorted_by(|one, next| one < next), "{ascending}: {scores:?}");
    }
}

#[test]
fn a_long_text_tends_to_its_balance() {
    let mixed =
        score(&"The room was good. The view was good. The bed was good. The food was bad. ".repeat(200)).unwrap();
    assert!((0.1..0.5).contains(&mixed), "{mixed}");
    assert_eq!(score(&"Wonderful! ".repeat(1000)), Some(1.0));
}

/// The figures in the manual come from here: run it with `--nocapture`.
#[test]
fn other_languages_carry_over_to_later_sentences() {
    let file = include_str!("languages_later.txt");
    let (count, misses) = (cases(file).count(), misses(file));
    let silent = misses.iter().filter(|miss| miss.ends_with("Some(0.0)") || miss.ends_with("None")).count();
    println!("{} of {count} right, {silent} with no sign", count - misses.len());
    assert!(count - misses.len() > 35 && misses.len() - silent < 8);
}
