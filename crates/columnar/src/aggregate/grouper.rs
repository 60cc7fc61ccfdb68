//! Numbers the distinct keys of some rows 1, 2, 3... in the order in which they first appear.
//!
//! Each column of the key becomes a code of a few bits: an integer's distance from its least value, or else its code
//! in a dictionary. The codes are packed into one 64-bit word, so that a row takes one lookup however many columns
//! there are. For `(month, origin)` the word has 4 + 32 bits. When it is full, it is itself replaced by a 32-bit code.
//! A word of few bits indexes an array, with no hashing at all. Words that never fall need no table either, so none is
//! made until one does.

use arrow::array::{ArrayRef, BooleanBufferBuilder};
use arrow::buffer::BooleanBuffer;
use weir_types::{Result, Type, error};

use crate::batch::Batch;
use crate::dictionary::{Dictionary, IdTable, as_bytes, take_id};
use crate::kernel::{Active, Vector, key};
use crate::lanes;
use crate::run::Run;
use crate::shape::{Shape, Span};

/// The group of the rows that do not count. Giving them one spares the aggregates a test for each row.
pub const NO_GROUP: u32 = 0;
/// Far enough below where 32-bit codes run out for one more batch of any size.
pub const MOST_GROUPS: u32 = 1 << 30;

const CODE_BITS: u32 = 32;
/// An array of 64 MB.
const MOST_DIRECT_BITS: u32 = 24;

pub struct Grouper {
    columns: Vec<Coder>,
    ids: Ids,
    /// The length of an array that the words index, if that is worth having.
    direct: Option<usize>,
    next: u32,
    /// The key of each group as it was first spelled: `1.0` and `1.00` are one group.
    keys: Vec<Batch>,
    key_bytes: usize,
}

struct Coder {
    key: Vector,
    bits: u32,
    codes: Codes,
    /// If the word so far has no room for this column: a code for each such word, and the next one to give.
    squeeze: Option<(IdTable<u64>, u32)>,
}

enum Codes {
    /// The least value, and the code of null.
    Offsets(i64, u64),
    Dictionary(Box<Dictionary>),
}

enum Ids {
    /// The word of each group.
    Ascending(Vec<u64>),
    Direct(Vec<u32>),
    Hashed(IdTable<u64>),
}

impl Grouper {
    /// `rows` is about how many will come, which is what an array must be worth clearing for.
    pub fn new(shapes: &[Shape], rows: f64) -> Grouper {
        let (mut columns, mut used) = (Vec::new(), 0);
        for (position, shape) in shapes.iter().enumerate() {
            let room = if position == 0 { u64::BITS } else { CODE_BITS };
            let mut column = Coder::new(key(Vector::column(position, *shape)), room);
            if used + column.bits > u64::BITS {
                (column.squeeze, used) = (Some(Default::default()), CODE_BITS);
            }
            used += column.bits;
            columns.push(column);
        }
        let direct = used <= MOST_DIRECT_BITS && f64::from(1u32 << used) <= (rows * 4.0).max(4096.0);
        let (ids, direct) = (Ids::Ascending(Vec::new()), direct.then(|| 1 << used));
        Grouper { columns, ids, direct, next: NO_GROUP + 1, keys: Vec::new(), key_bytes: 0 }
    }

    pub fn groups(&self) -> usize {
        self.next as usize - 1
    }

    pub fn size(&self) -> usize {
        let ids = match &self.ids {
            Ids::Ascending(words) => words.capacity() * size_of::<u64>(),
            Ids::Direct(ids) => size_of_val(ids.as_slice()),
            Ids::Hashed(ids) => ids.size(),
        };
        ids + self.key_bytes + self.columns.iter().map(Coder::size).sum::<usize>()
    }

    /// If the words of both ascend, and on from its own to those of a `later` one: how many groups both have, 0 or 1.
    pub fn overlap(&self, later: &Grouper) -> Option<usize> {
        let (Ids::Ascending(own), Ids::Ascending(other)) = (&self.ids, &later.ids) else { return None };
        let are_comparable =
            self.columns.iter().all(|it| it.squeeze.is_none() && matches!(it.codes, Codes::Offsets(..)));
        let (last, first) = (own.last()?, other.first()?);
        (are_comparable && last <= first).then_some(usize::from(last == first))
    }

    /// Whether a word that does not come in order is looked up by its hash.
    pub fn hashes(&self) -> bool {
        self.direct.is_none()
    }

    pub fn keys(&self) -> &[Batch] {
        &self.keys
    }

    /// The key of each group, in order.
    pub fn into_keys(self) -> Vec<Batch> {
        self.keys
    }

    /// The group of each row. The keys of new groups are kept.
    pub fn assign(&mut self, keys: &Batch, active: Active, run: &Run) -> Result<Vec<u32>> {
        let (ids, firsts) = self.number(keys, active, run)?;
        if !firsts.is_empty() {
            let new = keys.take(firsts)?.detached();
            self.key_bytes += new.size();
            self.keys.push(new);
        }
        Ok(ids)
    }

    /// Of `rows`, whose keys are `keys`, those that are the first of their group.
    pub fn firsts(&mut self, keys: &Batch, rows: &Batch, run: &Run) -> Result<Batch> {
        rows.take(self.number(keys, None, run)?.1)
    }

    /// The group of each row, and the first row of each new group. Rows that a join has made of one row come together, so
    /// where codes are dear, only the first of each run of equal keys is looked up.
    fn number(&mut self, keys: &Batch, active: Active, run: &Run) -> Result<(Vec<u32>, Vec<u32>)> {
        let Some(starts) = self.is_dear().then(|| run_starts(keys, active)).flatten() else {
            return self.number_each(keys, active, run);
        };
        let heads = Vec::from_iter(starts.set_indices_u32());
        let (of_heads, firsts) = self.number_each(&keys.take(heads.clone())?, None, run)?;
        let (mut ids, mut runs) = (vec![NO_GROUP; keys.rows], 0);
        let visit = |row: usize| {
            runs += usize::from(starts.value(row));
            ids[row] = of_heads[runs - 1];
        };
        match active {
            None => (0..keys.rows).for_each(visit),
            Some(active) => active.set_indices().for_each(visit),
        }
        Ok((ids, firsts.iter().map(|first| heads[*first as usize]).collect()))
    }

    fn is_dear(&self) -> bool {
        self.columns.iter().any(|column| column.squeeze.is_some())
    }

    fn number_each(&mut self, keys: &Batch, active: Active, run: &Run) -> Result<(Vec<u32>, Vec<u32>)> {
        if self.next > MOST_GROUPS || self.columns.iter().any(Coder::is_full) {
            return Err(error!(PROGRAM_LIMIT_EXCEEDED, "there are more than {MOST_GROUPS} groups"));
        }
        let (mut words, mut frame) = (vec![0u64; keys.rows], keys.frame(run));
        for column in &mut self.columns {
            let array = column.key.evaluate(&mut frame, active)?;
            column.append(&array, &mut words)?;
        }
        if let Ids::Ascending(known) = &self.ids
            && !ascend(known.last().copied().unwrap_or(0), &words, active)
        {
            self.ids = Ids::table(known, self.direct);
        }
        let mut next = self.next;
        let ids = match &mut self.ids {
            Ids::Ascending(known) => {
                let (ids, firsts) = number_runs(known, &words, active);
                self.next += firsts.len() as u32;
                return Ok((ids, firsts));
            }
            Ids::Hashed(table) => look_up(&words, active, |word| table.intern(word, &mut next)),
            Ids::Direct(ids) => look_up(&words, active, |word| {
                let id = &mut ids[word as usize];
                if *id == NO_GROUP {
                    *id = take_id(&mut next);
                }
                *id
            }),
        };
        let mut rest = (0..).zip(&ids);
        let firsts = (self.next..next).filter_map(|new| Some(rest.find(|(_, id)| **id == new)?.0)).collect();
        self.next = next;
        Ok((ids, firsts))
    }
}

impl Ids {
    fn table(words: &[u64], direct: Option<usize>) -> Ids {
        let Some(len) = direct else {
            let (mut table, mut next) = (IdTable::default(), NO_GROUP + 1);
            words.iter().for_each(|word| _ = table.intern(*word, &mut next));
            return Ids::Hashed(table);
        };
        let mut ids = vec![NO_GROUP; len];
        words.iter().zip(NO_GROUP + 1..).for_each(|(word, id)| ids[*word as usize] = id);
        Ids::Direct(ids)
    }
}

impl Coder {
    fn new(key: Vector, room: u32) -> Coder {
        let span = if key.shape.ty == Type::Bool { Some(Span::new(0, 1)) } else { key.shape.span };
        if let Some(span) = span.filter(|span| Span::BIGINT.covers(*span)) {
            let greatest = (span.max - span.min) as u128 + u128::from(key.shape.nullable);
            let bits = u128::BITS - greatest.leading_zeros();
            if bits <= room {
                return Coder { key, bits, codes: Codes::Offsets(span.min as i64, greatest as u64), squeeze: None };
            }
        }
        Coder { key, bits: CODE_BITS, codes: Codes::Dictionary(Box::default()), squeeze: None }
    }

    /// Shifts each word up, and puts the code of the row's value beneath.
    fn append(&mut self, array: &ArrayRef, words: &mut [u64]) -> Result<()> {
        if let Some((table, next)) = &mut self.squeeze {
            words.iter_mut().for_each(|word| *word = table.intern(*word, next).into());
        }
        // Only the first column can have 64 bits, and the words are then still zero.
        let (shift, mask) = (self.bits % u64::BITS, !u64::MAX.unbounded_shl(self.bits));
        match &mut self.codes {
            Codes::Dictionary(dictionary) => {
                let codes = dictionary.codes(array)?;
                words.iter_mut().zip(codes).for_each(|(word, code)| *word = (*word << CODE_BITS) | u64::from(code));
            }
            &mut Codes::Offsets(least, null) => {
                for (word, value) in words.iter_mut().zip(lanes::read::<i64>(array)?.iter()) {
                    *word = (*word << shift) | (value.wrapping_sub(least) as u64 & mask);
                }
                if let Some(valid) = lanes::valid(array) {
                    (!valid).set_indices().for_each(|row| words[row] = (words[row] & !mask) | null);
                }
            }
        }
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.squeeze.as_ref().is_some_and(|(_, next)| *next > MOST_GROUPS)
            || matches!(&self.codes, Codes::Dictionary(dictionary) if dictionary.is_half_full())
    }

    fn size(&self) -> usize {
        let dictionary = if let Codes::Dictionary(dictionary) = &self.codes { dictionary.size() } else { 0 };
        dictionary + self.squeeze.as_ref().map_or(0, |(table, _)| table.size())
    }
}

#[inline]
fn look_up(words: &[u64], active: Option<&BooleanBuffer>, mut id_of: impl FnMut(u64) -> u32) -> Vec<u32> {
    let Some(active) = active else { return words.iter().map(|word| id_of(*word)).collect() };
    let mut ids = vec![NO_GROUP; words.len()];
    for row in active.set_indices() {
        ids[row] = id_of(words[row]);
    }
    ids
}

/// The active rows whose keys are not the very same as those of an active row just before, unless most are such.
fn run_starts(keys: &Batch, active: Active) -> Option<BooleanBuffer> {
    let rest = keys.rows.checked_sub(1)?;
    let pairs = |bits: &BooleanBuffer| (bits.slice(0, rest), bits.slice(1, rest));
    let mut same = active.map(pairs).map_or_else(|| BooleanBuffer::new_set(rest), |(before, own)| &before & &own);
    for column in &keys.columns {
        let equal = match as_bytes(column) {
            Some(strings) => lanes::test_pairs(&strings.views()[..rest], &strings.views()[1..], |a, b| a == b),
            None if column.data_type().is_floating() || column.data_type().primitive_width() > Some(8) => return None,
            None => {
                let values = lanes::read::<i64>(column).ok()?;
                lanes::test_pairs(&values[..rest], &values[1..], |a, b| a == b)
            }
        };
        same = &same & &equal;
        lanes::valid(column).map(pairs).into_iter().for_each(|(before, own)| same = &same & &!&(&before ^ &own));
        if same.count_set_bits() * 4 < rest {
            return None;
        }
    }
    let mut starts = BooleanBufferBuilder::new(keys.rows);
    starts.append(true);
    starts.append_buffer(&!&same);
    lanes::both(Some(&starts.finish()), active)
}

fn ascend(from: u64, words: &[u64], active: Active) -> bool {
    match active {
        None => words.first().is_none_or(|first| from <= *first) && words.is_sorted(),
        Some(active) => std::iter::once(from).chain(active.set_indices().map(|row| words[row])).is_sorted(),
    }
}

/// The group of each row and the first row of each new group, where `known` has the words of the groups so far. Whether a
/// row starts one cannot be predicted, so this does not branch on it.
fn number_runs(known: &mut Vec<u64>, words: &[u64], active: Active) -> (Vec<u32>, Vec<u32>) {
    let (mut ids, mut firsts, mut count) = (vec![NO_GROUP; words.len()], vec![0; words.len() + 1], 0);
    let (before, mut last) = (known.len(), known.last().copied());
    let visit = |row: usize| {
        firsts[count] = row as u32;
        count += usize::from(last.replace(words[row]) != Some(words[row]));
        ids[row] = (before + count) as u32;
    };
    match active {
        None => (0..words.len()).for_each(visit),
        Some(active) => active.set_indices().for_each(visit),
    }
    firsts.truncate(count);
    known.extend(firsts.iter().map(|row| words[*row as usize]));
    (ids, firsts)
}
