//! The legal forms of companies, and where in a name one stands.
//!
//! A form may be several words, so each is listed as its letters alone: `S.A. de C.V.` is `sadecv`.

use std::ops::Range;

use super::vocabulary::{List, PARTICLES};
use super::word::Word;

const MOST_WORDS: usize = 8;

/// Forms that can be nothing else, wherever they stand.
static CERTAIN: List = List::new(
    "inc incorporated llc llp lllp pllc plc ltd ltda limitada ltee corp pty pte pvtltd privatelimited ulc cic \
    limitedliabilitycompany limitedliabilitypartnership limitedpartnership publiclimitedcompany jointstockcompany \
    gmbh ggmbh mbh gesmbh gmbhcokg gmbhcokgaa gmbhcoohg gmbhundcokg agcokg secokg agcokgaa secokgaa kgaa ohg gbr partg \
    partgmbb ughaftungsbeschrankt aktiengesellschaft kommanditgesellschaft gesellschaftmitbeschrankterhaftung \
    sarl sasu eurl selarl sprl scrl bvba cvba vzw asbl societeanonyme srl srls scarl societaperazioni sagl slu slne \
    sadecv sabdecv sapidecv sderl sderldecv sociedadanonima sociedadlimitada eireli eirl unipessoallda \
    aktiebolag aktiebolaget abpubl abp oyj oyab ehf spzoo spolkazoo spolkaakcyjna spolsro kft zrt nyrt doo dooel eood \
    ltdsti limitedsirketi anonimsirketi sdnbhd bhd berhad tbk jsc ojsc cjsc pjsc ooo oao zao fze fzco fzllc dmcc wll \
    kabushikikaisha tnhh congtytnhh congtycophan ctcp",
);

/// Forms at the end of a name, and only words elsewhere.
static FINAL: List = List::new("limited corporation company unlimited lda sro vof aps snc uab lp nv bv kg kk");

/// Forms at the end of a name that may also be a name, or initials.
static DOUBTFUL: List = List::new(
    "co ag sa se sas spa sl sau sac sca scs sci sc pc pa as asa ab oy ky hf ou ug ev eg ek cv bt rt dd ad ood ae oe epe \
    ike spj spk sia ao pao dac cc nl gk",
);

/// Those among the doubtful that are usually written with dots.
static DOTTED: List = List::new("sa spa sl sau sas as ev sc pc pa dd spj spk");

/// Forms that may come first, if they are in capitals or dotted.
static LEADING: List = List::new("pt cv uab sia as ou ab oy sa sas sci sc ao pao ip tov too chp pp snc nv bv");

/// Forms that are not written apart from the name. Of two that end alike, the longer is first.
const JOINED: [&str; 24] = [
    "股份有限公司",
    "有限责任公司",
    "有限責任公司",
    "有限公司",
    "株式会社",
    "有限会社",
    "合同会社",
    "合資会社",
    "合名会社",
    "一般社団法人",
    "(株)",
    "（株）",
    "(有)",
    "（有）",
    "㈱",
    "㈲",
    "公司",
    "주식회사",
    "유한회사",
    "(주)",
    "㈜",
    "ش.م.م",
    "ذ.م.م",
    "בע\"מ",
];

/// Whether a folded word is a legal form, or a part of one, in the name of a company.
pub fn is_legal_form(word: &str) -> bool {
    CERTAIN.has(word) || FINAL.has(word) || DOUBTFUL.has(word) || ["pvt", "sdn"].contains(&word)
}

/// The bytes of the text that its legal form takes. `is_company` says that the name is known to be a company's.
pub fn find(text: &str, words: &[Word], is_company: bool) -> Option<Range<usize>> {
    if !text.is_ascii()
        && let Some(form) = JOINED.iter().find(|form| text.starts_with(**form) || text.ends_with(**form))
    {
        return Some(if text.ends_with(form) { text.len() - form.len()..text.len() } else { 0..form.len() });
    }
    // A remark in brackets may end with the form of another company.
    let own = &words[..words.iter().rposition(|word| !word.is_aside)? + 1];
    let found = last(words, is_company).filter(|form| form.start <= own.len()).or_else(|| last(own, is_company));
    let found = found.or_else(|| first(words, is_company)).or_else(|| within(own));
    let found = found.or_else(|| of_a_bank(own, is_company))?;
    Some(words[found.start].start..words[found.end - 1].range().end)
}

/// The longest run of words before `end` that spells a form of these lists, leaving at least a word before it.
fn ending_at(words: &[Word], end: usize, lists: &[&List]) -> Option<usize> {
    let starts = (end.saturating_sub(MOST_WORDS).max(1)..end).filter(|start| !words[*start].is_conjunction());
    starts.into_iter().find(|start| lists.iter().any(|list| list.has(&spelling(&words[*start..end]))))
}

fn spelling(words: &[Word]) -> String {
    words.iter().map(|word| word.key.as_str()).collect()
}

fn last(words: &[Word], is_company: bool) -> Option<Range<usize>> {
    let end = words.len();
    let start = ending_at(words, end, &[&CERTAIN, &FINAL, &DOUBTFUL])?;
    let form = spelling(&words[start..]);
    // In "Tiffany & Co." it is a part of the name.
    let is_name =
        words[start - 1].is_conjunction() || (form == "spa" && !is_marked(&words[start]) && words[start].text != "SpA");
    let is_form = CERTAIN.has(&form) || (!is_name && (is_company || is_meant(words, start, &form)));
    is_form.then(|| widened(words, start)..end)
}

fn first(words: &[Word], is_company: bool) -> Option<Range<usize>> {
    let end = (1..words.len().min(MOST_WORDS)).rev().find(|end| CERTAIN.has(&spelling(&words[..*end])));
    let [form, next, ..] = words else { return None };
    // "A.S. Byatt" and "PT Barnum" are people.
    let is_initials = words.len() == 2 && !next.is_aside && (next.facts.family > 0 || form.is_dotted());
    let is_plain = form.is_capitals() && !form.is_dotted() && (form.stands_out || form.facts.given == 0);
    let is_meant =
        (is_plain && !is_initials) || form.text == "Oy" || (is_marked(form) && (is_company || next.is_aside));
    end.or((LEADING.has(&form.key) && is_meant && !next.follows_comma).then_some(1)).map(|end| 0..end)
}

/// The forms of American banks. `N.A.` may be initials too, and `Na` a name.
fn of_a_bank(words: &[Word], is_company: bool) -> Option<Range<usize>> {
    static FORMS: List = List::new("na nationalassociation fsb");
    let start = ending_at(words, words.len(), &[&FORMS])?;
    let is_bank = |word: &Word| word.key == "bank" || (word.key.ends_with("bank") && word.facts.family == 0);
    let is_set_apart = is_company && words[start].follows_comma && start > 1;
    (is_set_apart || words[..start].iter().any(is_bank)).then_some(start..words.len())
}

fn within(words: &[Word]) -> Option<Range<usize>> {
    let (start, end) = (2..words.len()).find_map(|end| Some((ending_at(words, end, &[&CERTAIN])?, end)))?;
    let longest =
        (end..words.len()).rev().find(|end| *end <= start + MOST_WORDS && CERTAIN.has(&spelling(&words[start..*end])));
    Some(widened(words, start)..longest.unwrap_or(end))
}

/// Takes in the `Co.` of `Co., Ltd.` and the `Pty` of `Pty Ltd`.
fn widened(words: &[Word], start: usize) -> usize {
    let is_part = |word: &Word| ["co", "company", "corp", "corporation", "pty", "pte", "pvt"].contains(&&*word.key);
    if start > 1 && is_part(&words[start - 1]) && !words[start - 2].is_conjunction() { start - 1 } else { start }
}

fn is_marked(word: &Word) -> bool {
    word.stands_out || word.is_dotted()
}

/// Whether a short form at the end is one, and not the `Sa` of "Maria de Sa" or the initials of "Ivanov A.S.".
fn is_meant(words: &[Word], start: usize, form: &str) -> bool {
    let (first, written) = (&words[0], &words[start]);
    let is_lone_family = start == 1 && first.facts.family > 0;
    let is_slavic = ["ov", "ova", "ev", "eva", "enko"].iter().any(|ending| first.key.ends_with(ending));
    match form {
        _ if form.len() > 2 && !DOUBTFUL.has(form) => true,
        _ if written.text.contains('/') || written.text == "SpA" => true,
        "co" => written.text.ends_with('.') || first.leaning() <= 0 || start > 2,
        _ if written.is_dotted() && words.iter().any(Word::is_conjunction) => true,
        _ if words[1..start].iter().any(|word| word.follows_comma) && first.facts.family > 0 => false,
        "pa" | "sc" if start > 1 && first.leaning() > 2 => false,
        _ if written.is_dotted() || start + 1 < words.len() => {
            let is_usual = DOTTED.has(form) || ["nv", "bv", "kk", "lp"].contains(&form);
            !(start == 1 && is_slavic) && (!is_lone_family || (is_usual && !written.follows_comma))
        }
        _ if written.stands_out || ["eG", "eV", "Oy"].contains(&written.text) => true,
        _ => {
            !written.follows_comma && !PARTICLES.has(&words[start - 1].key) && (first.leaning() <= 0 || FINAL.has(form))
        }
    }
}
