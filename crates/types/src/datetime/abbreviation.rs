//! The time zone abbreviations that input accepts. An ambiguous one, such as IST, means what it does to PostgreSQL.

/// By minutes east of Greenwich.
const ABBREVIATIONS: &[(i32, &[&str])] = &[
    (-600, &["hst", "taht"]),
    (-540, &["akst"]),
    (-480, &["akdt", "pst"]),
    (-420, &["pdt", "mst"]),
    (-360, &["mdt", "cst"]),
    (-300, &["cdt", "est", "act", "cot", "pet"]),
    (-240, &["edt", "ast", "amt", "bot", "gyt", "vet"]),
    (-210, &["nst"]),
    (-180, &["adt", "art", "brt", "clst", "uyt", "wgt"]),
    (-150, &["ndt"]),
    (-120, &["brst", "wgst"]),
    (-60, &["azot"]),
    (0, &["z", "zulu", "ut", "utc", "uct", "gmt", "wet", "azost"]),
    (60, &["bst", "cet", "met", "mez", "wat", "wetdst"]),
    (120, &["cest", "cetdst", "eet", "ist", "mest", "mesz", "metdst", "sast"]),
    (180, &["eat", "eest", "eetdst", "fet", "idt", "msk"]),
    (210, &["irt"]),
    (240, &["azt", "get", "msd", "mut", "ret", "sct"]),
    (270, &["aft"]),
    (300, &["mvt", "pkt", "tjt", "tmt", "uzt", "yekt"]),
    (345, &["npt"]),
    (360, &["almt", "bdt", "btt", "kgt", "omst"]),
    (390, &["mmt"]),
    (420, &["ict", "krat", "novt"]),
    (480, &["awst", "bnt", "cct", "hkt", "irkt", "myt", "pht", "sgt", "ulat"]),
    (525, &["acwst"]),
    (540, &["jst", "kst", "yakt"]),
    (570, &["acst"]),
    (600, &["aest", "pgt", "vlat"]),
    (630, &["acdt", "acsst", "lhst"]),
    (660, &["aedt", "aesst", "magt", "vut"]),
    (720, &["fjt", "nzst", "nzt", "pett"]),
    (765, &["chast"]),
    (780, &["nzdt", "tot"]),
    (825, &["chadt"]),
];

/// The offset in seconds east of Greenwich. `word` is in lower case.
pub(super) fn offset(word: &str) -> Option<i32> {
    ABBREVIATIONS.iter().find(|(_, words)| words.contains(&word)).map(|(minutes, _)| minutes * 60)
}

/// Each with its offset in seconds, and whether it is one of summer time.
pub(super) fn all() -> impl Iterator<Item = (&'static str, i32, bool)> {
    const SUMMER: &str = "acsst aesst azost brst bst cest clst eest mest mesz msd wgst";
    let is_summer = |word: &str| {
        (word.ends_with("dt") && word != "bdt") || word.ends_with("dst") || SUMMER.split(' ').any(|it| it == word)
    };
    ABBREVIATIONS
        .iter()
        .flat_map(move |(minutes, words)| words.iter().map(move |it| (*it, minutes * 60, is_summer(it))))
}
