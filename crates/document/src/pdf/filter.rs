//! The filters that pack a stream, but for those of images. Each writes to `Bytes`, which stops a bomb as it grows.

use flate2::{Decompress, FlushDecompress, Status};
use weir_types::{Error, Result, error};

use super::damaged;
use super::syntax::{Object, from_hex};
use crate::meter::{Held, Meter};

const LONGEST_STREAM: usize = 128 << 20;
/// About what it costs to set a filter up, as work.
const START_WORK: usize = 2048;

pub(super) struct Bytes<'a> {
    pub data: Vec<u8>,
    memory: Held<'a>,
}

impl<'a> Bytes<'a> {
    pub fn new(meter: &'a Meter<'a>) -> Bytes<'a> {
        Bytes { data: Vec::new(), memory: Held::new(meter) }
    }

    pub fn extend(&mut self, more: &[u8]) -> Result<()> {
        self.allow(more.len()).map(|()| self.data.extend_from_slice(more))
    }

    fn allow(&self, more: usize) -> Result<()> {
        if self.data.len() + more > LONGEST_STREAM {
            let most = LONGEST_STREAM >> 20;
            return Err(error!(PROGRAM_LIMIT_EXCEEDED, "a stream of the PDF file expands to more than {most} MiB"));
        }
        self.memory.reach(self.data.len() + more).and_then(|()| self.memory.meter.spend(more / 2))
    }
}

pub(super) fn apply<'a>(name: &[u8], parameters: &Object, packed: Bytes<'a>) -> Result<Bytes<'a>> {
    let (meter, data) = (packed.memory.meter, &packed.data[..]);
    let mut out = meter.spend(START_WORK + data.len()).map(|()| Bytes::new(meter))?;
    match name {
        b"FlateDecode" | b"Fl" => inflate(data, &mut out)?,
        b"LZWDecode" | b"LZW" => lzw(data, parameters.raw("EarlyChange").count() != Some(0), &mut out)?,
        b"ASCIIHexDecode" | b"AHx" => {
            out.extend(&from_hex(data.split(|byte| *byte == b'>').next().unwrap_or_default()))?
        }
        b"ASCII85Decode" | b"A85" => ascii85(data, &mut out)?,
        b"RunLengthDecode" | b"RL" => run_lengths(data, &mut out)?,
        b"Crypt" => return Ok(packed),
        _ => {
            let name = weir_files::clipped(&String::from_utf8_lossy(name));
            return Err(Error::unsupported(format_args!("the PDF filter \"{name}\" for text")));
        }
    }
    undo_prediction(parameters, out)
}

/// Some programs leave out the last block or the checksum. One that is there must be right.
fn inflate(data: &[u8], out: &mut Bytes<'_>) -> Result<()> {
    let broken = || damaged("a compressed stream cannot be unpacked");
    let Some(data) = data.get(2..).filter(|_| !data.trim_ascii().is_empty()) else { return Ok(()) };
    let (mut inflater, mut buffer) = (Decompress::new(false), vec![0; (data.len() * 8).clamp(1 << 10, 64 << 10)]);
    loop {
        let (read, written) = (inflater.total_in() as usize, inflater.total_out());
        let status = inflater.decompress(&data[read..], &mut buffer, FlushDecompress::None).map_err(|_| broken())?;
        let count = (inflater.total_out() - written) as usize;
        out.extend(&buffer[..count])?;
        if status == Status::StreamEnd {
            let stated = data[inflater.total_in() as usize..].first_chunk().map(|sum| u32::from_be_bytes(*sum));
            return if stated.is_none_or(|sum| sum == adler(&out.data)) { Ok(()) } else { Err(broken()) };
        } else if count == 0 && inflater.total_in() as usize == read {
            return if data.trim_ascii_end().ends_with(&[0, 0, 0xff, 0xff]) { Ok(()) } else { Err(broken()) };
        }
    }
}

fn adler(bytes: &[u8]) -> u32 {
    let (mut low, mut high) = (1u64, 0u64);
    for chunk in bytes.chunks(1 << 20) {
        for byte in chunk {
            low += u64::from(*byte);
            high += low;
        }
        (low, high) = (low % 65521, high % 65521);
    }
    (high << 16 | low) as u32
}

/// Each code past the first 258 stands for an earlier run of the output, and the byte after it.
fn lzw(data: &[u8], widens_early: bool, out: &mut Bytes<'_>) -> Result<()> {
    const CLEAR: usize = 256;
    const END: usize = 257;
    let (mut runs, mut last) = (Vec::<(usize, usize)>::new(), None::<(usize, usize)>);
    let (mut bytes, mut bits, mut count) = (data.iter(), 0usize, 0);
    loop {
        let width = (END + 1 + runs.len() + usize::from(widens_early)).ilog2().min(11) + 1;
        while count < width {
            let Some(byte) = bytes.next() else { return Ok(()) };
            (bits, count) = (bits << 8 | usize::from(*byte), count + 8);
        }
        count -= width;
        let (code, start) = (bits >> count & ((1 << width) - 1), out.data.len());
        runs.extend(last.filter(|_| END + runs.len() < 4095).map(|(start, len)| (start, len + 1)));
        match code {
            END => return Ok(()),
            CLEAR => runs.clear(),
            ..CLEAR => out.extend(&[code as u8])?,
            _ => {
                let (from, len) =
                    *runs.get(code - END - 1).ok_or_else(|| damaged("a compressed stream cannot be unpacked"))?;
                out.allow(len)?;
                // Its last byte may be the first that is copied here.
                out.data.extend_from_within(from..from + len - 1);
                out.data.push(out.data[from + len - 1]);
            }
        }
        last = (code != CLEAR).then(|| (start, out.data.len() - start));
    }
}

fn ascii85(data: &[u8], out: &mut Bytes<'_>) -> Result<()> {
    let (mut number, mut digits) = (0u32, 0);
    let data = data.trim_ascii_start();
    for byte in data.strip_prefix(b"<~").unwrap_or(data).iter().take_while(|byte| **byte != b'~') {
        match byte {
            b'z' => digits = 5,
            b'!'..=b'u' => {
                (number, digits) = (number.wrapping_mul(85).wrapping_add(u32::from(byte - b'!')), digits + 1)
            }
            _ => {}
        }
        if digits == 5 {
            out.extend(&number.to_be_bytes())?;
            (number, digits) = (0, 0);
        }
    }
    let padded = (digits..5).fold(number, |number, _| number.wrapping_mul(85).wrapping_add(84));
    out.extend(&padded.to_be_bytes()[..digits.max(1) - 1])
}

fn run_lengths(mut data: &[u8], out: &mut Bytes<'_>) -> Result<()> {
    loop {
        data = match *data {
            [len @ 0..=127, ref rest @ ..] => {
                let (run, rest) =
                    rest.split_at_checked(usize::from(len) + 1).ok_or_else(|| damaged("a stream ends early"))?;
                out.extend(run).map(|()| rest)?
            }
            [len @ 129..=255, byte, ref rest @ ..] => {
                out.extend(&[byte; 128][..257 - usize::from(len)]).map(|()| rest)?
            }
            _ => return Ok(()),
        };
    }
}

/// Each byte may have been stored as its difference from a guess, made from its neighbours as in TIFF or PNG.
fn undo_prediction<'a>(parameters: &Object, stored: Bytes<'a>) -> Result<Bytes<'a>> {
    let given = |key, default| parameters.raw(key).count().unwrap_or(default).clamp(1, 1 << 20);
    let (predictor, bits) = (given("Predictor", 1), given("Colors", 1) * given("BitsPerComponent", 8));
    if predictor == 1 {
        return Ok(stored);
    }
    let (pixel, width) = (bits.div_ceil(8), (bits * given("Columns", 1)).div_ceil(8));
    let mut out = Bytes::new(stored.memory.meter);
    for row in stored.data.chunks(width + usize::from(predictor >= 10)) {
        let ((method, row), start) = (if predictor >= 10 { (row[0], &row[1..]) } else { (1, row) }, out.data.len());
        out.memory.meter.spend(row.len() + 1).and_then(|()| out.extend(row))?;
        for at in start..start + row.len() {
            let before = |by: usize| at.checked_sub(by).map_or(0, |at| i32::from(out.data[at]));
            let (left, corner) = if at - start < pixel { (0, 0) } else { (before(pixel), before(width + pixel)) };
            let above = before(width);
            let guess = match method {
                1 => left,
                2 => above,
                3 => (left + above) / 2,
                4 => [left, above, corner].into_iter().min_by_key(|it| (left + above - corner - it).abs()).unwrap_or(0),
                _ => 0,
            };
            out.data[at] = out.data[at].wrapping_add(guess as u8);
        }
    }
    Ok(out)
}
