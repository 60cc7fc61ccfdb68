//! PostgreSQL's hash functions, which applications use to number advisory locks and to pick shards.
//!
//! The hash is Bob Jenkins's lookup3, with PostgreSQL's own start and last word, as on a little-endian machine.

use weir_types::{Result, Type, Value};

use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("hashtext|hashname(string text) -> int4", |a, call| hash(a.text(0)?.as_bytes(), 0, call))
        .about("A hash of a string.")
        .example("hashtext('abc')", "-785388649"),
    scalar("hashbpchar(string bpchar) -> int4", |a, call| hash(a.text(0)?.trim_end_matches(' ').as_bytes(), 0, call))
        .about("A hash of a string, without its padding.")
        .example("hashbpchar('abc  ')", "-785388649"),
    scalar("hashtextextended(string text, seed int8) -> int8", |a, call| hash(a.text(0)?.as_bytes(), a.int(1)?, call))
        .about("A hash of a string in 64 bits.")
        .example("hashtextextended('abc', 0)::bit(32)::int", "-785388649"),
    scalar("hashint2|hashint4|hashint8(value int8) -> int4", |a, call| hash(&folded(a.int(0)?), 0, call))
        .about("A hash of an integer, whatever its type.")
        .example("hashint4(1)", "-1905060026"),
    scalar("hashint2extended|hashint4extended|hashint8extended(value int8, seed int8) -> int8", |a, call| {
        hash(&folded(a.int(0)?), a.int(1)?, call)
    })
    .about("A hash of an integer in 64 bits.")
    .example("hashint8extended(1, 0)::bit(32)::int", "-1905060026"),
    scalar("uuid_hash(value uuid) -> int4", |a, call| hash(&a.uuid(0)?.0, 0, call))
        .about("A hash of an identifier.")
        .example("uuid_hash('00000000-0000-0000-0000-000000000000')", "1353656403"),
];

/// Both halves in four bytes, which are the lower half alone if that holds the number.
fn folded(int: i64) -> [u8; 4] {
    (int as u32 ^ (if int < 0 { !int } else { int } >> 32) as u32).to_le_bytes()
}

fn hash(bytes: &[u8], seed: i64, call: &Call) -> Result<Value> {
    let mut state = [0x9e37_79b9u32.wrapping_add(bytes.len() as u32).wrapping_add(3_923_095); 3];
    if seed != 0 {
        add(&mut state, [(seed >> 32) as u32, seed as u32, 0]);
        mix(&mut state);
    }
    let (blocks, rest) = bytes.as_chunks::<12>();
    for block in blocks {
        add(&mut state, words(block));
        mix(&mut state);
    }
    let [first, second, third] = words(rest);
    add(&mut state, [first, second, third << 8]);
    for (step, turn) in [14, 11, 25, 16, 4, 14, 24].into_iter().enumerate() {
        let (target, source) = ((step + 2) % 3, state[(step + 1) % 3]);
        state[target] = (state[target] ^ source).wrapping_sub(source.rotate_left(turn));
    }
    let [_, high, low] = state.map(i64::from);
    Ok(if call.ty == Type::Int4 { (low as i32).into() } else { (high << 32 | low).into() })
}

fn words(bytes: &[u8]) -> [u32; 3] {
    std::array::from_fn(|word| u32::from_le_bytes(std::array::from_fn(|at| *bytes.get(4 * word + at).unwrap_or(&0))))
}

fn add(state: &mut [u32; 3], words: [u32; 3]) {
    state.iter_mut().zip(words).for_each(|(known, word)| *known = known.wrapping_add(word));
}

fn mix(state: &mut [u32; 3]) {
    for (step, turn) in [4, 6, 8, 16, 19, 4].into_iter().enumerate() {
        let [target, next, source] = [step, step + 1, step + 2].map(|at| at % 3);
        state[target] = state[target].wrapping_sub(state[source]) ^ state[source].rotate_left(turn);
        state[source] = state[source].wrapping_add(state[next]);
    }
}
