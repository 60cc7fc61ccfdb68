//! The model as bytes. Numbers are little-endian.
//!
//! | part | form |
//! |---|---|
//! | header | `WTAG`, the version (`u8`), the counts of labels (`u8`), joints (`u16`) and features (`u32`), the unit (`f32`) |
//! | each label | its name's length (`u8`), and the name |
//! | each joint, label and next label | a weight (`i16`) |
//! | each feature, by key | its key (`u32`), a bit for each label whose weight is not zero, and those weights (`i8`) |

use std::fmt;

use crate::{Labels, Model};

const MAGIC: [u8; 4] = *b"WTAG";
const VERSION: u8 = 1;

/// Why bytes are not a model.
#[derive(Debug, PartialEq, Eq)]
pub enum Unreadable {
    Version(u8),
    Damaged,
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Version(version) => write!(f, "the model has format version {version}, not {VERSION}"),
            Self::Damaged => f.write_str("the bytes are not a whole model"),
        }
    }
}

impl std::error::Error for Unreadable {}

impl Model {
    pub fn to_bytes(&self) -> Vec<u8> {
        let count = self.names.len();
        let mut bytes = MAGIC.to_vec();
        bytes.extend([VERSION, count as u8]);
        bytes.extend((self.joints as u16).to_le_bytes());
        bytes.extend((self.features() as u32).to_le_bytes());
        bytes.extend(self.unit.to_le_bytes());
        for name in &self.names {
            bytes.push(name.len() as u8);
            bytes.extend(name.bytes());
        }
        for at in 0..self.joints * count {
            let moves = &self.moves_from(at / count, at % count).as_flattened()[..count];
            bytes.extend(moves.iter().flat_map(|&weight| (weight as i16).to_le_bytes()));
        }
        let mut features: Vec<_> = self.weights().collect();
        features.sort_unstable();
        for (key, weights) in features {
            let present = weights.iter().rev().fold(0, |bits, &weight| bits << 1 | u64::from(weight != 0));
            bytes.extend(key.to_le_bytes());
            bytes.extend(&present.to_le_bytes()[..count.div_ceil(8)]);
            bytes.extend(weights.iter().filter(|&&weight| weight != 0).map(|&weight| weight as u8));
        }
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Unreadable> {
        match bytes.strip_prefix(&MAGIC) {
            Some([VERSION, rest @ ..]) => read(Reader(rest)).ok_or(Unreadable::Damaged),
            Some([version, ..]) => Err(Unreadable::Version(*version)),
            _ => Err(Unreadable::Damaged),
        }
    }
}

fn read(mut reader: Reader<'_>) -> Option<Model> {
    let count = usize::from(reader.byte()?);
    let joints = usize::from(u16::from_le_bytes(reader.array()?));
    let features = u32::from_le_bytes(reader.array()?) as usize;
    let unit = f32::from_le_bytes(reader.array()?);
    if !(1..=Labels::MOST).contains(&count) || joints == 0 || features > reader.0.len() {
        return None;
    }
    let name = |_| {
        let length = reader.byte()?;
        String::from_utf8(reader.take(length.into())?.to_vec()).ok()
    };
    let names = (0..count).map(name).collect::<Option<_>>()?;
    let moves = reader.take(joints * count * count * 2)?.as_chunks().0.iter().map(|&pair| i16::from_le_bytes(pair));
    let (mut model, mut last_key) = (Model::new(names, unit, &moves.collect::<Vec<_>>(), features), 0);
    for _ in 0..features {
        let key = u32::from_le_bytes(reader.array()?);
        if key <= std::mem::replace(&mut last_key, key) {
            return None;
        }
        let mut present =
            reader.take(count.div_ceil(8))?.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let weights = model.insert(key);
        while present != 0 {
            *weights.get_mut(present.trailing_zeros() as usize)? = reader.byte()? as i8;
            present &= present - 1;
        }
    }
    reader.0.is_empty().then_some(model)
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }
}
