//! The names under which PostgreSQL's operators can be called as functions, such as `int4pl` and `texteq`.
//!
//! None has a body of its own. An alias is a copy of an overload, under another name and perhaps for other types.

use weir_types::{Error, Result, Value};

use crate::{Arguments, Definition, Function, Pattern, Registry, scalar};

/// `alias original type...`, for the overload of `original` that takes those types.
const ALIASES: &str = "
    textcat || text text, textanycat || text anynonarray, anytextcat || anynonarray text, byteacat || bytea bytea,
    textlen length text, textlike ~~ text text, like ~~ text text, textnlike !~~ text text, notlike !~~ text text,
    bytealike ~~ bytea bytea, like ~~ bytea bytea, byteanlike !~~ bytea bytea, notlike !~~ bytea bytea,
    texticlike ~~* text text, texticnlike !~~* text text, textregexeq ~ text text, textregexne !~ text text,
    texticregexeq ~* text text, texticregexne !~* text text, text_pattern_lt ~<~ text text,
    text_pattern_le ~<=~ text text, text_pattern_gt ~>~ text text, text_pattern_ge ~>=~ text text,
    numeric_add + numeric numeric, numeric_sub - numeric numeric, numeric_mul * numeric numeric,
    numeric_div / numeric numeric, numeric_mod % numeric numeric, numeric_power ^ numeric numeric,
    numeric_uminus - numeric, numeric_uplus + numeric, numeric_abs @ numeric, numeric_div_trunc div numeric numeric,
    numeric_exp exp numeric, numeric_ln ln numeric, numeric_log log numeric numeric, numeric_sqrt sqrt numeric,
    dpow ^ float8 float8, dsqrt |/ float8, dcbrt ||/ float8, dexp exp float8, dlog1 ln float8, dlog10 log float8,
    dround round float8, dtrunc trunc float8, date_pli + date int4, date_mii - date int4, date_mi - date date,
    date_pl_interval + date interval, date_mi_interval - date interval, datetime_pl + date time, timestamp + date time,
    datetimetz_pl + date timetz, timestamptz + date timetz, time_mi_time - time time, time_pl_interval + time interval,
    time_mi_interval - time interval, timestamp_mi - timestamp timestamp, timestamp_pl_interval + timestamp interval,
    timestamp_mi_interval - timestamp interval, timestamptz_mi - timestamptz timestamptz,
    timestamptz_pl_interval + timestamptz interval, timestamptz_mi_interval - timestamptz interval,
    interval_pl + interval interval, interval_mi - interval interval, interval_um - interval,
    interval_mul * interval float8, interval_div / interval float8, cash_pl + money money, cash_mi - money money,
    arraycontains @> anyarray anyarray, arraycontained <@ anyarray anyarray, arrayoverlap && anyarray anyarray,
    json_object_field -> json text, json_object_field_text ->> json text, json_array_element -> json int4,
    json_array_element_text ->> json int4, jsonb_object_field -> jsonb text, jsonb_object_field_text ->> jsonb text,
    jsonb_array_element -> jsonb int4, jsonb_array_element_text ->> jsonb int4, jsonb_path_exists_opr @? jsonb jsonpath,
    jsonb_path_match_opr @@ jsonb jsonpath, network_sub << inet inet, network_subeq <<= inet inet,
    network_sup >> inet inet, network_supeq >>= inet inet, network_overlap && inet inet, bitand & bit bit,
    bitor | bit bit, bitxor # bit bit, bitnot ~ bit, bitcat || varbit varbit, bitshiftleft << bit int4,
    bitshiftright >> bit int4, record_image_eq *= record record, record_image_ne *<> record record";

/// `type prefix`: the comparisons of the type are the prefix and then `eq`, `lt` and so on. Any third word is the
/// prefix of `cmp`, and a fourth that of `larger` and `smaller`.
const COMPARED: &str = "
    bool bool btbool, int2 int2 btint2 int2, int4 int4 btint4 int4, int8 int8 btint8 int8, oid oid btoid oid,
    float4 float4 btfloat4 float4, float8 float8 btfloat8 float8, numeric numeric_ numeric_ numeric_,
    name name btname, char char btchar, bpchar bpchar bpchar bpchar_, bytea bytea bytea, date date_ date_ date_,
    time time_ time_ time_, timetz timetz_ timetz_ timetz_, timestamp timestamp_ timestamp_ timestamp_,
    timestamptz timestamptz_ timestamptz_ timestamptz_, interval interval_ interval_ interval_, uuid uuid_ uuid_,
    jsonb jsonb_ jsonb_, anyarray array_ btarray array_, anyenum enum_ enum_ enum_, record record_ btrecord,
    inet network_ network_ network_, macaddr macaddr_ macaddr_, macaddr8 macaddr8_ macaddr8_, bit bit bit,
    varbit varbit varbit, money cash_ cash_ cash, text text_ bttext text_";

/// `type prefix`: the prefix and then `send` gives the type's binary form.
const SENT: &str = "
    bool bool, int2 int2, int4 int4, int8 int8, oid oid, float4 float4, float8 float8, numeric numeric_, text text,
    bytea bytea, date date_, time time_, timetz timetz_, timestamp timestamp_, timestamptz timestamptz_,
    interval interval_, uuid uuid_, json json_, jsonb jsonb_, anyarray array_, record record_, inet inet_, bit bit_";

/// The ends of the names of the operators of integers and floats.
const ARITHMETIC: [(&str, &str); 10] = [
    ("+", "pl"),
    ("-", "mi"),
    ("*", "mul"),
    ("/", "div"),
    ("%", "mod"),
    ("&", "and"),
    ("|", "or"),
    ("#", "xor"),
    ("<<", "shl"),
    (">>", "shr"),
];
const PREFIXED: [(&str, &str); 4] = [("-", "um"), ("+", "up"), ("@", "abs"), ("~", "not")];

/// The same for ranges.
const OF_RANGES: &str = "
    && overlaps, << before, >> after, &< overleft, &> overright, -|- adjacent, + union, * intersect, - minus,
    @> contains, <@ contained_by";

/// Comparison is no function to the engines, so these are the originals. The first six follow the operators.
const ORIGINALS: &[Definition] = &[
    scalar("eq(left any, right any) -> bool", |a, _| Ok((a.value(0)? == a.value(1)?).into()))
        .about("The operator =.")
        .example("booleq(true, true)", "t"),
    scalar("ne(left any, right any) -> bool", |a, _| Ok((a.value(0)? != a.value(1)?).into()))
        .about("The operator <>.")
        .example("textne('a', 'a')", "f"),
    scalar("lt(left any, right any) -> bool", |a, _| Ok((a.value(0)? < a.value(1)?).into()))
        .about("The operator <.")
        .example("int4lt(1, 1)", "f"),
    scalar("le(left any, right any) -> bool", |a, _| Ok((a.value(0)? <= a.value(1)?).into()))
        .about("The operator <=.")
        .example("int4le(1, 1)", "t"),
    scalar("gt(left any, right any) -> bool", |a, _| Ok((a.value(0)? > a.value(1)?).into()))
        .about("The operator >.")
        .example("text_gt('b', 'a')", "t"),
    scalar("ge(left any, right any) -> bool", |a, _| Ok((a.value(0)? >= a.value(1)?).into()))
        .about("The operator >=.")
        .example("numeric_ge(1.0, 1.5)", "f"),
    scalar("cmp(left any, right any) -> int4", |a, _| Ok(Value::Int(a.value(0)?.cmp(a.value(1)?) as i64)))
        .about("-1, 0 or 1, as the first is less than, equal to or greater than the second.")
        .example("btint4cmp(1, 5)", "-1"),
    scalar("larger(left any, right any) -> first", |a, _| Ok(a.value(0)?.max(a.value(1)?).clone()))
        .about("The greater of two values.")
        .example("int4larger(1, 5)", "5"),
    scalar("smaller(left any, right any) -> first", |a, _| Ok(a.value(1)?.min(a.value(0)?).clone()))
        .about("The lesser of two values.")
        .example("int4smaller(1, 5)", "1"),
    scalar("send(value any) -> bytea", |a, call| {
        let (value, mut bytes) = (a.value(0)?, Vec::new());
        call.types.iter().for_each(|ty| value.write_binary(*ty, &mut bytes));
        Ok(Value::Bytea(bytes.into()))
    })
    .about("The value's binary form in the protocol.")
    .example("float4send(1)", "\\x3f800000"),
];

pub fn register(registry: &mut Registry) -> Result<()> {
    let mut aliases = Vec::new();
    for row in rows(ALIASES) {
        let types: Vec<_> = row[2..].iter().map(|name| Pattern::parse(name)).collect();
        let takes =
            |function: &Function| function.parameters.iter().map(|it| Some(it.pattern)).eq(types.iter().copied());
        let original = registry.named(row[1]).iter().find(|function| takes(function)).ok_or_else(|| unknown(row[0]))?;
        aliases.push(Function { name: row[0], ..Function::clone(original) });
    }
    for operator in registry.iter().filter(|function| function.is_operator()) {
        aliases
            .extend(systematic_name(operator).map(|name| Function { name: name.leak(), ..Function::clone(operator) }));
    }
    let originals = ORIGINALS.iter().map(Definition::functions).collect::<Result<Vec<_>>>()?.concat();
    for row in rows(COMPARED) {
        for (original, column) in originals.iter().zip([1, 1, 1, 1, 1, 1, 2, 3, 3]) {
            let is_irregular = row[0] == "text" && matches!(original.name, "eq" | "ne");
            let prefix = if is_irregular { row.first() } else { row.get(column) };
            aliases.extend(prefix.map(|prefix| for_type(original, prefix, row[0])).transpose()?);
        }
    }
    for (row, send) in rows(SENT).zip(originals.last().into_iter().cycle()) {
        aliases.push(for_type(send, row[1], row[0])?);
    }
    aliases.into_iter().for_each(|alias| registry.register(alias));
    Ok(())
}

fn rows(table: &'static str) -> impl Iterator<Item = Vec<&'static str>> {
    table.split(',').map(|row| row.split_whitespace().collect())
}

/// `int4pl`, `float48mul` or `range_overlaps`.
fn systematic_name(operator: &Function) -> Option<String> {
    let types = operator.parameters.iter().map(|parameter| parameter.pattern.exact()).collect::<Option<Vec<_>>>()?;
    let (first, last) = (types.first()?.catalog_name(), types.last()?.catalog_name());
    if let Some(subtype) = types[0].subtype().or(types.last()?.subtype()) {
        let verb = rows(OF_RANGES).find(|row| row[0] == operator.name)?[1];
        let kind = |name: &str| match name {
            _ if name == subtype.ty().catalog_name() => "elem",
            _ if name.ends_with("multirange") => "multirange",
            _ => "range",
        };
        return Some(match (kind(first), kind(last), verb) {
            ("range", "range", _) | (_, _, "union" | "intersect" | "minus") => format!("{}_{verb}", kind(first)),
            (first, last, _) => format!("{first}_{verb}_{last}"),
        });
    }
    let endings = if types.len() == 1 { &PREFIXED[..] } else { &ARITHMETIC[..] };
    let (_, ending) = endings.iter().find(|(symbol, _)| *symbol == operator.name)?;
    let family =
        ["int", "float"].into_iter().find(|family| first.len() == family.len() + 1 && first.starts_with(family))?;
    let other = last.strip_prefix(family).filter(|size| size.len() == 1)?;
    Some(format!("{first}{}{ending}", if first == last || ending.starts_with("sh") { "" } else { other }))
}

fn for_type(original: &Function, prefix: &str, ty: &str) -> Result<Function> {
    let mut function = Function { name: format!("{prefix}{}", original.name).leak(), ..original.clone() };
    let pattern = Pattern::parse(ty).ok_or_else(|| unknown(function.name))?;
    let results = function.returns.iter_mut().map(|(_, pattern)| pattern);
    let all = function.parameters.iter_mut().map(|parameter| &mut parameter.pattern).chain(results);
    all.filter(|open| **open == Pattern::Any).for_each(|open| *open = pattern);
    Ok(function)
}

fn unknown(alias: &str) -> Error {
    Error::internal(format!("{alias} is an alias of nothing"))
}
