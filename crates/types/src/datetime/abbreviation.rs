//! The time zone abbreviations that input accepts. An ambiguous one, such as IST, means what it does to PostgreSQL.

/// By minutes east of Greenwich.
const ABBREVIATIONS: &[(i32, &[&str])] = &[
    (-600, &["hst", "taht"]),
    (-570, &["mart"]),
    (-540, &["akst", "gamt"]),
    (-480, &["akdt", "pst"]),
    (-420, &["mst", "pdt"]),
    (-360, &["cst", "galt", "mdt"]),
    (-300, &["act", "cdt", "cot", "est", "pet"]),
    (-240, &["amt", "ast", "bot", "edt"]),
    (-210, &["nft", "nst"]),
    (-180, &["adt", "bra", "brt", "clst", "gft", "pmst", "pyst", "uyt", "wgt"]),
    (-150, &["ndt"]),
    (-120, &["brst", "fnt", "pmdt", "uyst", "wgst"]),
    (-60, &["azot", "egt", "fnst"]),
    (0, &["azost", "egst", "gmt", "uct", "ut", "utc", "wet", "z", "zulu"]),
    (60, &["bst", "cet", "met", "mez", "wat", "wetdst"]),
    (120, &["bdst", "cest", "cetdst", "eet", "ist", "mest", "mesz", "metdst", "sast"]),
    (180, &["eat", "eest", "eetdst", "fet", "idt"]),
    (210, &["irt"]),
    (240, &["msd", "mut", "ret", "sct"]),
    (270, &["aft"]),
    (300, &["must", "mvt", "pkt", "tft", "tjt", "uzt"]),
    (345, &["npt"]),
    (360, &["almt", "bdt", "btt", "kgst", "pkst", "uzst", "xjt", "yekst"]),
    (390, &["mmt"]),
    (420, &["almst", "cxt", "ict", "wast"]),
    (480, &["awst", "bnt", "bort", "cct", "hkt", "myt", "pht", "wadt"]),
    (525, &["acwst"]),
    (540, &["awsst", "jayt", "jst", "kst", "pwt", "ulast", "wdt"]),
    (570, &["acst", "cast"]),
    (600, &["aest", "chut", "ddut", "kdt", "ligt", "mpt", "pgt", "trut", "yapt"]),
    (630, &["acdt", "acsst", "cadt", "lhst", "sadt"]),
    (660, &["aedt", "aesst", "pont", "vut"]),
    (720, &["fjt", "gilt", "mht", "nzst", "nzt", "tvt", "wakt", "wft"]),
    (765, &["chast"]),
    (780, &["fjst", "nzdt", "tot"]),
    (825, &["chadt"]),
];

/// Those that have had several offsets, by the zone whose history gives them.
pub(super) const OF_ZONES: &[(&str, &[&str])] = &[
    ("America/Argentina/Buenos_Aires", &["arst", "art"]),
    ("America/Santiago", &["clt"]),
    ("America/Guyana", &["gyt"]),
    ("America/Asuncion", &["pyt"]),
    ("America/Caracas", &["vet"]),
    ("Antarctica/Davis", &["davt"]),
    ("Antarctica/Mawson", &["mawt"]),
    ("Asia/Yerevan", &["amst"]),
    ("Asia/Anadyr", &["anast", "anat"]),
    ("Asia/Baku", &["azst", "azt"]),
    ("Asia/Tbilisi", &["gest", "get"]),
    ("Asia/Irkutsk", &["irkst", "irkt"]),
    ("Asia/Bishkek", &["kgt"]),
    ("Asia/Krasnoyarsk", &["krast", "krat"]),
    ("Asia/Colombo", &["lkt"]),
    ("Asia/Magadan", &["magst", "magt"]),
    ("Asia/Novosibirsk", &["novst", "novt"]),
    ("Asia/Omsk", &["omsst", "omst"]),
    ("Asia/Kamchatka", &["petst", "pett"]),
    ("Asia/Singapore", &["sgt"]),
    ("Asia/Ashgabat", &["tmt"]),
    ("Asia/Ulaanbaatar", &["ulat"]),
    ("Asia/Vladivostok", &["vlast", "vlat"]),
    ("Asia/Yakutsk", &["yakst", "yakt"]),
    ("Asia/Yekaterinburg", &["yekt"]),
    ("Atlantic/Stanley", &["fkst", "fkt"]),
    ("Australia/Lord_Howe", &["lhdt"]),
    ("Europe/Moscow", &["msk"]),
    ("Europe/Volgograd", &["volt"]),
    ("Indian/Chagos", &["iot"]),
    ("Pacific/Rarotonga", &["ckt"]),
    ("Pacific/Easter", &["easst", "east"]),
    ("Pacific/Kosrae", &["kost"]),
    ("Pacific/Kiritimati", &["lint"]),
    ("Pacific/Niue", &["nut"]),
    ("Pacific/Fakaofo", &["tkt"]),
];

/// The offset in seconds east of Greenwich. `word` is in lower case.
pub(super) fn offset(word: &str) -> Option<i32> {
    ABBREVIATIONS.iter().find(|(_, words)| words.contains(&word)).map(|(minutes, _)| minutes * 60)
}

pub(super) fn zone(word: &str) -> Option<&'static str> {
    OF_ZONES.iter().find(|(_, words)| words.contains(&word)).map(|(zone, _)| *zone)
}

/// Each that has one offset, with that in seconds, and whether it is one of summer time.
pub(super) fn all() -> impl Iterator<Item = (&'static str, i32, bool)> {
    const SUMMER: &str = "acsst aesst almst awsst azost brst bst cest clst eest egst fjst fnst kgst mest mesz msd must \
        pkst pyst ulast uyst uzst wgst yekst";
    let is_summer = |word: &str| {
        (word.ends_with("dt") && word != "bdt") || word.ends_with("dst") || SUMMER.split(' ').any(|it| it == word)
    };
    ABBREVIATIONS
        .iter()
        .flat_map(move |(minutes, words)| words.iter().map(move |it| (*it, minutes * 60, is_summer(it))))
}
