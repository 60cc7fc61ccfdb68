//! Each region's numbering plan, from the copy of libphonenumber's facts that the `phonenumber` crate holds.
//!
//! Only the facts are used. That crate's own parser matches just the start of a number, applies the hint's trunk prefix
//! to other countries' numbers, and takes every pattern from one locked cache of a hundred, which a column of many
//! countries keeps compiling again. Here a pattern is compiled once, when it is first needed, and no lock is taken.

use std::borrow::Cow;
use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;
use phonenumber::Metadata;
use phonenumber::metadata::{DATABASE, Descriptor};
use regex::{Regex, RegexBuilder};

use super::PhoneKind;

pub struct Plan {
    /// `None` for a calling code that belongs to no country, such as 800.
    pub region: Option<&'static str>,
    pub code: u16,
    is_main: bool,
    general: Pattern,
    /// In the order in which they are tried, each with its lengths.
    kinds: Vec<(PhoneKind, &'static [u16], Pattern)>,
    /// What tells this region's numbers from those of others with its code.
    leading: Option<Pattern>,
    exit: Option<Pattern>,
    trunk: Option<Pattern>,
    /// What stands for the trunk prefix, if that is more than a prefix.
    rewrite: Option<&'static str>,
}

struct Pattern {
    source: &'static str,
    is_whole: bool,
    compiled: OnceLock<Option<Regex>>,
}

/// By calling code, with the main region of each first.
static PLANS: LazyLock<Vec<Plan>> = LazyLock::new(|| {
    let facts = (1..1000u16).filter_map(|code| DATABASE.by_code(&code)).flatten();
    let mut plans: Vec<Plan> = facts.map(Plan::new).collect();
    plans.sort_by_key(|plan| (plan.code, !plan.is_main));
    plans
});

impl Plan {
    pub fn of_region(region: &str) -> Option<&'static Plan> {
        static BY_REGION: LazyLock<HashMap<&str, &Plan>> =
            LazyLock::new(|| PLANS.iter().filter_map(|plan| Some((plan.region?, plan))).collect());
        BY_REGION.get(&*region.to_ascii_uppercase()).copied()
    }

    pub fn of_code(code: u16) -> &'static [Plan] {
        &PLANS[PLANS.partition_point(|plan| plan.code < code)..PLANS.partition_point(|plan| plan.code <= code)]
    }

    /// Whether a national number is this region's, among those that share its code.
    pub fn claims(&self, number: &str) -> bool {
        self.leading.as_ref().map_or_else(|| self.kind(number).is_some(), |leading| leading.matches(number))
    }

    /// `None` unless the number is in a range that has been given out.
    pub fn kind(&self, number: &str) -> Option<PhoneKind> {
        let fitting = self.kinds.iter().filter(|(_, lengths, _)| lengths.contains(&(number.len() as u16)));
        let mut kinds = fitting.filter(|(.., pattern)| pattern.matches(number)).map(|(kind, ..)| *kind);
        match self.general.matches(number).then(|| kinds.next())?? {
            PhoneKind::FixedLine if kinds.next().is_some() => Some(PhoneKind::FixedLineOrMobile),
            kind => Some(kind),
        }
    }

    pub fn has_length(&self, number: &str) -> bool {
        self.lengths().any(|length| length == number.len())
    }

    fn is_too_long(&self, number: &str) -> bool {
        self.lengths().all(|length| length < number.len())
    }

    /// What follows the digits that dial out of the region, if the number starts with them.
    pub fn after_exit<'a>(&self, digits: &'a str) -> Option<&'a str> {
        let exit = self.exit.as_ref()?.regex()?.find(digits)?;
        Some(&digits[exit.end()..]).filter(|rest| !rest.starts_with('0'))
    }

    /// The number without the prefix that is only dialled within the region, unless it needs those digits.
    pub fn without_trunk<'a>(&self, digits: &'a str) -> Cow<'a, str> {
        let Some(found) = self.trunk.as_ref().and_then(|trunk| trunk.regex()?.captures(digits)) else {
            return digits.into();
        };
        let mut number = String::new();
        if let Some(rewrite) = self.rewrite.filter(|_| found.get(found.len() - 1).is_some()) {
            found.expand(rewrite, &mut number);
        }
        number.push_str(&digits[found[0].len()..]);
        let is_spoilt = self.general.matches(digits) && !self.general.matches(&number);
        if !is_spoilt && (self.has_length(&number) || self.is_too_long(&number)) {
            number.into()
        } else {
            digits.into()
        }
    }

    fn new(facts: &'static Metadata) -> Plan {
        let all = facts.descriptors();
        let kinds = [
            (PhoneKind::PremiumRate, all.premium_rate()),
            (PhoneKind::TollFree, all.toll_free()),
            (PhoneKind::SharedCost, all.shared_cost()),
            (PhoneKind::Voip, all.voip()),
            (PhoneKind::Personal, all.personal_number()),
            (PhoneKind::Pager, all.pager()),
            (PhoneKind::UniversalAccess, all.uan()),
            (PhoneKind::Voicemail, all.voicemail()),
            (PhoneKind::FixedLine, all.fixed_line()),
            (PhoneKind::Mobile, all.mobile()),
        ];
        let whole = |range: &'static Descriptor| Pattern::new(range.national_number().as_str(), true);
        let start = |source| Pattern::new(source, false);
        let kinds = kinds.into_iter().filter_map(|(kind, range)| Some((kind, range?.possible_length(), whole(range?))));
        Plan {
            region: Some(facts.id()).filter(|id| id.len() == 2),
            code: facts.country_code(),
            is_main: facts.is_main_country_for_code(),
            general: whole(all.general()),
            kinds: kinds.collect(),
            leading: facts.leading_digits().map(|it| start(it.as_str())),
            exit: facts.international_prefix().map(|it| start(it.as_str())),
            trunk: facts.national_prefix_for_parsing().map(|it| it.as_str()).or(facts.national_prefix()).map(start),
            rewrite: facts.national_prefix_transform_rule(),
        }
    }

    fn lengths(&self) -> impl Iterator<Item = usize> {
        self.kinds.iter().flat_map(|(_, lengths, _)| lengths.iter().map(|length| usize::from(*length)))
    }
}

impl Pattern {
    fn new(source: &'static str, is_whole: bool) -> Pattern {
        Pattern { source, is_whole, compiled: OnceLock::new() }
    }

    fn regex(&self) -> Option<&Regex> {
        let compile = || {
            let anchored = format!("^(?:{}){}", self.source, if self.is_whole { "$" } else { "" });
            RegexBuilder::new(&anchored).unicode(false).ignore_whitespace(true).build().ok()
        };
        self.compiled.get_or_init(compile).as_ref()
    }

    fn matches(&self, digits: &str) -> bool {
        self.regex().is_some_and(|regex| regex.is_match(digits))
    }
}
