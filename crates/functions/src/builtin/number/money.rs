//! Operators and functions of `money`.

use weir_types::{Result, Type, Value, division_by_zero};

use super::float::divide;
use crate::{Arguments, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("+(left money, right money) -> money", |a, _| checked(a.cents(0)?.checked_add(a.cents(1)?)))
        .about("Adds.")
        .example("money '1.50' + money '1000'", "$1,001.50"),
    scalar("-(left money, right money) -> money", |a, _| checked(a.cents(0)?.checked_sub(a.cents(1)?)))
        .about("Subtracts.")
        .example("money '1' - money '1.50'", "-$0.50"),
    scalar("*(amount money, factor int2|int4|int8|float4|float8) -> money", |a, _| times(a.cents(0)?, a.value(1)?))
        .about("Multiplies, to the nearest cent.")
        .example("money '1.50' * 3", "$4.50"),
    scalar("*(factor int2|int4|int8|float4|float8, amount money) -> money", |a, _| times(a.cents(1)?, a.value(0)?))
        .about("Multiplies, to the nearest cent.")
        .example("0.5 * money '3'", "$1.50"),
    scalar("/(amount money, divisor int2|int4|int8) -> money", |a, _| match a.int(1)? {
        0 => Err(division_by_zero()),
        divisor => checked(a.cents(0)?.checked_div(divisor)),
    })
    .about("Divides, truncating towards zero.")
    .example("money '2' / 3", "$0.66"),
    scalar("/(amount money, divisor float4|float8) -> money", |a, _| match a.float(1)? {
        0.0 => Err(division_by_zero()),
        divisor => rounded(a.cents(0)? as f64 / divisor),
    })
    .about("Divides, to the nearest cent.")
    .example("money '2' / 3.0", "$0.67"),
    scalar("/(left money, right money) -> float8", |a, _| divide(a.cents(0)? as f64, a.cents(1)? as f64, Type::Float8))
        .about("The ratio of two amounts.")
        .example("money '3' / money '2'", "1.5"),
    scalar("cash_words(amount money) -> text", |a, _| Ok(in_words(a.cents(0)?).into()))
        .about("An amount in English words.")
        .example("cash_words('12.01')", "Twelve dollars and one cent"),
];

pub fn checked(cents: Option<i64>) -> Result<Value> {
    cents.map(Value::Money).ok_or_else(|| Type::Money.out_of_range())
}

fn times(cents: i64, factor: &Value) -> Result<Value> {
    match factor {
        Value::Int(factor) => checked(cents.checked_mul(*factor)),
        _ => rounded(cents as f64 * factor.as_f64().unwrap_or(f64::NAN)),
    }
}

fn rounded(cents: f64) -> Result<Value> {
    checked((cents.round_ties_even() as i128).try_into().ok().filter(|_| !cents.is_nan()))
}

fn in_words(cents: i64) -> String {
    const GROUPS: [&str; 6] = [" quadrillion ", " trillion ", " billion ", " million ", " thousand ", ""];
    let (dollars, rest) = (cents.unsigned_abs() / 100, cents.unsigned_abs() % 100);
    let mut words = String::from(if cents < 0 { "minus " } else { "" });
    for (name, power) in GROUPS.into_iter().zip((0..6).rev()) {
        match dollars / 1000u64.pow(power) % 1000 {
            0 if power > 0 || dollars > 0 => {}
            group => words += &(spelt(group as usize) + name),
        }
    }
    let plural = |count| if count == 1 { "" } else { "s" };
    words += &format!(" dollar{} and {} cent{}", plural(dollars), spelt(rest as usize), plural(rest));
    words[..1].make_ascii_uppercase();
    words
}

/// A number below a thousand.
fn spelt(number: usize) -> String {
    const SMALL: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen \
        fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety";
    let word = |at: usize| SMALL.split(' ').nth(at).unwrap_or_default();
    match (number / 100, number % 100) {
        (0, small @ ..20) => word(small).to_owned(),
        (0, tens) if tens % 10 == 0 => word(18 + tens / 10).to_owned(),
        (0, rest) => format!("{} {}", word(18 + rest / 10), word(rest % 10)),
        (hundreds, 0) => format!("{} hundred", word(hundreds)),
        (hundreds, rest) => {
            format!("{} hundred {}{}", word(hundreds), if rest < 20 { "and " } else { "" }, spelt(rest))
        }
    }
}
