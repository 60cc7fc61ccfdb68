//! What the model is told of each token. Train the model again after any change here.
//!
//! The most telling features are given three times: alone, with the language and with the country. So what holds
//! everywhere is learnt from all rows, and a country that has few borrows from those that share its language.

use weir_tagger::{Feature, Sequence};

use super::lexicon::{self, Roles};
use super::reading::{Reading, Within, Word};
use super::tokens::{Form, Joint, Token};

/// A feature's name, hashed when the crate is compiled, with numbers and other features.
macro_rules! feature {
    ($name:literal $(, $part:expr)*) => { const { Feature::named($name) }$(.number(Part::bits($part)))* };
}

trait Part: Copy {
    fn bits(self) -> u64;
}

macro_rules! parts {
    ($($kind:ty),*) => { $(impl Part for $kind { fn bits(self) -> u64 { self as u64 } })* };
}
parts!(bool, u8, u32, u64, usize, Joint, Form, Sort);

impl Part for Feature {
    fn bits(self) -> u64 {
        Feature::bits(self)
    }
}

/// Whether it starts the name, whether it ends it, and the name's kind.
impl Part for Within {
    fn bits(self) -> u64 {
        let (is_first, is_last) = (self.offset == 0, self.offset + 1 == self.length);
        if self.is_some() {
            1 | u64::from(is_first) << 1 | u64::from(is_last) << 2 | u64::from(self.kind) << 3
        } else {
            0
        }
    }
}

/// The one thing that a token most looks like.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Sort {
    #[default]
    Edge,
    Word,
    Letter,
    Number,
    Code,
    Postcode,
    Street,
    Unit,
    Box,
    Area,
    Town,
    Region,
    Country,
}

/// A token in brief, as its neighbours see it.
#[derive(Clone, Copy, Default)]
struct Brief {
    word: Feature,
    /// Its roles, or its shape if it has none.
    kind: Feature,
    sort: Sort,
    /// The sorts of the tokens before it and after it, a bit for each: in its part between commas, and in the text.
    part_before: u32,
    part_after: u32,
    before: u32,
    after: u32,
    /// The nearest word with a role at or after it, and the nearest before it, within its part.
    next_marker: Feature,
    last_marker: Feature,
    /// The size of the largest other town that its part names before it, and after it, from 1.
    town_before: u8,
    town_after: u8,
    /// The same, in the parts before its own and in those after.
    town_above: u8,
    town_below: u8,
    commas_before: usize,
    commas_after: usize,
    /// The sorts of its part's tokens up to it, and from it on, with repeats left out.
    head: Feature,
    tail: Feature,
}

pub(super) fn describe(reading: &Reading<'_>) -> Sequence {
    let (tokens, briefs) = (&reading.tokens, briefs(reading));
    let count = briefs.len();
    let code = reading.country.map_or("", |country| country.code);
    let (country, language) = (feature!("country").text(code), feature!("language", reading.language));
    let layout = feature!("layout", reading.country.map_or(0, |country| order(country.latin_layout)));
    let mut sequence = Sequence::with_capacity(count, count * 72);
    let (edge, no_word) = (Brief::default(), Word::default());
    for (at, ((token, word), this)) in tokens.all.iter().zip(&reading.words).zip(&briefs).enumerate() {
        let near = |by: isize| briefs.get(at.wrapping_add_signed(by)).unwrap_or(&edge);
        let neighbour = |by: isize| reading.words.get(at.wrapping_add_signed(by)).unwrap_or(&no_word);
        let (last, next) = (near(-1), near(1));
        let (joint, next_joint) = (token.joint, tokens.joint_after(at));
        let joints = feature!("joints", joint, next_joint);
        let (from_start, from_end) = (at.min(4), (count - 1 - at).min(5));
        let commas = feature!("commas", this.commas_before.min(3), this.commas_after.min(3));
        sequence.token(joint as u8);

        // The token itself.
        sequence.add(feature!("word", this.word));
        sequence.add(feature!("word in", this.word, language));
        sequence.add(feature!("shape", token.shape, token.is_signed, token.is_dotted));
        let folded = tokens.word(token);
        if token.form == Form::Letters {
            for length in (2..=4).filter(|&length| length < folded.len()) {
                sequence.add(feature!("end").bytes(&folded[folded.len() - length..]));
            }
            if folded.len() > 3 {
                sequence.add(feature!("start").bytes(&folded[..3]));
                sequence.add(feature!("end in", language).bytes(&folded[folded.len() - 2..]));
            }
        } else if token.form != Form::Ideograph {
            sequence.add(feature!("number after", near(-2).kind, last.kind, joint));
            sequence.add(feature!("number after words", near(-2).word, last.word));
            let is_highway = |by| neighbour(by).roles & lexicon::HIGHWAY != 0;
            sequence.add(feature!("highway", is_highway(-2), is_highway(-1), last.sort, near(-2).sort, joint));
            sequence.add(feature!("digits", token.shape, folded.first() == Some(&b'0'), word.postcode));
            sequence.add(feature!("postcode", word.postcode, this.after & bit(Sort::Postcode), from_start.min(1)));
        }
        bits(word.roles).for_each(|role| sequence.add(feature!("role", role)));
        bits(word.foreign_roles).for_each(|role| sequence.add(feature!("foreign role", role, reading.is_guessed)));

        // The places that it is part of the name of.
        let names = [word.town, word.district, word.region, word.country, word.postcode, word.abroad];
        for (which, within) in names.into_iter().enumerate().filter(|(_, within)| within.is_some()) {
            let (start, end) = (at - usize::from(within.offset), at + usize::from(within.length - within.offset));
            let after = briefs.get(end).unwrap_or(&edge).sort;
            let before = briefs.get(start.wrapping_sub(1)).unwrap_or(&edge).sort;
            let name = feature!("name", which, within);
            let is_open = tokens.all[start].joint == Joint::Comma || matches!(before, Sort::Number | Sort::Postcode);
            let is_closed = tokens.joint_after(end - 1) == Joint::Comma
                || matches!(after, Sort::Number | Sort::Postcode | Sort::Region | Sort::Country);
            sequence.add(feature!("name alone", name, is_open, is_closed, this.before & bit(Sort::Number)));
            sequence.add(feature!("name in", name, language));
            sequence.add(feature!("name before", name, after, tokens.joint_after(end - 1)));
            sequence.add(feature!("name after", name, before, tokens.all[start].joint));
        }
        if token.form == Form::Letters {
            sequence.add(feature!("towns", this.town_before, word.town, this.town_after, language));
            sequence.add(feature!("other towns", this.town_above, word.town, this.town_below, word.region.is_some()));
        }
        sequence.add(feature!("names", word.town, word.region, word.country, word.district.is_some()));
        sequence.add(feature!("name edges", neighbour(-1).ends, word.starts, joint));
        sequence.add(feature!("next name edges", word.ends, neighbour(1).starts, next_joint));

        // Its neighbours.
        sequence.add(feature!("last word", last.word, joint));
        sequence.add(feature!("next word", next.word, next_joint));
        sequence.add(feature!("last kind", last.kind, this.kind, joint));
        sequence.add(feature!("next kind", this.kind, next.kind, next_joint));
        sequence.add(feature!("kind before last", near(-2).kind, last.sort));
        sequence.add(feature!("kind after next", near(2).kind, next.sort));
        sequence.add(feature!("word between", this.word, last.sort, next.sort));
        bits(neighbour(-1).roles).for_each(|role| sequence.add(feature!("last role", role, joint, token.form)));
        bits(neighbour(1).roles).for_each(|role| sequence.add(feature!("next role", role, next_joint, token.form)));
        sequence.add(feature!("next marker", this.next_marker, token.form));
        sequence.add(feature!("last marker", this.last_marker, token.form));
        if token.form == Form::Ideograph {
            sequence.add(feature!("last pair", last.word, this.word));
            sequence.add(feature!("next pair", this.word, next.word));
            sequence.add(feature!("markers", this.last_marker, this.next_marker));
        }

        // The whole address.
        let structure = bit(Sort::Number) | bit(Sort::Street) | bit(Sort::Unit) | bit(Sort::Box) | bit(Sort::Postcode);
        sequence.add(feature!("before", this.before & (structure | bit(Sort::Region)), this.sort));
        sequence.add(feature!("after", this.after & (structure | bit(Sort::Town)), this.sort));
        sequence.add(feature!("in part", this.part_before & structure, this.part_after & structure, token.form));
        sequence.add(feature!("part", this.head, this.tail));
        sequence.add(feature!("head", this.head, this.commas_before.min(2)));
        sequence.add(feature!("tail", this.tail, this.commas_after.min(2)));
        sequence.add(feature!("place", from_start, from_end, token.form));
        let window = feature!("window", last.sort, this.sort, next.sort, joints);
        let (first, final_) =
            (feature!("first", this.kind, from_start.min(2)), feature!("final", this.kind, from_end.min(2)));
        let part = feature!("which part", commas, token.form, joints);
        for general in [window, first, final_, part] {
            sequence.add(general);
            sequence.add(general.and(language));
        }
        sequence.add(window.and(layout));
        sequence.add(feature!("kind in", this.kind, joints, country));
        sequence.add(feature!("sorts in", last.sort, this.sort, joint, country));
        sequence.add(feature!("part in", commas, token.form, next.sort, country));
    }
    sequence
}

fn briefs(reading: &Reading<'_>) -> Vec<Brief> {
    let tokens = &reading.tokens;
    let mut briefs: Vec<Brief> =
        tokens.all.iter().zip(&reading.words).map(|(token, word)| brief(token, word)).collect();
    let marker = |at: usize| {
        let roles = reading.words[at].roles & !(lexicon::PROSE | lexicon::PARTICLE);
        (roles != 0).then(|| feature!("marker", roles))
    };
    for at in 0..briefs.len() {
        let last = at.checked_sub(1).map_or(Brief::default(), |last| briefs[last]);
        let (this, is_apart) = (&mut briefs[at], tokens.all[at].joint == Joint::Comma);
        this.before = last.before | bit(last.sort);
        this.commas_before = last.commas_before + usize::from(is_apart && at > 0);
        this.head = feature!("", this.sort);
        let whole_part = |town: Within| tokens.all[at - usize::from(town.length)].joint == Joint::Comma;
        let above = (is_apart && at > 0).then(|| reading.words[at - 1].town).filter(|town| size_if_last(*town) > 0);
        this.town_above = last.town_above.max(above.filter(|&town| whole_part(town)).map_or(0, size_if_last));
        if !is_apart {
            this.part_before = last.part_before | bit(last.sort);
            this.town_before = last.town_before.max(size_if_last(reading.words[at - 1].town));
            this.last_marker = marker(at - 1).unwrap_or(last.last_marker);
            this.head = if this.sort == last.sort { last.head } else { last.head.and(this.head) };
        }
    }
    for at in (0..briefs.len()).rev() {
        let next = briefs.get(at + 1).copied().unwrap_or_default();
        let (this, is_apart) = (&mut briefs[at], tokens.joint_after(at) == Joint::Comma);
        this.after = next.after | bit(next.sort);
        this.commas_after = next.commas_after + usize::from(is_apart && next.sort != Sort::Edge);
        this.tail = feature!("", this.sort);
        let below = reading.words.get(at + 1).filter(|_| is_apart).map_or(0, |next| size_if_first(next.town));
        this.town_below = next.town_below.max(below);
        if !is_apart {
            this.part_after = next.part_after | bit(next.sort);
            this.town_after = next.town_after.max(size_if_first(reading.words[at + 1].town));
            this.next_marker = marker(at + 1).unwrap_or(next.next_marker);
            this.tail = if this.sort == next.sort { next.tail } else { next.tail.and(this.tail) };
        }
    }
    briefs
}

fn brief(token: &Token, word: &Word) -> Brief {
    let has = |roles: Roles| word.roles & roles != 0;
    let sort = match token.form {
        _ if word.postcode.is_some() && token.form != Form::Letters && !token.is_signed => Sort::Postcode,
        Form::Digits => Sort::Number,
        Form::Mixed if word.roles == 0 => Sort::Code,
        _ if word.town.length > 1 && word.town.length >= word.region.length => Sort::Town,
        _ if word.country.is_some() && word.country.kind == 1 && !word.region.is_some() => Sort::Country,
        _ if word.region.length > 1 => Sort::Region,
        Form::Letters if token.length == 1 => Sort::Letter,
        _ if has(lexicon::STREET) => Sort::Street,
        _ if has(lexicon::UNIT) => Sort::Unit,
        _ if has(lexicon::BOX) => Sort::Box,
        _ if word.region.is_some() && !word.town.is_some() => Sort::Region,
        _ if has(lexicon::AREA) => Sort::Area,
        _ if word.town.is_some() => Sort::Town,
        _ if word.region.is_some() => Sort::Region,
        _ => Sort::Word,
    };
    let kind = match token.form {
        _ if word.roles != 0 => feature!("roles", word.roles),
        Form::Letters => feature!("letters", token.length.min(4), word.foreign_roles & lexicon::STREET != 0),
        _ => feature!("shape", token.shape, token.is_signed),
    };
    // A number's own digits say little, and would be learnt by heart.
    let is_rare = token.form == Form::Digits && token.length > 1 || token.form == Form::Mixed && token.length > 3;
    Brief { word: if is_rare { kind } else { word.hash }, kind, sort, ..Brief::default() }
}

fn size_if_first(town: Within) -> u8 {
    if town.is_some() && town.offset == 0 { town.kind + 1 } else { 0 }
}

fn size_if_last(town: Within) -> u8 {
    if town.offset + 1 == town.length { town.kind + 1 } else { 0 }
}

fn bit(sort: Sort) -> u32 {
    1 << sort as u32
}

fn bits(mut roles: Roles) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let role = (roles != 0).then(|| roles.trailing_zeros());
        roles &= roles.wrapping_sub(1);
        role
    })
}

/// The order of street, city, region and postcode in a country's layout.
fn order(layout: &str) -> u64 {
    let fields = layout.as_bytes().windows(2).filter(|pair| matches!(pair, [b'%', b'A' | b'C' | b'S' | b'Z']));
    fields.fold(0, |order, pair| order << 8 | u64::from(pair[1]))
}
