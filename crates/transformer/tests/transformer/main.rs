//! Tests of `weir-transformer` on tiny models. Real ones are compared with Python's library in `tests/models`.

mod broken;
mod labels;
mod tiny;
mod tokenizers;

use weir_transformer::{Fault, Files, Reason, Transformer};

use crate::tiny::Folder;

const FAMILIES: [&str; 4] = ["bert", "distilbert", "roberta", "xlm-roberta"];

struct Held<'a>(&'a Folder);

impl Files for Held<'_> {
    fn size(&self, name: &str) -> Option<u64> {
        self.0.get(name).map(|bytes| bytes.len() as u64)
    }

    fn read(&self, name: &str, offset: u64, into: &mut [u8]) -> Result<(), Reason> {
        into.copy_from_slice(&self.0[name][offset as usize..][..into.len()]);
        Ok(())
    }
}

fn load(folder: &Folder) -> Result<Transformer, Fault> {
    weir_transformer::needed_files(&folder["config.json"], &mut |name| Ok(folder.contains_key(name)))?;
    Transformer::load(&Held(folder), &mut ())
}

/// Each as `class:text`.
fn spans(model: &Transformer, text: &str) -> Vec<String> {
    let found = model.spans(text, &mut ()).unwrap();
    found.into_iter().map(|span| format!("{}:{}", span.class, &text[span.bytes])).collect()
}
