//! Phone numbers, as E.164.
//!
//! `written` finds the ways in which a text can be read as digits. Each is split into a calling code and a national
//! number, as libphonenumber does it, and judged by its region's `plan`. The first that is valid wins.

mod plan;
mod written;

use self::plan::Plan;
use self::written::Reading;

/// In bytes. A longer text is no phone number.
const LONGEST: usize = 250;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Phone {
    pub e164: String,
    /// As its ISO 3166 code.
    pub country: Option<&'static str>,
    /// `None` if the number has a right length, but is in no range that has been given out.
    pub kind: Option<PhoneKind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PhoneKind {
    FixedLine,
    Mobile,
    /// Where, as in North America, the number does not tell.
    FixedLineOrMobile,
    TollFree,
    PremiumRate,
    SharedCost,
    Voip,
    Personal,
    Pager,
    UniversalAccess,
    Voicemail,
}

/// `country` is the ISO 3166 code of where the number would be dialled. `None` unless the text holds a whole number.
pub fn cleanse_phone(text: &str, country: Option<&str>) -> Option<Phone> {
    if text.len() > LONGEST {
        return None;
    }
    let (home, mut possible) = (country.and_then(Plan::of_region), None);
    for (at, reading) in written::readings(text).iter().enumerate() {
        let Some(phone) = read(reading, home) else { continue };
        match phone.kind {
            Some(PhoneKind::TollFree | PhoneKind::PremiumRate | PhoneKind::SharedCost) => return Some(phone),
            Some(_) if !reading.has_doubtful_letters => return Some(phone),
            None if at == 0 => possible = Some(phone),
            _ => {}
        }
    }
    possible
}

impl PhoneKind {
    pub fn name(self) -> &'static str {
        match self {
            PhoneKind::FixedLine => "fixed_line",
            PhoneKind::Mobile => "mobile",
            PhoneKind::FixedLineOrMobile => "fixed_line_or_mobile",
            PhoneKind::TollFree => "toll_free",
            PhoneKind::PremiumRate => "premium_rate",
            PhoneKind::SharedCost => "shared_cost",
            PhoneKind::Voip => "voip",
            PhoneKind::Personal => "personal",
            PhoneKind::Pager => "pager",
            PhoneKind::UniversalAccess => "universal_access",
            PhoneKind::Voicemail => "voicemail",
        }
    }
}

fn read(Reading { digits, has_plus, .. }: &Reading, home: Option<&'static Plan>) -> Option<Phone> {
    let after_exit = if *has_plus { Some(digits.as_str()) } else { home.and_then(|home| home.after_exit(digits)) };
    let own = after_exit.map_or_else(|| national(digits, home?), |rest| international(rest, home));
    if own.as_ref().is_some_and(|phone| phone.kind.is_some() || after_exit.is_some()) {
        return own;
    }
    // Most of the world dials out with 00, and North America with 011. People write them wherever they are.
    let abroad = digits.strip_prefix("00").or(digits.strip_prefix("011").filter(|_| home.is_none()));
    abroad.and_then(|rest| international(rest, home)).filter(|phone| phone.kind.is_some()).or(own)
}

fn international(digits: &str, home: Option<&Plan>) -> Option<Phone> {
    let split = |length| Some((Plan::of_code(digits.get(..length)?.parse().ok()?).first()?, &digits[length..]));
    let (main, rest) = (1..=3).find_map(split).filter(|_| !digits.starts_with('0'))?;
    judge(main.code, &main.without_trunk(rest), home)
}

/// The number may start with its own country's code, and lack the plus.
fn national(digits: &str, home: &'static Plan) -> Option<Phone> {
    let as_dialled = judge(home.code, &home.without_trunk(digits), Some(home));
    let with_code = || international(digits, Some(home)).filter(|_| digits.starts_with(&home.code.to_string()));
    match as_dialled {
        Some(Phone { kind: None, .. }) => with_code().filter(|phone| phone.kind.is_some()).or(as_dialled),
        Some(_) => as_dialled,
        None => with_code(),
    }
}

fn judge(code: u16, number: &str, home: Option<&Plan>) -> Option<Phone> {
    let plans = Plan::of_code(code);
    let owner = if let [only] = plans { Some(only) } else { plans.iter().find(|plan| plan.claims(number)) };
    owner.or(plans.first())?.has_length(number).then(|| Phone {
        e164: format!("+{code}{number}"),
        country: owner.or(home.filter(|home| home.code == code)).and_then(|plan| plan.region),
        kind: owner.and_then(|plan| plan.kind(number)),
    })
}
