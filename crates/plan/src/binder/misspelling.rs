//! The hint for a column that does not exist.

use weir_types::{Error, spelling_distance};

use super::scope::Relation;

const MOST_EDITS: usize = 3;

/// Names the one or two columns that are nearest. If the text names a `relation`, a column of another counts as further.
pub(super) fn suggest<'r>(
    error: Error,
    name: &str,
    relation: Option<&Relation>,
    relations: impl Iterator<Item = &'r Relation>,
) -> Error {
    let (mut near, written) = (Vec::new(), relation.and_then(|relation| relation.name.as_deref()));
    for candidate in relations.filter(|candidate| candidate.name.is_some()) {
        let table = candidate.name.as_deref().unwrap_or_default();
        let penalty = written.map_or(0, |written| spelling_distance(written, table));
        for field in candidate.fields.iter().filter(|field| field.name.len().abs_diff(name.len()) <= MOST_EDITS) {
            let distance = spelling_distance(&name.to_lowercase(), &field.name.to_lowercase());
            if distance <= name.len() / 2 && distance + penalty <= MOST_EDITS {
                near.push((distance + penalty, format!("the column \"{table}.{}\"", field.name)));
            }
        }
    }
    let least = near.iter().map(|(distance, _)| *distance).min();
    let nearest: Vec<String> =
        near.into_iter().filter(|(distance, _)| Some(*distance) == least).map(|it| it.1).collect();
    match nearest.len() {
        1 | 2 => error.with_hint(format!("Perhaps you meant to reference {}.", nearest.join(" or "))),
        _ => error,
    }
}
