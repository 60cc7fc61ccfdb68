//! The time zone abbreviations that input accepts. An ambiguous one, such as IST, means what it does to PostgreSQL.

/// The offset in seconds east of Greenwich. `word` is in lower case.
pub(super) fn offset(word: &str) -> Option<i32> {
    let minutes = match word {
        "hst" | "taht" => -600,
        "akst" => -540,
        "akdt" | "pst" => -480,
        "pdt" | "mst" => -420,
        "mdt" | "cst" => -360,
        "cdt" | "est" | "act" | "cot" | "pet" => -300,
        "edt" | "ast" | "amt" | "bot" | "gyt" | "vet" => -240,
        "nst" => -210,
        "adt" | "art" | "brt" | "clst" | "uyt" | "wgt" => -180,
        "ndt" => -150,
        "brst" | "wgst" => -120,
        "azot" => -60,
        "z" | "zulu" | "ut" | "utc" | "uct" | "gmt" | "wet" | "azost" => 0,
        "bst" | "cet" | "met" | "mez" | "wat" | "wetdst" => 60,
        "cest" | "cetdst" | "eet" | "ist" | "mest" | "mesz" | "metdst" | "sast" => 120,
        "eat" | "eest" | "eetdst" | "fet" | "idt" | "msk" => 180,
        "irt" => 210,
        "azt" | "get" | "msd" | "mut" | "ret" | "sct" => 240,
        "aft" => 270,
        "mvt" | "pkt" | "tjt" | "tmt" | "uzt" | "yekt" => 300,
        "npt" => 345,
        "almt" | "bdt" | "btt" | "kgt" | "omst" => 360,
        "mmt" => 390,
        "ict" | "krat" | "novt" => 420,
        "awst" | "bnt" | "cct" | "hkt" | "irkt" | "myt" | "pht" | "sgt" | "ulat" => 480,
        "acwst" => 525,
        "jst" | "kst" | "yakt" => 540,
        "acst" => 570,
        "aest" | "pgt" | "vlat" => 600,
        "acdt" | "acsst" | "lhst" => 630,
        "aedt" | "aesst" | "magt" | "vut" => 660,
        "fjt" | "nzst" | "nzt" | "pett" => 720,
        "chast" => 765,
        "nzdt" | "tot" => 780,
        "chadt" => 825,
        _ => return None,
    };
    Some(minutes * 60)
}
