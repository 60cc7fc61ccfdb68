//! Names in the languages that have no model: those that a list has, or that a title or a legal form shows.
//!
//! It would rather miss a name than invent one. In a text that may be English it reads only the other scripts.

use weir_contact::{is_given_name, is_legal_form, is_title};
use weir_language::lower;
use weir_spelling::fold;

use super::Name;
use super::tables::{self, *};
use crate::Kind;
use crate::patterns::{Meaning, Reader};
use crate::pieces::{Class, Gap, Script, Text};
use crate::spoken::Spoken;

const MOST_WORDS: usize = 4;
/// Of a name in a script without spaces.
const MOST_GLYPHS: usize = 14;

struct Lookout<'a> {
    text: &'a Text<'a>,
    reader: Reader<'a>,
    spoken: Spoken,
}

pub fn find(text: &Text, spoken: Spoken) -> Vec<Name> {
    let (lookout, mut names, mut at) = (Lookout { text, reader: Reader::new(text, spoken), spoken }, Vec::new(), 0);
    while at < text.len() {
        let is_word = matches!(text.class(at), Class::Letters | Class::Glyph(_)) && text.length(at) <= 40;
        let is_read = is_word && !(text.is_latin(at) && spoken.may_be_english());
        let name = is_read.then(|| lookout.name(at)).flatten();
        at = name.as_ref().map_or(at + 1, |name| name.pieces.end);
        names.extend(name);
    }
    names
}

impl Lookout<'_> {
    /// The longest reading, and the first of those.
    fn name(&self, at: usize) -> Option<Name> {
        let text = self.text;
        if text.is_cased(at) && !text.is_capitalized(at) {
            return None;
        }
        let (organization, person) = match text.class(at) {
            Class::Glyph(_) => (self.unspaced_organization(at), self.unspaced_person(at)),
            _ => (self.organization(at), self.person(at)),
        };
        let readings = [
            organization.map(|end| (Kind::Organization, end)),
            person.map(|end| (Kind::Person, end)),
            self.in_a_list(at),
        ];
        let (kind, end) =
            readings.into_iter().flatten().reduce(|best, next| if next.1 > best.1 { next } else { best })?;
        Some(Name { kind, pieces: at..end })
    }

    fn in_a_list(&self, at: usize) -> Option<(Kind, usize)> {
        let text = self.text;
        let kind = |(end, lists): (usize, Lists)| {
            let is_long = end > at + 1 && (!text.is_cased(at) || text.is_capitalized(end - 1));
            // A capital says nothing at the start of a sentence, and little in German.
            let is_marked = !text.is_cased(at) || (!self.starts_sentence(at) && !self.spoken.is("de"));
            let is_short = text.slice(at..end).chars().nth(if text.is_latin(at) { 3 } else { 1 }).is_none();
            let kind = match lists {
                _ if end == at + 1 && self.is_stop_word(at) => return None,
                _ if lists & (COUNTRY | REGION | CITY | ABROAD) != 0 && (!is_short || lists & COUNTRY != 0) => {
                    Kind::Place
                }
                _ if lists & (INSTITUTION | COMPANY) != 0 && (is_long || is_marked || !self.is_common(at)) => {
                    Kind::Organization
                }
                _ if lists & PERSON != 0 && is_long => Kind::Person,
                _ if lists & TOWN != 0
                    && (is_long || is_marked)
                    && !is_short
                    && !is_given_name(&fold(text.piece(at))) =>
                {
                    Kind::Place
                }
                _ if lists & BRAND != 0 && is_long && !self.is_stop_word(at) => Kind::Organization,
                _ => return None,
            };
            Some((kind, end))
        };
        tables::listed(text, at).filter_map(kind).last()
    }

    /// `Müller Bau GmbH`, `Banco de Chile`, `ООО «Ромашка»`.
    fn organization(&self, start: usize) -> Option<usize> {
        let text = self.text;
        if let Some(at) = self.reader.role(start, "company-before") {
            let at = text.skip(text.skip(at, "."), "«\"");
            let ends = self.words(at, if text.is_cased(at) { MOST_WORDS } else { 1 });
            let end =
                ends.take_while(|end| (at + 1..*end).all(|it| text.is_capitalized(it) || !text.is_cased(it))).last()?;
            return Some(if text.is_sign(at - 1, "«\"") { text.skip(end, "»\"") } else { end });
        }
        let ends = Vec::from_iter(self.words(start, if text.is_cased(start) { MOST_WORDS } else { 2 }));
        let form = ends.iter().rev().find_map(|end| self.legal_form(text.skip(*end, ",")));
        let is_telling = |end: &usize| tables::listed(text, end - 1).any(|(_, lists)| lists & OF_ORGANIZATIONS != 0);
        form.or(ends.last().copied().filter(|_| ends.len() > 1 && text.is_cased(start) && ends.iter().any(is_telling)))
    }

    /// The end of `GmbH` or `S.p.A.`
    fn legal_form(&self, start: usize) -> Option<usize> {
        let (text, mut end) = (self.text, start + 1);
        while end < start + 8 && text.is_link(end, ".") && text.length(end + 1) == 1 && text.is_cased(end + 1) {
            end += 2;
        }
        let is_word = text.class(start) == Class::Letters && text.gap(start) == Gap::Space && text.length(start) < 20;
        let is_form = is_word
            && (text.is_capitalized(start) || end > start + 1)
            && is_legal_form(&fold(text.slice(start..end)).replace(' ', ""));
        is_form
            .then(|| self.reader.with_dot(start, end))
            .or_else(|| self.reader.role(start, "company").filter(|_| is_word))
    }

    /// After a title, or from a given name on.
    fn person(&self, start: usize) -> Option<usize> {
        let text = self.text;
        if self.is_title(start) {
            return None;
        }
        let title = start.wrapping_sub(if text.is_sign(start.wrapping_sub(1), ".") { 2 } else { 1 });
        let is_titled = text.gap(start) == Gap::Space
            && (self.reader.role_before(start, "title").is_some() || self.is_title(title))
            && (title + 1 == start || text.length(title) <= 4);
        let is_in = |at: usize, wanted: Lists| tables::listed(text, at).any(|(_, lists)| lists & wanted != 0);
        let mut ends = self.words(start, MOST_WORDS);
        if text.is_cased(start) {
            let is_country = |at: usize| is_in(at, COUNTRY | ABROAD);
            let is_named = !is_country(start) && is_given_name(&fold(text.piece(start)));
            let ends = ends.take_while(|end| *end == start + 1 || !is_country(end - 1));
            return ends.enumerate().filter(|(count, _)| is_titled || (is_named && *count > 0)).last().map(|it| it.1);
        }
        let first = ends.next().filter(|_| is_titled || is_in(start, GIVEN))?;
        let rest = ends.take_while(|end| is_in(end - 1, GIVEN | FAMILY)).last();
        rest.or(is_titled.then_some(first))
    }

    /// A place or a foreign word may start it, and a word such as 有限公司 ends it.
    fn unspaced_organization(&self, start: usize) -> Option<usize> {
        let text = self.text;
        let is_part = |at: &usize| {
            matches!(text.class(*at), Class::Glyph(Script::Han | Script::Katakana | Script::Hangul))
                && !text.is_glyph(*at, "的了在是和与與及对對向从從由于於为為把被到去这這那该該家我他她你们們")
        };
        let run = |from: usize| {
            (from..from + MOST_GLYPHS).take_while(move |at| is_part(at) && (*at == from || text.is_joined(*at)))
        };
        if let Some(at) = self.reader.role(start, "company-before") {
            return run(at).take_while(|it| *it == at || !text.is_particle(*it)).last().map(|last| last + 1);
        }
        let is_free = !text.is_joined(start) || !is_part(&(start - 1));
        let is_listed = || tables::listed(text, start).any(|(_, lists)| lists & !(GIVEN | FAMILY) != 0);
        let end = (is_free || is_listed())
            .then(|| run(start).skip(2).filter_map(|at| self.reader.role(at, "company")).max())??;
        // Where a place's name comes later, the words before it are the sentence's.
        let starts_later = !is_listed() && (start + 1..end).any(|at| place_at(text, at).is_some_and(|it| it + 2 < end));
        (!starts_later).then_some(end)
    }

    /// A family name, with a listed given name or a title after it.
    fn unspaced_person(&self, start: usize) -> Option<usize> {
        let text = self.text;
        let family = tables::started(text, start).filter(|(_, lists)| lists & FAMILY != 0).last()?.0;
        let given = tables::started(text, family).filter(|(end, lists)| lists & GIVEN != 0 && *end > start + 2).last();
        let is_name = |at: &usize| text.class(*at) == text.class(start) && text.is_joined(*at);
        let mut ends = std::iter::once(family).chain((family..family + 2).take_while(is_name).map(|at| at + 1));
        // A Korean name has three syllables. 고객님 is "dear customer".
        let is_korean = text.class(start) == Class::Glyph(Script::Hangul);
        let titled = ends.find(|end| {
            let title = self.reader.word(*end, |meaning| (meaning == Meaning::Role("title-after")).then_some(()));
            let fits = !is_korean || *end == start + 3 || (*end == family && !text.is_joined(*end));
            fits && text.is_on_the_line(*end) && title.is_some_and(|title| !title.is_short || *end == family)
        });
        let whole = given.map(|(end, _)| end).filter(|end| text.is_on_the_line(family) && text.is_whole(start..*end));
        titled.or(whole).filter(|_| text.is_edge(start))
    }

    /// The end of each word that may be a part of a name, from here on.
    fn words(&self, start: usize, most: usize) -> impl Iterator<Item = usize> {
        let (text, mut at) = (self.text, start);
        let next = move || {
            let mut word = at;
            while word > start
                && word < at + 2
                && (text.is_sign(word, "&") || self.reader.role(word, "particle").is_some())
            {
                word += 1;
            }
            let is_word = text.class(word) == Class::Letters && (text.is_capitalized(word) || !text.is_cased(word));
            if !is_word || (word > start && !text.is_on_the_line(word)) || self.is_stop_word(word) {
                return None;
            }
            at = word + 1;
            while at < word + 5 && text.is_link(at, "-") && text.is_capitalized(at + 1) {
                at += 2;
            }
            Some(at)
        };
        std::iter::from_fn(next).take(most)
    }

    fn is_title(&self, at: usize) -> bool {
        let text = self.text;
        self.reader.role(at, "title").is_some()
            || (text.is_latin(at) && text.length(at) < 20 && is_title(&fold(text.piece(at))))
    }

    fn is_stop_word(&self, at: usize) -> bool {
        let (text, language) = (self.text, self.spoken.language);
        let is_acronym = text.is_cased(at) && text.length(at) > 1 && !text.piece(at).contains(char::is_lowercase);
        text.length(at) > 40 || (!is_acronym && language.is_stop_word(&lower(text.piece(at), Some(language))))
    }

    /// As an English word.
    fn is_common(&self, at: usize) -> bool {
        (1..=4).contains(&tables::usage(self.text.key(at)).capitals)
    }

    fn starts_sentence(&self, at: usize) -> bool {
        !self.text.is_on_the_line(at) || self.text.is_sign(at - 1, ".!?¿¡:\"«")
    }
}
