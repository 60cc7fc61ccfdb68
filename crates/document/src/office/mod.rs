//! What word processors save. Each reader gives the body, and then the notes, headers and footers.
//!
//! All leave out comments, tracked deletions, the codes of fields and the numbers of lists.

mod compound;
pub(crate) mod doc;
pub(crate) mod docx;
pub(crate) mod odt;
pub(crate) mod rtf;

use memchr::memmem;
use weir_files::Package;
use weir_types::{Result, error};

use crate::kind;
use crate::output::Output;

const MOST_ENTRIES: usize = 20_000;
/// About what is kept of each entry of a zip file.
const ENTRY_BYTES: usize = 512;

/// The fields that are open, each with whether its code has ended. Only a field's result is text.
#[derive(Default)]
struct Fields {
    open: Vec<bool>,
    in_code: usize,
}

pub(crate) fn read_package(bytes: &[u8], out: &mut Output<'_>) -> Result<()> {
    let count = |sign: &[u8]| memmem::find_iter(bytes, sign).count();
    // Each end of a directory that is found starts a search through the file.
    let (entries, ends) = (count(b"PK\x01\x02"), count(b"PK\x05\x06"));
    if entries > MOST_ENTRIES {
        return Err(error!(PROGRAM_LIMIT_EXCEEDED, "the zip file has more than {MOST_ENTRIES} entries"));
    }
    let (meter, interrupt) = (out.meter, &out.meter.crew.interrupt);
    meter.spend(ends.saturating_mul(bytes.len() / 8 + entries * ENTRY_BYTES))?;
    let _memory = meter.hold(bytes.len() + entries * ENTRY_BYTES)?;
    let package = Package::new(bytes.to_vec(), meter.most_work as u64, interrupt)?;
    match () {
        () if package.has("mimetype") => odt::read(&package, out),
        () if package.has("_rels/.rels") || package.has(docx::USUAL_MAIN) => docx::read(&package, out),
        () => Err(kind::no_document("a zip archive")),
    }
}

impl Fields {
    /// More would be a way to fill memory.
    const DEEPEST: usize = 1000;

    fn begin(&mut self) {
        if self.open.len() < Fields::DEEPEST {
            self.open.push(false);
            self.in_code += 1;
        }
    }

    fn separate(&mut self) {
        if self.open.last_mut().is_some_and(|has_ended| !std::mem::replace(has_ended, true)) {
            self.in_code -= 1;
        }
    }

    fn end(&mut self) {
        self.separate();
        self.open.pop();
    }

    fn is_in_code(&self) -> bool {
        self.in_code > 0
    }
}

/// A character of a font of signs. Word itself puts those of unknown fonts in the area for private use.
fn sign(font: &str, code: u8) -> char {
    let known = (font.eq_ignore_ascii_case("symbol") && code > b' ').then(|| pdf_encoding::SYMBOL.get(code)).flatten();
    known.or(char::from_u32(if code == b' ' { 0x20 } else { 0xf000 + u32::from(code) })).unwrap_or_default()
}
