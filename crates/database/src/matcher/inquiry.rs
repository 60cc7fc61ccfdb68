//! The rows of `find_matches` and `doubtful_matches`. The binder has checked the caller's rights.

use hashbrown::HashSet;
use weir_exec::Origin;
use weir_functions::{Intrinsic, RowSource};
use weir_matching::{Pair, Reasons};
use weir_plan::ObjectId;
use weir_quality::score_value;
use weir_storage::{LockMode, Snapshot};
use weir_types::json::{Jsonb, Kind, Node};
use weir_types::{Category, Error, Locale, Numeric, Reservation, Result, Type, Value, error};

use super::decisions::{self, Decision};
use super::doubts::Doubts;
use super::search::{Hit, Query, roster_for, search};
use super::subject::{Compared, Subject};
use crate::session::Session;

/// A name alone, among a million rows, seldom gives better odds than one in ten.
const LEAST_SCORE: f64 = 0.01;
/// In bits: the odds of a doubtful pair are within 32 times those of the threshold, either way.
const MARGIN: f64 = 5.0;

/// The values of all rows, end to end.
struct Found {
    values: std::vec::IntoIter<Value>,
    _memory: Option<Reservation>,
}

pub fn answer(
    session: &mut Session,
    what: Intrinsic,
    arguments: &[Value],
    read: &[bool],
    origin: Origin<'_>,
) -> Result<Box<dyn RowSource>> {
    let ([Value::Int(id), options @ .., limit], Some(snapshot)) = (arguments, origin.snapshot) else {
        return Err(Error::unsupported("a matcher's functions in this place"));
    };
    let limit = limit.as_int().map_or(Ok(usize::MAX), usize::try_from);
    let limit = limit.map_err(|_| error!(INVALID_ROW_COUNT_IN_LIMIT_CLAUSE, "limit must not be negative"))?;
    let subject = Subject::lock(session, ObjectId(*id as u32))?;
    let (values, _memory) = match (what, options, read) {
        (Intrinsic::FindMatches, [record, least], &[_, cluster, _, reasons]) => (
            find(
                session,
                &subject,
                snapshot,
                record,
                (least.as_f64().unwrap_or(LEAST_SCORE), limit),
                [cluster, reasons],
            )?,
            None,
        ),
        (_, [margin], _) => doubtful(session, &subject, snapshot, (margin.as_f64().unwrap_or(MARGIN), limit))?,
        _ => return Err(Error::internal("a matcher has no such function")),
    };
    Ok(Box::new(Found { values: values.into_iter(), _memory }))
}

impl RowSource for Found {
    fn next(&mut self, row: &mut [Value]) -> Result<bool> {
        Ok(row.iter_mut().zip(&mut self.values).map(|(slot, value)| *slot = value).count() > 0)
    }
}

fn find(
    session: &mut Session,
    subject: &Subject,
    snapshot: &Snapshot,
    record: &Value,
    (least, limit): (f64, usize),
    [wants_cluster, explains]: [bool; 2],
) -> Result<Vec<Value>> {
    if !(0.0..=1.0).contains(&least) {
        return Err(error!(INVALID_PARAMETER_VALUE, "threshold must be between 0 and 1, not {least}"));
    }
    let Some(record) = record.as_jsonb() else { return Ok(Vec::new()) };
    let values = probed(subject, record.root(), &session.context.locale)?;
    if values.0.iter().all(Value::is_null) {
        return Ok(Vec::new());
    }
    let found =
        values.with_texts(|texts| search(session, subject, snapshot, &Query { texts, least, limit, explains }))?;
    let (clusters, mut rows) = (subject.clusters(session, LockMode::AccessShare)?, Vec::with_capacity(4 * found.len()));
    for Hit { key, score, reasons } in found {
        let cluster = wants_cluster.then(|| clusters.name(snapshot, &key)).transpose()?;
        let reasons = reasons.map(|reasons| shares(subject, &reasons)).transpose()?;
        rows.extend([key, cluster.into(), score_value(score), reasons.into()]);
    }
    Ok(rows)
}

/// The table's other columns are passed over, so that a whole row can be given.
fn probed(subject: &Subject, record: Node<'_>, locale: &Locale) -> Result<Compared> {
    if record.kind() != Kind::Object {
        return Err(error!(INVALID_PARAMETER_VALUE, "the record must be a JSON object, not {}", record.kind().name())
            .with_hint("Write '{\"column\": \"value\", ...}', or use to_jsonb(row) or jsonb_build_object()."));
    }
    let (table, matched) = (&subject.table, &subject.matcher().columns);
    let mut values = vec![Value::Null; matched.len()];
    for (name, node) in record.members() {
        match matched.iter().position(|column| table.columns[column.position].name == name) {
            Some(at) => values[at] = value(node, table.columns[matched[at].position].ty.plain(), locale),
            None if table.column_position(name).is_some() => {}
            None => {
                let known = Vec::from_iter(matched.iter().map(|column| table.columns[column.position].name.as_str()));
                let hint = format!("Matcher \"{}\" compares: {}.", subject.relation.name, known.join(", "));
                let error = error!(UNDEFINED_COLUMN, "column \"{name}\" of \"{}\" does not exist", table.name);
                return Err(error.with_hint(hint).suggesting(name, known));
            }
        }
    }
    Ok(Compared(values))
}

/// As the column would have it, so that it is spelled as the table's values are. What does not fit stays as it is.
fn value(node: Node<'_>, ty: Type, locale: &Locale) -> Value {
    let given: Value = match node.as_str() {
        Some(text) => text.into(),
        None if node.kind() == Kind::Null => return Value::Null,
        None => Value::Jsonb(node.to_jsonb()).to_text(locale).into(),
    };
    let text = given.as_str().filter(|_| ty.category() != Category::String);
    text.and_then(|text| Value::parse(text, ty, locale).ok()).unwrap_or(given)
}

fn doubtful(
    session: &mut Session,
    subject: &Subject,
    snapshot: &Snapshot,
    (margin, limit): (f64, usize),
) -> Result<(Vec<Value>, Option<Reservation>)> {
    if !(margin > 0.0 && margin.is_finite()) {
        return Err(error!(INVALID_PARAMETER_VALUE, "margin must be a number of bits above 0, not {margin}"));
    }
    let standing = decisions::last_words(session, &subject.keeper, snapshot)?.into_iter().filter(Decision::is_standing);
    let decided: HashSet<_> = standing.map(|decision| decision.pair()).collect();
    let (clusters, (roster, _)) =
        (subject.clusters(session, LockMode::AccessShare)?, roster_for(session, subject, snapshot)?);
    let (rows, middle) = (roster.rows.read(), bits(super::threshold(&subject.keeper)));
    let (earlier, crew) = (roster.doubts.lock().take(), session.shared.crew(&session.context.interrupt));
    let doubts = Doubts::find(earlier, &rows, middle - margin..=middle + margin, &crew)?;
    let keys = |pair: &Pair| decisions::ordered(&[pair.left, pair.right].map(|row| rows.keys.key(row).clone()));
    let is_seen = |row| {
        let record = subject.find(snapshot, rows.keys.key(row))?;
        Result::<bool>::Ok(record.is_some_and(|record| subject.compared(&record).digest() == rows.keys.digest(row)))
    };
    let (mut values, mut count, mut memory) = (Vec::new(), 0, session.shared.budget.reservation());
    for pair in doubts.pairs.iter().filter(|pair| !decided.contains(&keys(pair))) {
        session.context.interrupt.check()?;
        if count == limit {
            break;
        }
        if is_seen(pair.left)? && is_seen(pair.right)? {
            let ([left, right], reasons) = (keys(pair), rows.index.reasons_between(pair.left, pair.right));
            let together = clusters.name(snapshot, &left)? == clusters.name(snapshot, &right)?;
            let row = [left, right, score_value(pair.score), shares(subject, &reasons)?, together.into()];
            memory.grow(size_of_val(&row) + row.iter().map(Value::heap_size).sum::<usize>())?;
            values.extend(row);
            count += 1;
        }
    }
    *roster.doubts.lock() = Some(doubts);
    Ok((values, Some(memory)))
}

/// The logarithm of a probability's odds. A score has too few digits to tell 24 bits from certainty.
fn bits(probability: f64) -> f64 {
    (probability / (1.0 - probability)).log2().min(24.0)
}

/// An object with each column's weight in bits, to two places.
fn shares(subject: &Subject, reasons: &Reasons) -> Result<Value> {
    let name = |at: usize| subject.table.columns[subject.matcher().columns[at].position].name.as_str();
    let number = |bits: f32| Jsonb::number(&Numeric::new(((bits * 100.0).round() as i64).into(), 2));
    let numbers = Vec::from_iter(reasons.columns.iter().map(|reason| (name(reason.column), number(reason.weight))));
    Jsonb::object(numbers.iter().map(|(name, number)| (*name, number.root()))).map(Value::Jsonb)
}
