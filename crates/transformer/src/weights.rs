//! The safetensors format: the length of a header in 8 bytes, the header as JSON, and then the tensors' bytes.
//!
//! Tensors are read one at a time, so the file is never in memory whole. Each is widened to single precision.

use std::collections::HashMap;

use candle_core::{DType, Device, Tensor};
use serde::Deserialize;

use crate::fault::{Fault, Reason, Result};
use crate::{Files, Host};

const FILE: &str = "model.safetensors";
const LARGEST_HEADER: u64 = 16 << 20;

pub struct Weights<'a> {
    files: &'a dyn Files,
    host: &'a mut dyn Host,
    entries: HashMap<String, Entry>,
    /// Where the header ends, from which the entries count.
    start: u64,
    /// What the host holds for other things.
    held: usize,
    taken: usize,
}

#[derive(Deserialize)]
struct Entry {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: (u64, u64),
}

pub fn needed_file(has: &mut dyn FnMut(&str) -> Result<bool, Reason>) -> Result<&'static str> {
    if has(FILE)? {
        return Ok(FILE);
    }
    // A pickle is a program, and even one that is only read can ask for any amount of memory.
    let others = [("pytorch_model.bin", "a pickle"), ("model.safetensors.index.json", "split over several files")];
    for (name, form) in others {
        if has(name)? {
            let hint = "Save it as one model.safetensors, with save_pretrained in Python, and load that folder.";
            return Err(Fault::unsupported(format_args!("a model whose weights are {form} ({name})"), hint));
        }
    }
    Err(Fault::missing(FILE))
}

impl<'a> Weights<'a> {
    pub fn open(files: &'a dyn Files, host: &'a mut dyn Host, held: usize) -> Result<Weights<'a>> {
        let size = files.size(FILE).ok_or_else(|| Fault::missing(FILE))?;
        let cut_short = |wanted| Fault::broken(format_args!("{FILE} is cut short: it has {size} of {wanted} bytes"));
        let mut opening = [0; 8];
        if size < opening.len() as u64 {
            return Err(cut_short(opening.len() as u64));
        }
        files.read(FILE, 0, &mut opening)?;
        let length = u64::from_le_bytes(opening);
        if &opening == b"version " {
            return Err(Fault::broken(format_args!("{FILE} is a pointer of Git LFS, and not the weights")));
        }
        if length > LARGEST_HEADER {
            return Err(Fault::unreadable(FILE, "it does not start with a header"));
        }
        let (start, mut header) = (opening.len() as u64 + length, vec![0; length as usize]);
        if size < start {
            return Err(cut_short(start));
        }
        files.read(FILE, opening.len() as u64, &mut header)?;
        let entries = entries(&header).map_err(|cause| Fault::unreadable(FILE, cause))?;
        match entries.values().map(|entry| entry.data_offsets.1.saturating_add(start)).max() {
            Some(end) if size < end => Err(cut_short(end)),
            _ => Ok(Weights { files, host, entries, start, held, taken: 0 }),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    pub fn take(&mut self, name: &str, shape: &[usize]) -> Result<Tensor> {
        self.host.check()?;
        let entry = self.entries.get(name).ok_or_else(|| Fault::broken(format_args!("{FILE} has no {name}")))?;
        if entry.shape != shape {
            let found = &entry.shape;
            return Err(Fault::broken(format_args!("{name} has the shape {found:?}, and config.json says {shape:?}")));
        }
        let (ty, count, (from, to)) = (entry.ty()?, shape.iter().product::<usize>(), entry.data_offsets);
        let bytes = count * ty.size_in_bytes();
        if to.checked_sub(from) != Some(bytes as u64) {
            return Err(Fault::unreadable(FILE, format_args!("the bytes of {name} do not fit its shape")));
        }
        self.taken += count;
        // For a while there are also its bytes, and a copy in another form.
        self.host.hold(self.kept() + 2 * bytes)?;
        let mut raw = vec![0; bytes];
        self.files.read(FILE, self.start + from, &mut raw)?;
        Ok(Tensor::from_raw_buffer(&raw, ty, shape, &Device::Cpu)?.to_dtype(DType::F32)?)
    }

    /// Gives the count of the numbers that have been taken.
    pub fn finish(self) -> Result<u64> {
        self.host.hold(self.kept())?;
        Ok(self.taken as u64)
    }

    fn kept(&self) -> usize {
        self.held + self.taken * size_of::<f32>()
    }
}

impl Entry {
    fn ty(&self) -> Result<DType> {
        match self.dtype.as_str() {
            "F16" => Ok(DType::F16),
            "BF16" => Ok(DType::BF16),
            "F32" => Ok(DType::F32),
            "F64" => Ok(DType::F64),
            other => Err(Fault::unsupported(
                format_args!("a model with weights of type {other}"),
                "The types are: F16, BF16, F32, F64.",
            )),
        }
    }
}

fn entries(header: &[u8]) -> serde_json::Result<HashMap<String, Entry>> {
    let mut all: serde_json::Map<_, _> = serde_json::from_slice(header)?;
    all.remove("__metadata__");
    all.into_iter().map(|(name, entry)| Ok((name, serde_json::from_value(entry)?))).collect()
}
