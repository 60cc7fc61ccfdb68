//! Names that have the family name first: Chinese, Japanese, Korean and Vietnamese, in their scripts and in Latin.

use super::vocabulary::{List, PARTICLES};
use super::word::Word;

/// The family names of more than one character that a name of three may start with, and the Japanese ones of one or
/// three that a longer name may.
static UNUSUAL_LENGTH: List = List::new(
    "欧阳 歐陽 司马 司馬 上官 诸葛 諸葛 司徒 皇甫 东方 東方 令狐 夏侯 慕容 公孙 尉迟 남궁 황보 제갈 선우 독고 사공 \
    佐藤 鈴木 高橋 田中 伊藤 渡辺 渡邊 山本 中村 小林 加藤 吉田 山田 山口 松本 井上 木村 斎藤 斉藤 清水 山崎 池田 橋本 阿部 \
    石川 山下 中島 石井 小川 前田 岡田 藤田 後藤 近藤 村上 遠藤 青木 坂本 福田 太田 西村 藤井 金子 岡本 藤原 中野 三浦 原田 \
    中川 松田 竹内 小野 田村 中山 和田 石田 森田 上田 内田 柴田 酒井 宮崎 横山 高木 安藤 宮本 大野 小島 工藤 谷口 今井 高田 \
    丸山 増田 杉山 村田 大塚 小山 平野 藤本 河野 上野 野口 武田 松井 千葉 岩崎 菅原 木下 久保 佐野 野村 松尾 黒澤 黒沢 \
    佐々木 長谷川 五十嵐 久保田 大久保 小笠原 佐久間 宇都宮 小野寺 小田切 二階堂 長谷部 小早川 森 林 原 堀 辻 関",
);

const OF_ORGANISATIONS: [&str; 36] = [
    "公司",
    "集团",
    "集團",
    "银行",
    "銀行",
    "大学",
    "大學",
    "学院",
    "学校",
    "學校",
    "医院",
    "醫院",
    "病院",
    "中心",
    "协会",
    "協会",
    "工業",
    "工业",
    "商事",
    "商店",
    "電機",
    "電気",
    "自動車",
    "科技",
    "研究所",
    "製作所",
    "グループ",
    "会社",
    "전자",
    "은행",
    "그룹",
    "대학교",
    "병원",
    "산업",
    "자동차",
    "회사",
];

static VIETNAMESE: List =
    List::new("nguyen tran le pham huynh hoang phan vu vo dang bui do ho ngo duong ly truong dinh");
static KOREAN: List = List::new(
    "kim lee park choi jung jeong kang cho yoon jang lim han oh seo shin kwon hwang ahn song moon ban son bong",
);
static CHINESE: List = List::new(
    "wang li zhang liu chen yang huang zhao wu zhou xu sun ma zhu hu guo he gao lin luo zheng liang xie song tang han \
    feng deng cao peng zeng xiao tian dong yuan pan cai jiang yu du ye cheng su lu ding ren shen yao cui zhong tan fan \
    jin liao xi mao wen qian qi qin qiu yan yin fu gu cui shi xia xue ji ju pu",
);

pub fn is_ideographic(sign: char) -> bool {
    matches!(sign, '\u{3005}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{2ffff}')
}

/// For a name that is all in these scripts.
pub fn is_organisation(text: &str) -> bool {
    const LONGEST_PERSON: usize = 6;
    let is_foreign = text.chars().all(|sign| matches!(sign, '\u{30a0}'..='\u{30ff}'));
    OF_ORGANISATIONS.iter().any(|word| text.contains(word))
        || (!text.contains(['・', '·', ' ', '\u{3000}']) && (is_foreign || text.chars().count() > LONGEST_PERSON))
}

/// Where the family name ends, in a name that is written with no space.
pub fn family_end(name: &str) -> usize {
    let end = |count: usize| name.char_indices().nth(count).map_or(name.len(), |(at, _)| at);
    let listed = (1..=3).rev().map(end).find(|end| UNUSUAL_LENGTH.has(&name[..*end]));
    let is_korean = name.starts_with(|sign| matches!(sign, '\u{ac00}'..='\u{d7a3}'));
    let has_kana = name.contains(|sign| matches!(sign, '\u{3040}'..='\u{30ff}'));
    listed.unwrap_or_else(|| end(if !is_korean && (has_kana || name.chars().count() > 3) { 2 } else { 1 }))
}

/// Whether a name in Latin letters has kept that order. Two short words could be either way round, and are not taken.
pub fn has_family_first(names: &[&Word]) -> bool {
    let [first, .., last] = names else { return false };
    let is_short = |text: &str| (1..=5).contains(&text.chars().count());
    let is_double =
        names.len() == 2 && last.text.split_once('-').is_some_and(|(one, other)| is_short(one) && is_short(other));
    let is_triple = names.len() > 2 && names[1..].iter().all(|word| is_short(word.text) && !word.is_initials());
    match first.key.as_str() {
        "nguyen" | "tran" | "pham" | "huynh" => !["nguyen", "tran", "le", "pham"].contains(&&*last.key),
        key if VIETNAMESE.has(key) && is_triple => {
            ["van", "thi"].contains(&&*names[1].key) || !last.text.is_ascii() || !first.text.is_ascii()
        }
        _ if !is_family(first) || PARTICLES.has(&names[1].key) => false,
        _ if is_double => {
            last.text.rsplit('-').next().is_some_and(|half| half.starts_with(char::is_lowercase))
                || first.leaning() < 0
                || last.facts.family < 4
        }
        _ if is_triple => {
            !is_family(last) && names[1..].iter().all(|word| word.facts.family < 6 && word.facts.given < 6)
        }
        key => CHINESE.has(key) && names.len() == 2 && last.facts.family == 0 && is_two_syllables(&last.key),
    }
}

pub fn is_family(word: &Word) -> bool {
    [&VIETNAMESE, &KOREAN, &CHINESE].iter().any(|list| list.has(&word.key))
}

pub fn is_whole_name(family: &Word, given: &Word) -> bool {
    is_family(family) && (is_family(given) || (!given.facts.is_english && is_two_syllables(&given.key)))
}

pub fn is_vietnamese(family: &Word) -> bool {
    VIETNAMESE.has(&family.key)
}

/// Of Hanyu Pinyin.
fn is_two_syllables(word: &str) -> bool {
    static FINALS: List = List::new(
        "a ai an ang ao e ei en eng i ia ian iang iao ie in ing iong iu o ong ou u ua uai uan uang ue ui un uo",
    );
    let is_syllable = |part: &str| {
        let start = if ["zh", "ch", "sh"].iter().any(|it| part.starts_with(it)) { 2 } else { 1 };
        part.starts_with(|first| "bpmfdtnlgkhjqxrzcsyw".contains(first)) && FINALS.has(&part[start..])
    };
    (2..word.len()).any(|at| is_syllable(&word[..at]) && is_syllable(&word[at..]))
}
