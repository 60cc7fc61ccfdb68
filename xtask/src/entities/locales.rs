//! Each language's months, weekdays, times of day, large numbers, currencies and units, from CLDR.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::Value;
use weir_address::facts::is_latin;

use super::languages;
use crate::facts::{Packages, entries, text};

/// Those whose names are listed. All that are in use are known by their codes.
const CURRENCIES: &str = "USD EUR GBP JPY CNY INR RUB BRL KRW CHF CAD AUD NZD HKD SGD TWD MXN ARS CLP COP PEN TRY PLN CZK \
    HUF RON UAH SEK NOK DKK ILS AED SAR QAR KWD EGP MAD IRR IQD PKR BDT LKR IDR MYR THB VND PHP MMK ZAR NGN KES TZS ETB";
/// Codes that are also words, or other abbreviations.
const DOUBTFUL_CODES: &str =
    "ALL AMD BAM BOB COP CUP GEL MAD MOP PEN PHP RON SOS TOP TRY SSP BSD DOP SAR IRR CVE NPR STN SDG RSD KGS CRC";
/// CLDR's name for each unit, and the symbol that it is normalized to.
const UNITS: &str = "concentr-percent:% length-kilometer:km length-meter:m length-centimeter:cm length-millimeter:mm \
    length-mile:mi length-yard:yd length-foot:ft length-inch:in length-nautical-mile:nmi length-light-year:ly \
    area-square-kilometer:km² area-square-meter:m² area-hectare:ha area-acre:acre area-square-mile:mi² area-square-foot:ft² \
    volume-cubic-meter:m³ volume-liter:l volume-milliliter:ml volume-gallon:gal volume-barrel:bbl mass-tonne:t \
    mass-kilogram:kg mass-gram:g mass-milligram:mg mass-pound:lb mass-ounce:oz speed-kilometer-per-hour:km/h \
    speed-meter-per-second:m/s speed-mile-per-hour:mph speed-knot:kn temperature-celsius:°C temperature-fahrenheit:°F \
    angle-degree:° power-watt:W power-kilowatt:kW power-megawatt:MW power-gigawatt:GW power-horsepower:hp \
    energy-kilowatt-hour:kWh energy-kilocalorie:kcal energy-calorie:cal energy-joule:J electric-volt:V electric-ampere:A \
    frequency-hertz:Hz frequency-megahertz:MHz frequency-gigahertz:GHz digital-byte:B digital-kilobyte:kB \
    digital-megabyte:MB digital-gigabyte:GB digital-terabyte:TB duration-year:year duration-month:month duration-week:week \
    duration-day:d duration-hour:h duration-minute:min duration-second:s duration-millisecond:ms";
/// A country is one of a language's if it is official there, and its speakers earn this share of what those of the largest do.
const LEAST_SHARE: f64 = 0.1;

struct Locale<'a> {
    packages: &'a Packages,
    name: &'a str,
    rows: &'a mut Vec<String>,
}

pub fn rows(packages: &Packages) -> Result<Vec<String>> {
    let supplement = |name: &str| {
        Ok::<_, anyhow::Error>(
            packages.json::<Value>(&format!("cldr-core/supplemental/{name}.json"))?["supplemental"].take(),
        )
    };
    let (territories, periods) = (supplement("territoryInfo")?, supplement("dayPeriods")?);
    let mut rows = vec!["[*]".to_owned()];
    rows.extend(currency_codes(&supplement("currencyData")?["currencyData"]["region"]));
    for (code, locales) in languages() {
        let main = Locale { packages, name: locales[0], rows: &mut rows };
        let settings = format!("{} {}", main.conventions()?, countries(&territories["territoryInfo"], locales[0]));
        rows.push(format!("[{code}] {settings}"));
        for name in &locales {
            let mut locale = Locale { packages, name, rows: &mut rows };
            locale.add_dates(&periods["dayPeriodRuleSet"][locales[0]])?;
            locale.add_amounts()?;
        }
    }
    Ok(rows)
}

fn currency_codes(regions: &Value) -> BTreeSet<String> {
    let all = entries(regions).flat_map(|(_, list)| list.as_array().into_iter().flatten()).flat_map(entries);
    let in_use = all.filter(|(_, period)| period["_to"].is_null() && period["_tender"].is_null());
    in_use
        .map(|(code, _)| format!("currency {code}: <={}{code}", if DOUBTFUL_CODES.contains(code) { "?" } else { "" }))
        .collect()
}

fn countries(territories: &Value, language: &str) -> String {
    // Counting those who have it as a second language would name half the world.
    if language == "en" {
        return "US,GB,AU,IN".into();
    }
    let speakers = |(code, territory): (&String, &Value)| {
        let spoken = &territory["languagePopulation"][language];
        let count =
            text(territory, "_gdp").parse::<f64>().ok()? * text(spoken, "_populationPercent").parse::<f64>().ok()?;
        Some((code.clone(), count, text(spoken, "_officialStatus").ends_with("official")))
    };
    let all = Vec::from_iter(entries(territories).filter_map(speakers));
    let most = all.iter().map(|(_, count, _)| *count).fold(0.0, f64::max);
    let own = all
        .into_iter()
        .filter(|(_, count, is_official)| *count == most || (*is_official && *count > most * LEAST_SHARE));
    Vec::from_iter(own.map(|(code, ..)| code)).join(",")
}

impl Locale<'_> {
    /// The decimal sign, the order of a date, and the hours on a clock.
    fn conventions(&self) -> Result<String> {
        let (numbers, calendar) = (self.read("numbers", "numbers")?, self.read("dates", "ca-gregorian")?);
        let calendar = &calendar["dates"]["calendars"]["gregorian"];
        let mut order =
            Vec::from_iter(text(&calendar["dateFormats"], "short").chars().filter(|it| "dMy".contains(*it)));
        order.dedup();
        let hours = if text(&calendar["timeFormats"], "short").contains('h') { 12 } else { 24 };
        let decimal = text(&numbers["numbers"]["symbols-numberSystem-latn"], "decimal");
        Ok(format!("{decimal} {} {hours}", String::from_iter(order).to_lowercase()))
    }

    fn add_dates(&mut self, periods: &Value) -> Result<()> {
        let calendar = self.read("dates", "ca-gregorian")?["dates"]["calendars"]["gregorian"].take();
        let leads =
            if text(&calendar["dateTimeFormats"]["availableFormats"], "Bhm").starts_with('B') { "<" } else { "" };
        for (width, mark) in [("wide", ""), ("abbreviated", "?")] {
            for context in ["format", "stand-alone"] {
                // Those with digits are read by the character that follows them, except in Vietnamese.
                for (month, name) in
                    names(&calendar["months"][context][width]).filter(|(_, name)| !name.contains(['月', '월']))
                {
                    self.add(&format!("month {month}"), mark, name);
                }
            }
            for (_, name) in names(&calendar["days"]["format"][width]).filter(|(_, name)| name.chars().count() > 2) {
                self.add("weekday", mark, name);
            }
            for (period, name) in names(&calendar["dayPeriods"]["format"][width]) {
                let meaning = match (period.as_str(), text(&periods[period], "_from")) {
                    ("am" | "pm", _) => period.as_str(),
                    (_, "") => continue,
                    (_, "12:00") if text(&periods[period], "_before") <= "14:00" => "noon",
                    (_, from) if period.starts_with("morning") && from < "12:00" => "morning",
                    _ if period.starts_with("night") => "night",
                    _ => "later",
                };
                let is_short = is_latin(name) && name.len() <= 4 && !["am", "pm"].contains(&&*name.to_lowercase())
                    || name.len() == 2 && !name.is_ascii();
                self.add(&format!("period {meaning}"), &format!("{leads}{}", if is_short { "?" } else { "" }), name);
            }
        }
        Ok(())
    }

    fn add_amounts(&mut self) -> Result<()> {
        let numbers = self.read("numbers", "numbers")?["numbers"].take();
        for width in ["long", "short"] {
            for (size, pattern) in names(&numbers["decimalFormats-numberSystem-latn"][width]["decimalFormat"]) {
                let (power, word) =
                    (size.find('-').unwrap_or(1) - 1, pattern.split(';').next().unwrap_or_default().replace('\'', ""));
                let is_single = word.matches('0').count() == 1
                    && (width == "long" || word.chars().filter(|it| it.is_alphabetic()).count() > 2);
                if is_single {
                    self.add(
                        &format!("scale {power}"),
                        if word.starts_with('0') { "" } else { "<" },
                        &word.replace('0', ""),
                    );
                }
            }
        }
        let leads = text(&numbers["currencyFormats-numberSystem-latn"], "unitPattern-count-other").starts_with("{1}");
        let currencies = self.read("numbers", "currencies")?["numbers"]["currencies"].take();
        for code in CURRENCIES.split(' ') {
            for (_, name) in
                names(&currencies[code]).filter(|(key, name)| key.starts_with("displayName") && *name != code)
            {
                self.add(&format!("currency {code}"), if leads { "<" } else { "" }, name);
            }
        }
        let units = self.read("units", "units")?["units"].take();
        for (unit, symbol) in UNITS.split(' ').filter_map(|entry| entry.split_once(':')) {
            for width in ["long", "short"] {
                for (_, pattern) in names(&units[width][unit]).filter(|(key, _)| key.contains("-count-")) {
                    // Most symbols in Latin letters are also words, and so are most single letters.
                    let is_plain = |word: &str| width == "long" || (!is_latin(word) && word.trim().chars().count() > 1);
                    match pattern.split_once("{0}") {
                        Some(("", word)) if is_plain(word) => self.add(&format!("unit {symbol}"), "", word),
                        Some((word, "")) if is_plain(word) => self.add(&format!("unit {symbol}"), "<", word),
                        _ => {}
                    }
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, meaning: &str, marks: &str, phrase: &str) {
        let phrase = phrase.trim().trim_end_matches('.');
        let row = format!("{meaning}: {marks}{phrase}");
        let section = self.rows.iter().rev().take_while(|row| !row.starts_with('['));
        let is_known = section.into_iter().any(|known| {
            *known == row || known.strip_prefix(meaning).is_some_and(|rest| rest.strip_prefix(": ") == Some(phrase))
        });
        let is_word = phrase.contains(char::is_alphabetic)
            && !phrase.contains([',', '('])
            && !(phrase.is_ascii() && phrase.len() == 1);
        self.rows.extend((is_word && !is_known).then_some(row));
    }

    fn read(&self, package: &str, file: &str) -> Result<Value> {
        let mut all: Value = self.packages.json(&format!("cldr-{package}-full/main/{}/{file}.json", self.name))?;
        Ok(all["main"][self.name].take())
    }
}

fn names(object: &Value) -> impl Iterator<Item = (&String, &str)> {
    entries(object).filter_map(|(key, name)| Some((key, name.as_str()?)))
}
