//! Checks a file against the hash that the hub names it by.

use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY, SHA256};
use weir_types::{Result, error};

pub struct Digest<'a> {
    context: Context,
    wanted: &'a str,
}

impl<'a> Digest<'a> {
    /// `None` if that is no hash.
    pub fn new(wanted: &'a str, size: u64) -> Option<Digest<'a>> {
        let context = match wanted.len() {
            _ if !wanted.bytes().all(|digit| digit.is_ascii_hexdigit()) => return None,
            64 => Context::new(&SHA256),
            40 => {
                let mut context = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
                context.update(format!("blob {size}\0").as_bytes());
                context
            }
            _ => return None,
        };
        Some(Digest { context, wanted })
    }

    pub fn add(&mut self, bytes: &[u8]) {
        self.context.update(bytes);
    }

    pub fn check(self, name: &str) -> Result<()> {
        let found = String::from_iter(self.context.finish().as_ref().iter().map(|byte| format!("{byte:02x}")));
        if found.eq_ignore_ascii_case(self.wanted) {
            return Ok(());
        }
        Err(error!(DATA_CORRUPTED, "{name} is damaged: its hash is {found}, and not {}", self.wanted))
    }
}
