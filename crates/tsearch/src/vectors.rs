//! Making a `tsvector` of others.

use weir_types::search::{Entry, LAST_POSITION, Position, TsVector, VectorBuilder};
use weir_types::{Result, Value};

/// The second's positions come after the first's.
pub fn concatenate(first: TsVector, second: TsVector) -> Result<Value> {
    let ends = first.entries().filter_map(|entry| entry.positions().next_back());
    let shift = usize::from(ends.map(Position::place).max().unwrap_or(0));
    let (mut lefts, mut rights) = (first.entries().peekable(), second.entries().peekable());
    let mut builder = VectorBuilder::default();
    while let Some(lexeme) = lefts.peek().into_iter().chain(rights.peek()).map(|entry| entry.lexeme).min() {
        let own = lefts.next_if(|entry| entry.lexeme == lexeme).into_iter().flat_map(Entry::positions);
        let added = rights.next_if(|entry| entry.lexeme == lexeme).into_iter().flat_map(Entry::positions);
        let added = added.map(|position| Position::new(usize::from(position.place()) + shift, position.weight()));
        let mut is_full = false;
        let has_room = |position: &Position| !std::mem::replace(&mut is_full, position.place() == LAST_POSITION);
        builder.push(lexeme, own.chain(added).take_while(has_room))?;
    }
    Ok(builder.finish())
}

/// Keeps the lexemes for which `edit` gives positions, with those.
pub fn edited<'a, P: IntoIterator<Item = Position>>(
    vector: TsVector<'a>,
    mut edit: impl FnMut(Entry<'a>) -> Option<P>,
) -> Result<Value> {
    let mut builder = VectorBuilder::default();
    for entry in vector.entries() {
        edit(entry).map_or(Ok(()), |positions| builder.push(entry.lexeme, positions))?;
    }
    Ok(builder.finish())
}
