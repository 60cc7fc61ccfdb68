//! Each language's commonest words, in order, for detection.
//!
//! wordfreq has them from many kinds of text. For the languages that it lacks they are pieced together from jusText's
//! lists, which come from Wikipedia, the everyday words in `everyday.txt`, and CLDR's keywords for emoji.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use weir_language::making::{Script, spellings};

use super::unzipped;
use crate::facts::{Packages, entries};

pub const CREDITS: &str = "From wordfreq by Robyn Speer (CC BY-SA 4.0, with the freely available SUBTLEX lists and \
                           OpenSubtitles), jusText and Unicode CLDR. CC BY-SA 4.0: see NOTICE.";
/// The table, and the time to load it, grow in step with this.
const MOST_WORDS: usize = 9000;
const IN_WORDFREQ: &str = "en ar bg ca cs da de es fa fi fr hi hr hu id is it lt lv mk ms nl no pl pt ro ru sk sl sv \
                           tl tr uk ur vi";
/// A language's code, and its names in jusText and in CLDR.
const OTHERS: [(&str, &str, &str); 25] = [
    ("af", "Afrikaans", "af"),
    ("az", "Azerbaijani", "az"),
    ("be", "Belarusian", "be"),
    ("cy", "Welsh", "cy"),
    ("et", "Estonian", "et"),
    ("eu", "Basque", "eu"),
    ("ga", "Irish", "ga"),
    ("gl", "Galician", "gl"),
    ("ha", "", "ha"),
    ("ig", "Igbo", "ig"),
    ("jv", "Javanese", "jv"),
    ("kk", "Kazakh", "kk"),
    ("mr", "Marathi", "mr"),
    ("mt", "Maltese", "mt"),
    ("ne", "Nepali", "ne"),
    ("pa", "Western_Panjabi", "pa-Arab"),
    ("ps", "", "ps"),
    ("so", "", "so"),
    ("sq", "Albanian", "sq"),
    ("sr", "Serbian", "sr"),
    ("su", "Sundanese", ""),
    ("sw", "Swahili", "sw"),
    ("uz", "Uzbek", "uz"),
    ("yo", "Yoruba", "yo"),
    ("zu", "", "zu"),
];
/// A language with a short list, and a close one from which it is made longer.
const NEIGHBOURS: [(&str, &str); 8] =
    [("af", "nl"), ("gl", "es"), ("jv", "id"), ("mr", "hi"), ("ne", "hi"), ("pa", "ur"), ("sr", "hr"), ("su", "id")];
/// The first words of a list are those that tell its language from a close one, so they are not borrowed.
const GRAMMAR: usize = 300;
const BORROWED: usize = 4000;

pub fn rows(folder: &Path, packages: &Packages) -> Result<Vec<String>> {
    let mut lists = BTreeMap::new();
    for code in IN_WORDFREQ.split(' ') {
        let name = [("hr", "sh"), ("no", "nb"), ("tl", "fil")].iter().find(|it| it.0 == code).map_or(code, |it| it.1);
        let packed = unzipped(&folder.join(format!("wordfreq/data/small_{name}.msgpack.gz")))?;
        // The first strings are the header's.
        lists.insert(code, in_order(code, strings(&packed)?.into_iter().skip(3)));
    }
    let english: BTreeSet<String> = lists["en"].iter().filter(|word| word.len() > 3).cloned().collect();
    for (code, in_justext, in_cldr) in OTHERS {
        let formal = match in_justext {
            "" => String::new(),
            _ => packages.text(&format!("justext/stoplists/{in_justext}.txt"))?,
        };
        let everyday = include_str!("everyday.txt").lines().find_map(|line| line.strip_prefix(code)?.strip_prefix(' '));
        // The two kinds take turns.
        let mut ranked: Vec<_> = formal.lines().enumerate().collect();
        ranked.extend(everyday.unwrap_or_default().split(' ').enumerate());
        ranked.sort_by_key(|(rank, _)| *rank);
        let keywords = if in_cldr.is_empty() { Vec::new() } else { keywords(packages, in_cldr)? };
        let words = ranked.into_iter().map(|(_, word)| word).chain(keywords.iter().map(String::as_str));
        let mut words = in_order(code, words);
        let is_everyday = |word: &str| everyday.is_some_and(|list| list.split(' ').any(|it| it == word));
        words.retain(|word| !english.contains(word) || is_everyday(word));
        // Else a word that two languages share would always count for the one with the longer list.
        if let Some((_, neighbour)) = NEIGHBOURS.iter().find(|it| it.0 == code) {
            let respelt = |word: &String| if code == "sr" { cyrillic(word) } else { word.clone() };
            let borrowed: Vec<_> = lists[neighbour].iter().skip(GRAMMAR).take(BORROWED).map(respelt).collect();
            words = in_order(code, words.iter().chain(&borrowed).map(String::as_str));
        }
        lists.insert(code, words);
    }
    Ok(lists.into_iter().map(|(code, words)| format!("{code}\t{}", words.join(" "))).collect())
}

/// The first of each word in the language's script.
fn in_order<'a>(code: &str, texts: impl Iterator<Item = &'a str>) -> Vec<String> {
    let script = match code {
        "be" | "bg" | "kk" | "mk" | "ru" | "sr" | "uk" => Script::Cyrillic,
        "ar" | "fa" | "pa" | "ps" | "ur" => Script::Arabic,
        "hi" | "mr" | "ne" => Script::Devanagari,
        _ => Script::Latin,
    };
    let mut seen = BTreeSet::new();
    let words = texts.filter(|text| !text.contains(char::is_numeric)).flat_map(|text| spellings(text, script));
    words.filter(|word| seen.insert(word.clone())).take(MOST_WORDS).collect()
}

/// Serbian's two alphabets answer letter for letter.
fn cyrillic(word: &str) -> String {
    let letters = || "abcčćdđefghijklmnoprsštuvzž".chars().zip("абцчћдђефгхијклмнопрсштувзж".chars());
    let word = word.replace("lj", "љ").replace("nj", "њ").replace("dž", "џ");
    word.chars().map(|sign| letters().find(|it| it.0 == sign).map_or(sign, |it| it.1)).collect()
}

/// The words that describe emoji, the most used first.
fn keywords(packages: &Packages, locale: &str) -> Result<Vec<String>> {
    let file: Value = packages.json(&format!("cldr-annotations-full/annotations/{locale}/annotations.json"))?;
    let lists = entries(&file["annotations"]["annotations"]).flat_map(|(_, emoji)| entries(emoji));
    let phrases = lists.flat_map(|(_, list)| list.as_array().into_iter().flatten()).filter_map(Value::as_str);
    let mut counts = BTreeMap::<_, usize>::new();
    phrases.flat_map(str::split_whitespace).for_each(|word| *counts.entry(word.to_lowercase()).or_default() += 1);
    let mut words = Vec::from_iter(counts);
    words.sort_by_key(|(word, count)| (usize::MAX - count, word.len()));
    Ok(words.into_iter().map(|(word, _)| word).collect())
}

/// The strings of a MessagePack value that holds only maps, arrays, strings and small numbers.
fn strings(mut bytes: &[u8]) -> Result<Vec<&str>> {
    let mut strings = Vec::new();
    while let [kind, rest @ ..] = bytes {
        let (skipped, length) = match kind {
            0..=0x9f => (0, 0),
            0xa0..=0xbf => (0, usize::from(kind & 0x1f)),
            0xd9 => (1, usize::from(*rest.first().context("a string has no length")?)),
            0xdc => (2, 0),
            _ => bail!("a list of words has a value of type {kind:#x}"),
        };
        let string = rest.get(skipped..skipped + length).context("a list of words is cut short")?;
        if length > 0 {
            strings.push(str::from_utf8(string)?);
        }
        bytes = &rest[skipped + length..];
    }
    Ok(strings)
}
