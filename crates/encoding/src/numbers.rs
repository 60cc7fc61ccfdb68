//! A list of 64-bit integers, in the smallest of four encodings. All arithmetic wraps, so each can hold any values.

use std::ops::Range;

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use foldhash::fast::RandomState;
use hashbrown::HashMap;
use weir_types::Result;
use weir_types::cpu::vectorised;
use weir_types::stored::{get_signed, put_signed, put_varint};

use crate::bits::{Bits, LANES, each_lane, width_of};
use crate::runs::Runs;
use crate::{Selection, get_byte, get_count, malformed, require};

/// The rows that share an anchor, which so costs each half a bit.
const STRETCH: usize = 8 * LANES;
/// A dictionary of more would not stay in the first-level cache.
const MOST_ENTRIES: usize = 1024;
/// With fewer than one row in this many selected, finding each is quicker than unpacking all.
const SPARSE: usize = 8;

const PACKED: u8 = 0;
const DELTA: u8 = 1;
const DICTIONARY: u8 = 2;
const RUNS: u8 = 3;

#[derive(Clone)]
pub enum Numbers {
    /// Each is `base` plus its offset.
    Packed {
        base: i64,
        offsets: Bits,
    },
    /// For keys and times that rise or fall. Each is its stretch's anchor, plus `step` for each row before it in the
    /// stretch, plus its offset. Unlike differences between neighbours, that needs no other row to be read.
    Delta {
        step: i64,
        anchors: Vec<i64>,
        offsets: Bits,
    },
    /// The entries ascend.
    Dictionary {
        entries: Box<[i64]>,
        codes: Bits,
    },
    Runs(Runs),
}

impl Numbers {
    /// There is at least one value.
    pub fn new(values: &[i64]) -> Numbers {
        vectorised(
            #[inline(always)]
            || Numbers::smallest(values),
        )
    }

    #[inline(always)]
    fn smallest(values: &[i64]) -> Numbers {
        let (base, greatest) = extremes(values.iter().copied());
        let (len, width) = (values.len(), width_of(greatest.wrapping_sub(base) as u64));
        let packed = || Numbers::Packed { base, offsets: Bits::pack(values, base, width) };
        if width == 0 {
            return packed();
        }
        // The others are slower to read, so they must save a quarter.
        let mut best = (len * width * 3 / 4, PACKED);
        let runs = 1 + values.iter().zip(&values[1..]).filter(|(a, b)| a != b).count();
        best = best.min((Runs::bits_for(len, runs, width), RUNS));
        let step = slope(values);
        let delta_width = delta_width(values, step);
        best = best.min((delta_width * len + len.div_ceil(STRETCH) * 64, DELTA));
        let most_entries = MOST_ENTRIES.min(1 << (best.0 / len).min(32)).min(best.0 / 64);
        if let Some(dictionary) = dictionary(values, most_entries).filter(|it| it.bytes() * 8 < best.0) {
            return dictionary;
        }
        match best.1 {
            RUNS => Numbers::Runs(Runs::new(values, base, width)),
            DELTA => {
                let mut anchors = Vec::with_capacity(len.div_ceil(STRETCH));
                let offsets = delta_offsets(0, values, step, &mut anchors);
                Numbers::Delta { step, anchors, offsets: Bits::pack(&offsets, 0, delta_width) }
            }
            _ => packed(),
        }
    }

    pub fn counting(first: i64, len: usize) -> Numbers {
        let anchors = (0..len).step_by(STRETCH).map(|row| first.wrapping_add(row as i64)).collect();
        Numbers::Delta { step: 1, anchors, offsets: Bits::pack(&[], 0, 0) }
    }

    /// Its `len` rows and then `values`. If those fit its encoding, as keys that arrive in order do, the old rows are
    /// copied as they are.
    pub fn appended(&self, len: usize, values: &[i64]) -> Numbers {
        let extended = |bits: &Bits, values: &[i64], base: i64| {
            values.iter().all(|value| bits.can_hold(value.wrapping_sub(base))).then(|| {
                let mut bits = bits.clone();
                bits.extend(len, values, base);
                bits
            })
        };
        let in_place = match self {
            // What was chosen for a few rows is not kept for many more.
            _ if values.len() > 4 * len => None,
            Numbers::Packed { base, offsets } if values.iter().all(|value| value >= base) => {
                extended(offsets, values, *base).map(|offsets| Numbers::Packed { base: *base, offsets })
            }
            Numbers::Delta { step, anchors, offsets } => {
                let mut anchors = anchors.clone();
                let offsets = extended(offsets, &delta_offsets(len, values, *step, &mut anchors), 0);
                anchors.shrink_to_fit();
                offsets.map(|offsets| Numbers::Delta { step: *step, anchors, offsets })
            }
            _ => None,
        };
        in_place.unwrap_or_else(|| Numbers::new(&[&self.unpack(0..len, |value| value), values].concat()))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Numbers::Packed { offsets, .. } if offsets.width() == 0 => "constant",
            Numbers::Packed { .. } => "packed",
            Numbers::Delta { .. } => "delta",
            Numbers::Dictionary { .. } => "dictionary",
            Numbers::Runs(_) => "runs",
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Numbers::Packed { offsets, .. } => offsets.bytes(),
            Numbers::Delta { anchors, offsets, .. } => size_of_val(&anchors[..]) + offsets.bytes(),
            Numbers::Dictionary { entries, codes } => size_of_val(&**entries) + codes.bytes(),
            Numbers::Runs(runs) => runs.bytes(),
        }
    }

    #[inline]
    pub fn get(&self, row: usize) -> i64 {
        match self {
            Numbers::Packed { base, offsets } => base.wrapping_add(offsets.get(row)),
            Numbers::Delta { step, anchors, offsets } => {
                anchors[row / STRETCH].wrapping_add(rise(*step, row)).wrapping_add(offsets.get(row))
            }
            Numbers::Dictionary { entries, codes } => entries[codes.get(row) as usize],
            Numbers::Runs(runs) => runs.get(row),
        }
    }

    /// The least and the greatest of its `len` rows.
    pub fn extremes(&self, len: usize) -> (i64, i64) {
        let is_far_from_top = |anchor: &i64| anchor.checked_add(STRETCH as i64).is_some();
        match self {
            Numbers::Packed { base, offsets } if offsets.width() == 0 => (*base, *base),
            Numbers::Dictionary { entries, .. } => extremes(entries.iter().copied()),
            Numbers::Delta { step: 1, anchors, offsets }
                if offsets.width() == 0 && anchors.iter().all(is_far_from_top) =>
            {
                let ends = (0..len).step_by(STRETCH).flat_map(|row| [row, (row + STRETCH).min(len) - 1]);
                extremes(ends.map(|row| self.get(row)))
            }
            _ => extremes(self.unpack(0..len, |value| value).into_iter()),
        }
    }

    #[inline]
    pub fn select<T: Copy + Default>(&self, selection: &Selection<'_>, cast: impl Fn(i64) -> T) -> Vec<T> {
        let Selection { rows, picks } = selection;
        // A run is found by a search.
        let sparse = if let Numbers::Runs(_) = self { 4 * SPARSE } else { SPARSE };
        match picks {
            None => self.unpack(rows.clone(), cast),
            Some(picks) if picks.len() * sparse < rows.len() => {
                let picked = picks.iter().map(|pick| rows.start + *pick as usize);
                match self {
                    Numbers::Packed { base, offsets } => {
                        picked.map(|row| cast(base.wrapping_add(offsets.get(row)))).collect()
                    }
                    _ => picked.map(|row| cast(self.get(row))).collect(),
                }
            }
            Some(picks) => {
                let all = self.unpack(rows.clone(), cast);
                picks.iter().map(|pick| all[*pick as usize]).collect()
            }
        }
    }

    pub fn unpack<T: Copy + Default>(&self, rows: Range<usize>, cast: impl Fn(i64) -> T) -> Vec<T> {
        match self {
            Numbers::Packed { base, offsets } => {
                offsets.unpack(rows, |_, line| each_lane(|lane| cast(base.wrapping_add(line[lane]))))
            }
            Numbers::Delta { step, anchors, offsets } => {
                let ramp: [i64; LANES] = each_lane(|lane| rise(*step, lane));
                offsets.unpack(rows, |row, line| {
                    let first = anchors[row / STRETCH].wrapping_add(rise(*step, row));
                    each_lane(|lane| cast(first.wrapping_add(ramp[lane]).wrapping_add(line[lane])))
                })
            }
            Numbers::Dictionary { entries, codes } => {
                // A table of a fixed size spares each lookup its check.
                let mut table = [cast(0); MOST_ENTRIES];
                table.iter_mut().zip(entries).for_each(|(slot, entry)| *slot = cast(*entry));
                let codes = codes.unpack(rows, |_, line| each_lane(|lane| line[lane] as u32));
                codes.iter().map(|code| table[*code as usize % MOST_ENTRIES]).collect()
            }
            Numbers::Runs(runs) => {
                let mut values = Vec::with_capacity(rows.len());
                runs.each(rows, |value, len| values.resize(values.len() + len, cast(value)));
                values
            }
        }
    }

    /// Which rows lie from `least` to `greatest`, if that can be told without unpacking them.
    pub fn within(&self, rows: Range<usize>, least: i64, greatest: i64) -> Option<BooleanBuffer> {
        match self {
            Numbers::Packed { base, offsets } => {
                let offset = |value: i64| i128::from(value) - i128::from(*base);
                offsets.within(rows, offset(least), offset(greatest))
            }
            Numbers::Delta { .. } => None,
            Numbers::Dictionary { entries, codes } => {
                let first = entries.partition_point(|entry| *entry < least);
                let end = entries.partition_point(|entry| *entry <= greatest);
                codes.within(rows, first as i128, end as i128 - 1)
            }
            Numbers::Runs(runs) => {
                let mut truths = BooleanBufferBuilder::new(rows.len());
                runs.each(rows, |value, len| truths.append_n(len, (least..=greatest).contains(&value)));
                Some(truths.finish())
            }
        }
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        match self {
            Numbers::Packed { base, offsets } => {
                out.push(PACKED);
                put_signed(*base, out);
                offsets.write(out);
            }
            Numbers::Delta { step, anchors, offsets } => {
                out.push(DELTA);
                put_signed(*step, out);
                put_differences(anchors, out);
                offsets.write(out);
            }
            Numbers::Dictionary { entries, codes } => {
                out.push(DICTIONARY);
                put_varint(entries.len() as u64, out);
                put_differences(entries, out);
                codes.write(out);
            }
            Numbers::Runs(runs) => {
                out.push(RUNS);
                runs.write(out);
            }
        }
    }

    pub fn read(len: usize, input: &mut &[u8]) -> Result<Numbers> {
        Ok(match get_byte(input)? {
            PACKED => Numbers::Packed { base: get_signed(input)?, offsets: Bits::read(len, input)? },
            DELTA => {
                let (step, anchors) = (get_signed(input)?, get_differences(len.div_ceil(STRETCH), input)?);
                Numbers::Delta { step, anchors, offsets: Bits::read(len, input)? }
            }
            DICTIONARY => {
                let count = get_count(input, MOST_ENTRIES)?;
                let (entries, codes) = (get_differences(count, input)?, Bits::read(len, input)?);
                let known = codes.within(0..len, 0, count as i128 - 1).map(|known| known.count_set_bits());
                require(known == Some(len) && entries.is_sorted_by(|a, b| a < b))?;
                Numbers::Dictionary { entries: entries.into(), codes }
            }
            RUNS => Numbers::Runs(Runs::read(len, input)?),
            _ => return Err(malformed()),
        })
    }
}

#[inline(always)]
fn extremes(values: impl Iterator<Item = i64>) -> (i64, i64) {
    values.fold((i64::MAX, i64::MIN), |(least, greatest), value| (least.min(value), greatest.max(value)))
}

/// The mean step from one row to the next, rounded.
fn slope(values: &[i64]) -> i64 {
    let (change, steps) = (i128::from(values[values.len() - 1]) - i128::from(values[0]), values.len() as i128 - 1);
    (change + steps / 2).div_euclid(steps) as i64
}

#[inline]
fn rise(step: i64, row: usize) -> i64 {
    step.wrapping_mul((row % STRETCH) as i64)
}

#[inline]
fn levelled(first_row: usize, values: &[i64], step: i64) -> impl Iterator<Item = i64> {
    values.iter().zip(first_row..).map(move |(value, row)| value.wrapping_sub(rise(step, row)))
}

#[inline(always)]
fn delta_width(values: &[i64], step: i64) -> usize {
    let (ramp, mut all): ([i64; STRETCH], _) = (std::array::from_fn(|row| rise(step, row)), 0);
    for stretch in values.chunks(STRETCH) {
        let (least, greatest) = extremes(stretch.iter().zip(&ramp).map(|(value, rise)| value.wrapping_sub(*rise)));
        all |= greatest.wrapping_sub(least) as u64;
    }
    width_of(all)
}

/// The offsets of `values`, which come after `len` rows. Adds the anchors of the stretches that they start.
fn delta_offsets(len: usize, values: &[i64], step: i64, anchors: &mut Vec<i64>) -> Vec<i64> {
    let mut offsets: Vec<i64> = levelled(len, values, step).collect();
    let (head, rest) = offsets.split_at_mut(values.len().min(len.next_multiple_of(STRETCH) - len));
    head.iter_mut().for_each(|offset| *offset = offset.wrapping_sub(anchors[len / STRETCH]));
    for stretch in rest.chunks_mut(STRETCH) {
        let (anchor, _) = extremes(stretch.iter().copied());
        stretch.iter_mut().for_each(|offset| *offset = offset.wrapping_sub(anchor));
        anchors.push(anchor);
    }
    offsets
}

/// Gives up as soon as it has met more than `most` distinct values.
fn dictionary(values: &[i64], most: usize) -> Option<Numbers> {
    let mut known = HashMap::<i64, usize, RandomState>::default();
    let mut codes = Vec::with_capacity(values.len());
    for value in values {
        let next = known.len();
        codes.push(*known.entry(*value).or_insert(next) as i64);
        if known.len() > most {
            return None;
        }
    }
    let mut entries: Vec<i64> = known.keys().copied().collect();
    entries.sort_unstable();
    let mut ranks = vec![0; entries.len()];
    entries.iter().zip(0..).for_each(|(entry, rank)| ranks[known[entry]] = rank);
    codes.iter_mut().for_each(|code| *code = ranks[*code as usize]);
    let codes = Bits::pack(&codes, 0, width_of(entries.len() as u64 - 1));
    Some(Numbers::Dictionary { entries: entries.into(), codes })
}

fn put_differences(values: &[i64], out: &mut Vec<u8>) {
    let befores = std::iter::once(&0).chain(values);
    values.iter().zip(befores).for_each(|(value, before)| put_signed(value.wrapping_sub(*before), out));
}

fn get_differences(count: usize, input: &mut &[u8]) -> Result<Vec<i64>> {
    let (mut values, mut value) = (Vec::with_capacity(count), 0i64);
    for _ in 0..count {
        value = value.wrapping_add(get_signed(input)?);
        values.push(value);
    }
    Ok(values)
}
