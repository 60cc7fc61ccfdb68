//! FSST: a table of up to 255 symbols of one to eight bytes, each of which one byte stands for.
//!
//! Every string is compressed by itself, so any one can be read alone. The `fsst` crate chooses the symbols and
//! compresses. Expanding is done here, in safe code, since the codes may have come from a file.

use fsst::Compressor;
use weir_types::Result;
use weir_types::stored::{get_bytes, put_bytes};

use crate::{get_byte, malformed, require};

/// Says that the next byte stands for itself.
const ESCAPE: u8 = 255;
const LONGEST: usize = 8;
/// Training takes about a millisecond and the table 2 kB, which less text than this does not repay.
const FEWEST_BYTES: usize = 16 << 10;
const SAMPLED_STRINGS: usize = 512;

#[derive(Clone)]
pub struct Symbols {
    count: u8,
    /// By code, padded with zeros.
    bytes: [[u8; LONGEST]; 256],
    lens: [u8; 256],
}

/// `None` unless a sample of `strings` shrinks by one part in `parts`.
pub fn train(strings: &[&[u8]], parts: usize) -> Option<Compressor> {
    if strings.iter().map(|string| string.len()).sum::<usize>() < FEWEST_BYTES {
        return None;
    }
    let present = || strings.iter().filter(|string| !string.is_empty());
    let sampled = present().step_by(present().count().div_ceil(SAMPLED_STRINGS));
    let sample: Vec<&[u8]> = sampled.map(|string| &string[..string.len().min(FEWEST_BYTES)]).collect();
    let compressor = Compressor::train(&sample);
    let sizes = sample.iter().map(|string| (string.len(), compressor.compress(string).len()));
    let (plain, compressed) = sizes.fold((0, 0), |sums, sizes| (sums.0 + sizes.0, sums.1 + sizes.1));
    (compressed < plain - plain / parts).then_some(compressor)
}

impl Symbols {
    pub fn of(compressor: &Compressor) -> Box<Symbols> {
        let mut symbols = Symbols::empty();
        for (symbol, len) in compressor.symbol_table().iter().zip(compressor.symbol_lengths()) {
            symbols.push(&symbol.to_u64().to_le_bytes()[..usize::from(*len)]);
        }
        symbols
    }

    /// The space that [`Symbols::expand`] needs for `codes`.
    #[inline]
    pub fn room_for(&self, codes: &[u8]) -> usize {
        if codes.len() < 1024 {
            return codes.len() * LONGEST;
        }
        LONGEST + codes.iter().map(|code| usize::from(self.lens[usize::from(*code)].max(1))).sum::<usize>()
    }

    /// Gives the length of the string. It writes whole symbols, and so may change the bytes after that.
    #[inline]
    pub fn expand(&self, codes: &[u8], out: &mut [u8]) -> usize {
        let (mut codes, mut len) = (codes.iter(), 0);
        while let Some(code) = codes.next() {
            if *code != ESCAPE {
                out[len..len + LONGEST].copy_from_slice(&self.bytes[usize::from(*code)]);
                len += usize::from(self.lens[usize::from(*code)]);
            } else if let Some(byte) = codes.next() {
                out[len] = *byte;
                len += 1;
            }
        }
        len
    }

    /// Expands strings that lie end to end, and turns `starts` from places in `codes` into places in the result. One
    /// loop over all their codes spares each string a branch that cannot be predicted.
    pub fn expand_all(&self, codes: &[u8], starts: &mut [i64]) -> Result<Vec<u8>> {
        const BLOCK: usize = 1024;
        const ESCAPED: u16 = u16::MAX;
        let (mut bytes, mut block) = (Vec::with_capacity(3 * codes.len()), [0; (BLOCK + 1) * LONGEST]);
        let (mut rest, mut done) = (starts, 0);
        while done < codes.len() {
            let (ahead, mut places) = (&codes[done..], [ESCAPED; BLOCK + 1]);
            let (end, mut at, mut len) = (ahead.len().min(BLOCK), 0, 0);
            while at < end {
                let code = usize::from(ahead[at]);
                places[at] = len as u16;
                // The remainder changes nothing, but shows that the symbol fits.
                let out = &mut block[len % (BLOCK * LONGEST)..][..LONGEST];
                if code != usize::from(ESCAPE) {
                    out.copy_from_slice(&self.bytes[code]);
                    (at, len) = (at + 1, len + usize::from(self.lens[code]));
                } else {
                    out[0] = *ahead.get(at + 1).ok_or_else(malformed)?;
                    (at, len) = (at + 2, len + 1);
                }
            }
            let count = rest.iter().take_while(|start| (**start as usize) < done + at).count();
            for start in rest.split_off_mut(..count).unwrap_or_default() {
                let place = places[*start as usize - done];
                require(place != ESCAPED)?;
                *start = (bytes.len() + usize::from(place)) as i64;
            }
            bytes.extend_from_slice(&block[..len]);
            done += at;
        }
        rest.fill(bytes.len() as i64);
        Ok(bytes)
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.push(self.count);
        for (bytes, len) in self.bytes.iter().zip(self.lens).take(self.count.into()) {
            put_bytes(&bytes[..usize::from(len)], out);
        }
    }

    pub fn read(input: &mut &[u8]) -> Result<Box<Symbols>> {
        let mut symbols = Symbols::empty();
        for _ in 0..get_byte(input)? {
            let symbol = get_bytes(input)?;
            require((1..=LONGEST).contains(&symbol.len()))?;
            symbols.push(symbol);
        }
        Ok(symbols)
    }

    fn empty() -> Box<Symbols> {
        Box::new(Symbols { count: 0, bytes: [[0; LONGEST]; 256], lens: [0; 256] })
    }

    fn push(&mut self, symbol: &[u8]) {
        let code = usize::from(self.count);
        self.bytes[code][..symbol.len()].copy_from_slice(symbol);
        self.lens[code] = symbol.len() as u8;
        self.count += 1;
    }
}
