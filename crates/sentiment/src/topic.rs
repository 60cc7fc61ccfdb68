//! Ties each judgement to the things that it is about, by the parts of speech around it.
//!
//! | the judgement is | its topic is | as in |
//! |---|---|---|
//! | a phrase that starts with a noun | that noun | *battery life* is short |
//! | before a noun | that noun | a great, cheap *phone* |
//! | a verb of feeling | its object | I love the *screen* and the *keyboard* |
//! | followed by "with" or "of", after "I" or no subject | what follows | happy with the *service* |
//! | anything else | the subject of its clause, or of the one before | the *case* looks good but is flimsy |
//!
//! Only English has a tagger. In other languages, any word that is neither in a closed class nor in the lexicon may be a
//! noun, and the nearest in the clause is taken.

use std::ops::Range;

use weir_language::PartOfSpeech::{
    self, Adj, Adp, Adv, Aux, Cconj, Det, Noun, Num, Part, Pron, Propn, Punct, Sconj, Verb,
};
use weir_language::{Kind, Token, lower, parts_of_speech};

use crate::lexicon::{Cut, Lexicon};
use crate::reading::{Judgement, read};
use crate::unit::{Shape, Unit, units};
use crate::{Opinion, scaled};

/// In tokens: how far a topic may be from its judgement.
const REACH: usize = 24;
const MOST_TOPICS: usize = 4;
const SPEAKERS: [&str; 6] = ["i", "we", "you", "he", "she", "everyone"];
const LEADS_TO_TOPIC: [&str; 5] = ["with", "of", "about", "by", "from"];
const POSSESSIVES: [&str; 7] = ["my", "our", "your", "its", "their", "his", "her"];
/// Those who feel, and are not what is judged.
const PEOPLE: [&str; 14] = [
    "wife",
    "husband",
    "son",
    "daughter",
    "kids",
    "children",
    "family",
    "friend",
    "friends",
    "mother",
    "father",
    "people",
    "customers",
    "guests",
];
/// Nouns that only point to the topic: "the worst part is the manual".
const POINTERS: [&str; 5] = ["part", "thing", "aspect", "feature", "point"];
/// Verbs that a clause follows.
const REPORTS: [&str; 7] = ["think", "thought", "said", "say", "feel", "felt", "believe"];
/// Nouns that say when or how much, and are seldom what is judged.
const MEASURES: &str = "time times day days week weeks month months year years hour hours minute minutes today yesterday \
                        tonight bit lot lots kind sort way piece couple";

type Tokens = Range<usize>;

struct Sentence<'a> {
    tokens: &'a [Token<'a>],
    tags: Vec<PartOfSpeech>,
}

enum Subject {
    Things(Vec<Tokens>),
    It,
    /// The speaker, or none.
    Other,
}

pub(crate) fn opinions(tokens: &[Token], lexicon: &Lexicon) -> Vec<Opinion> {
    let units = units(tokens, lexicon);
    let judgements = joined(read(&units, lexicon));
    if judgements.is_empty() {
        return Vec::new();
    }
    let span = |span: &Range<usize>| units[span.start].token..units[span.end - 1].token + 1;
    let mut sentence = Sentence::new(tokens, lexicon);
    if !lexicon.is_english() {
        sentence.hide_entries(&units, lexicon);
    }
    judgements.iter().for_each(|judgement| sentence.retag(span(&judgement.core)));
    let bytes = |span: Tokens| tokens[span.start].start..tokens[span.end - 1].end();
    let mut opinions = Vec::new();
    for judgement in &judgements {
        let mut phrase = span(&judgement.units);
        let topics = match () {
            () if units[judgement.core.start].shape == Shape::Face => Vec::new(),
            () if lexicon.is_english() => sentence.topics(&mut phrase, span(&judgement.core)),
            () => Vec::from_iter(sentence.nearest(&phrase, lexicon.cut != Cut::Spaces)),
        };
        // The "n't" of "isn't" is no word by itself.
        if phrase.start > 0 && sentence.is(phrase.start, &["n't", "nt"]) {
            phrase.start -= 1;
        }
        let (phrase, value) = (bytes(phrase), f64::from(judgement.value));
        let opinion = |topic| Opinion { topic, phrase: phrase.clone(), score: scaled(value, value.abs()) };
        opinions.extend(topics.is_empty().then(|| opinion(None)));
        opinions.extend(topics.into_iter().take(MOST_TOPICS).map(|topic| opinion(Some(bytes(topic)))));
    }
    opinions
}

/// Those that are asserted, in order. Neighbours that agree, as in "works perfectly", become one.
fn joined(mut judgements: Vec<Judgement>) -> Vec<Judgement> {
    judgements.retain(|judgement| judgement.is_asserted);
    judgements.sort_by_key(|judgement| judgement.units.start);
    judgements.dedup_by(|next, last| {
        let is_one = next.units.start <= last.units.end && next.value * last.value > 0.0;
        if is_one {
            last.value += next.value;
            (last.units.end, last.core.end) = (last.units.end.max(next.units.end), last.core.end.max(next.core.end));
        }
        is_one
    });
    judgements
}

impl<'a> Sentence<'a> {
    fn new(tokens: &'a [Token<'a>], lexicon: &Lexicon) -> Sentence<'a> {
        let tags = parts_of_speech(tokens, lexicon.language).into_iter().zip(tokens);
        let is_stop = |token: &Token| lexicon.language.is_some_and(|it| it.is_stop_word(&lower(token.text, Some(it))));
        let tag = |(tag, token): (Option<PartOfSpeech>, &Token)| match tag.unwrap_or(Noun) {
            Noun | Propn if token.kind == Kind::Handle && token.text.starts_with('@') => Noun,
            Noun | Propn if token.kind != Kind::Word || (tag.is_none() && is_stop(token)) => PartOfSpeech::X,
            Noun | Propn if MEASURES.split(' ').any(|word| word.eq_ignore_ascii_case(token.text)) => Num,
            Propn => Noun,
            tag => tag,
        };
        Sentence { tokens, tags: tags.map(tag).collect() }
    }

    fn hide_entries(&mut self, units: &[Unit], lexicon: &Lexicon) {
        for at in 0..units.len() {
            let Some((entry, end)) = lexicon.find(units, at) else { continue };
            let (first, last) = (&units[at], &units[end - 1]);
            let is_whole = first.bytes.start == self.tokens[first.token].start;
            if is_whole && (end == at + 1 || lexicon.cut != Cut::Spaces) && !entry.is_idle() {
                self.tags[first.token..=last.token].iter_mut().filter(|tag| **tag == Noun).for_each(|tag| *tag = Adj);
            }
        }
    }

    /// A judgement of one word is no topic, even if it is a noun.
    fn retag(&mut self, core: Tokens) {
        if (core.len() == 1 || self.tags[core.end - 1] == Adp) && self.tags[core.start] == Noun {
            self.tags[core.start] = Adj;
        }
    }

    fn tag(&self, at: usize) -> PartOfSpeech {
        self.tags.get(at).copied().unwrap_or(Punct)
    }

    fn is(&self, at: usize, words: &[&str]) -> bool {
        self.tokens.get(at).is_some_and(|token| token.text.len() < 12 && words.contains(&&*lower(token.text, None)))
    }

    /// May take a topic out of the phrase.
    fn topics(&self, phrase: &mut Tokens, core: Tokens) -> Vec<Tokens> {
        let verb = core.clone().find(|&at| matches!(self.tag(at), Aux | Verb));
        if let Some(verb) = verb.filter(|&verb| verb > core.start && self.tag(verb - 1) == Noun) {
            let subject = self.subject(verb);
            phrase.start = if self.tag(verb) == Aux && verb + 1 < phrase.end { verb + 1 } else { verb };
            if let Subject::Things(things) = subject {
                return things;
            }
        }
        let last = phrase.end - 1;
        let subject = self.subject(phrase.start);
        let is_predicate = matches!(subject, Subject::Things(_)) && self.follows_copula(phrase.start);
        if verb.is_none() || self.is_participle_before_noun(&core) {
            // "The X200 is a great camera" is about the X200.
            if let Some(noun) = self.modified(phrase.end).filter(|_| !is_predicate) {
                let is_pointer = self.is(noun.start, &POINTERS) && self.tag(noun.end) == Aux;
                return is_pointer
                    .then(|| self.object(noun.end + 1))
                    .flatten()
                    .unwrap_or_else(|| self.with_partners(noun));
            }
            if self.tag(last) == Noun && matches!(subject, Subject::Other) {
                return self.object(phrase.end).unwrap_or_else(|| vec![self.noun_ending(last)]);
            }
        }
        if let Subject::Things(things) = subject {
            let is_felt = verb.is_some() && things.iter().any(|thing| self.is(thing.end - 1, &PEOPLE));
            return is_felt.then(|| self.object(phrase.end)).flatten().unwrap_or(things);
        }
        if let Subject::It = subject {
            return self.antecedent(phrase.start).unwrap_or_default();
        }
        // "My only complaint is the strap".
        let after = phrase.end + usize::from(self.is(phrase.end, &["is", "was", "are", "were"]));
        self.object(after).or_else(|| self.antecedent(phrase.start)).unwrap_or_default()
    }

    fn is_participle_before_noun(&self, core: &Tokens) -> bool {
        let before = core.start.checked_sub(1).map(|at| self.tag(at));
        self.tag(core.end) == Noun && matches!(before, Some(Det | Adj | Adp))
    }

    fn follows_copula(&self, at: usize) -> bool {
        let before = (0..at).rev().find(|&at| !matches!(self.tag(at), Det | Adv | Adj | Part));
        before.is_some_and(|at| self.tag(at) == Aux)
    }

    /// The run of nouns that starts here.
    fn noun_from(&self, start: usize) -> Tokens {
        let goes_on = |at: usize| self.tag(at) == Noun || (self.is_hyphen(at) && self.tag(at + 1) == Noun);
        start..(start..start + REACH).find(|&at| !goes_on(at)).unwrap_or(start + 1)
    }

    fn noun_ending(&self, last: usize) -> Tokens {
        let mut start = last;
        while start > 0 && last - start < REACH {
            match self.tag(start - 1) {
                Noun => start -= 1,
                _ if start > 1 && self.is_hyphen(start - 1) => start -= 2,
                _ => break,
            }
        }
        start..last + 1
    }

    fn is_hyphen(&self, at: usize) -> bool {
        at > 0 && self.is(at, &["-"]) && self.tokens[at - 1].end() == self.tokens[at].start
    }

    /// The noun that an adjective which ends here stands before, past any other adjectives.
    fn modified(&self, from: usize) -> Option<Tokens> {
        let is_between = |at: usize| match self.tag(at) {
            Adj => true,
            Adv => self.tag(at + 1) == Adj,
            Cconj | Punct => {
                self.is_hyphen(at) || (self.is(at, &["and", ",", "but"]) && matches!(self.tag(at + 1), Adj | Adv))
            }
            _ => false,
        };
        let at = (from..from + 6).find(|&at| !is_between(at))?;
        // In "the room was clean, great location", the first adjective has its noun already.
        let is_apart = (from..at).any(|at| self.tag(at) != Adj) && self.follows_copula_directly(from - 1);
        (self.tag(at) == Noun && !is_apart).then(|| self.noun_from(at))
    }

    fn follows_copula_directly(&self, at: usize) -> bool {
        let before = (0..at).rev().find(|&at| !matches!(self.tag(at), Adv | Part));
        before.is_some_and(|at| matches!(self.tag(at), Aux | Noun))
    }

    /// The first noun of a phrase that starts here, past its articles and adjectives.
    fn noun_phrase(&self, from: usize) -> Option<Tokens> {
        let is_before = |at: usize| matches!(self.tag(at), Det | Adj | Num) || self.is(at, &POSSESSIVES);
        let at = (from..from + 6).find(|&at| !is_before(at)).filter(|&at| self.tag(at) == Noun)?;
        let noun = self.noun_from(at);
        if self.is(noun.end, &["'s"]) && self.tag(noun.end) == Part {
            self.noun_phrase(noun.end + 1)
        } else {
            Some(noun)
        }
    }

    fn object(&self, from: usize) -> Option<Vec<Tokens>> {
        let noun = self.noun_phrase(from + usize::from(self.is(from, &LEADS_TO_TOPIC)))?;
        Some(self.with_partners(noun))
    }

    /// Adds the nouns that "and" joins to it, unless they start a clause or have an adjective of their own.
    fn with_partners(&self, noun: Tokens) -> Vec<Tokens> {
        let mut nouns = vec![noun];
        while let Some(end) = nouns.last().map(|last| last.end).filter(|&end| self.is(end, &["and", "or", ",", "&"])) {
            let from = end + 1 + usize::from(self.is(end + 1, &["and"]));
            let is_bare = |next: &Tokens| (from..next.start).all(|at| self.tag(at) != Adj);
            let is_last = |next: &Tokens| matches!(self.tag(next.end), Punct | Cconj | Adp);
            let Some(next) = self.noun_phrase(from).filter(|next| is_bare(next) && is_last(next)) else { break };
            nouns.push(next);
        }
        nouns
    }

    /// Looks back from a place for the noun or pronoun before its verb.
    fn subject(&self, from: usize) -> Subject {
        let mut at = from;
        while at > from.saturating_sub(REACH) {
            at -= 1;
            match self.tag(at) {
                Pron if self.is(at, &SPEAKERS) => break,
                Pron if self.is(at, &["it", "they", "this", "these"]) && !self.is_object(at) => return Subject::It,
                Pron if self.is(at, &["there"]) => break,
                Noun => {
                    let noun = self.head(self.noun_ending(at));
                    let start = self.phrase_start(noun.start);
                    let is_near = (at + 1..from).all(|at| !matches!(self.tag(at), Cconj | Punct));
                    // "I found the room dirty" is about the room, but "it has a lid and is light" is not about the lid.
                    if is_near || !self.is_object(start) || self.is(at + 2, &["which"]) {
                        return Subject::Things(self.with_earlier_partners(noun));
                    }
                    at = start;
                }
                Punct if self.is(at, &[";", "(", "--", "—"]) => break,
                _ => {}
            }
        }
        Subject::Other
    }

    /// Whether the phrase that starts here follows a verb or a preposition.
    fn is_object(&self, start: usize) -> bool {
        start > 0 && matches!(self.tag(start - 1), Verb | Aux | Adp) && !self.is(start - 1, &REPORTS)
    }

    /// Where the articles and adjectives before a noun start.
    fn phrase_start(&self, noun: usize) -> usize {
        let is_before = |at: usize| matches!(self.tag(at), Det | Adj | Num) || self.is(at, &POSSESSIVES);
        (0..noun).rev().take(6).take_while(|&at| is_before(at)).last().unwrap_or(noun)
    }

    /// "The screen on this phone" is a screen, and "the cable that I bought" is a cable.
    fn head(&self, mut noun: Tokens) -> Tokens {
        for _ in 0..3 {
            let start = self.phrase_start(noun.start);
            if start < 2 || self.tag(start - 1) != Adp || self.tag(start - 2) != Noun {
                break;
            }
            noun = self.noun_ending(start - 2);
        }
        noun
    }

    fn with_earlier_partners(&self, noun: Tokens) -> Vec<Tokens> {
        let mut nouns = vec![noun];
        while nouns.len() < MOST_TOPICS {
            let start = self.phrase_start(nouns[0].start);
            let joins = self.is(start.wrapping_sub(1), if nouns.len() > 1 { &["and", ","] } else { &["and", "&"] });
            if start < 2 || !joins || self.tag(start - 2) != Noun {
                break;
            }
            let earlier = self.noun_ending(start - 2);
            if self.is_object(self.phrase_start(earlier.start)) {
                break;
            }
            nouns.insert(0, earlier);
        }
        nouns
    }

    /// What "it" stands for, or the noun before a relative clause: "I bought a kettle and it leaks".
    fn antecedent(&self, from: usize) -> Option<Vec<Tokens>> {
        let near = || (from.saturating_sub(REACH)..from).rev();
        let has_pronoun = (from.saturating_sub(4)..from + 4).any(|at| self.is(at, &["it", "they", "them"]));
        let speaker = near().find(|&at| self.is(at, &SPEAKERS));
        let is_relative =
            speaker.is_some_and(|at| at > 0 && (self.tag(at - 1) == Noun || self.is(at - 1, &["that", "which"])));
        let last = near().find(|&at| self.tag(at) == Noun).filter(|_| has_pronoun || is_relative)?;
        Some(vec![self.head(self.noun_ending(last))])
    }

    /// For a language with no tagger. A noun just after the phrase is its object, unless verbs come last.
    fn nearest(&self, phrase: &Tokens, is_topic_first: bool) -> Option<Tokens> {
        let in_clause = |at: &usize| !matches!(self.tag(*at), Punct | Cconj | Sconj);
        let is_noun = |at: &usize| self.tag(*at) == Noun;
        let before = Vec::from_iter((0..phrase.start).rev().take(REACH).take_while(in_clause).filter(is_noun));
        let after = (phrase.end..phrase.end + 3).take_while(in_clause).find(is_noun);
        let earlier = || (phrase.start.saturating_sub(REACH)..phrase.start).find(is_noun);
        let at = match (before.last().copied(), after) {
            (Some(first), Some(next)) if next == phrase.end && !is_topic_first && first + 1 != phrase.start => next,
            (first, next) => first.or(next).or_else(earlier)?,
        };
        Some(if is_topic_first {
            at..self.noun_from(at).end.min(if at < phrase.start { phrase.start } else { usize::MAX })
        } else {
            at..at + 1
        })
    }
}
