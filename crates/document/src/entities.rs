//! The entities that an XML document defines for itself. Those that stand for a file or an address are never read.

use hashbrown::HashMap;
use weir_files::{Entities, clipped};
use weir_types::{Crew, Interrupt, Reservation, Result, error};

use crate::html;

/// All of a document's entities may expand to so much, and as much again as its own size. A reference counts as well.
const FREE_BYTES: usize = 4 << 20;
const DEEPEST: usize = 16;
const ENTRY_BYTES: usize = 96;

pub(crate) struct Definitions {
    /// `None` for an external one.
    values: HashMap<String, Option<String>>,
    left: usize,
    interrupt: Interrupt,
    memory: Reservation,
}

impl Definitions {
    pub fn new(document_bytes: usize, crew: &Crew) -> Definitions {
        let (interrupt, memory) = (crew.interrupt.clone(), crew.budget.reservation());
        Definitions { values: HashMap::new(), left: FREE_BYTES + document_bytes, interrupt, memory }
    }

    fn expand(&self, name: &str, depth: usize, left: &mut usize, out: &mut String) -> Result<()> {
        let refusal = |what: &str| error!(DATA_EXCEPTION, "the XML entity \"{}\" {what}", clipped(name));
        let mut rest = match self.values.get(name) {
            Some(Some(_)) if depth == DEEPEST => return Err(refusal("refers to itself, or nests too deeply")),
            Some(Some(value)) => &value[..],
            Some(None) => return Err(refusal("is external, and is not read")),
            None => return html::entity(name).map(|text| out.push_str(&text)).ok_or_else(|| refusal("is not defined")),
        };
        let too_much = || error!(PROGRAM_LIMIT_EXCEEDED, "the entities of the XML expand to too much");
        *left = left.checked_sub(rest.len()).ok_or_else(too_much)?;
        self.interrupt.check()?;
        while let Some(at) = rest.find(['&', '<']) {
            let is_tag = rest[at..].starts_with('<');
            let (inner, after) =
                rest[at + 1..].split_once(if is_tag { '>' } else { ';' }).ok_or_else(|| refusal("is malformed"))?;
            out.push_str(&rest[..at]);
            if is_tag {
                out.push(' ')
            } else {
                self.expand(inner, depth + 1, left, out)?
            }
            rest = after;
        }
        out.push_str(rest);
        Ok(())
    }
}

impl Entities for Definitions {
    fn define(&mut self, definitions: &str) -> Result<()> {
        for definition in definitions.split("<!ENTITY").skip(1) {
            let Some((name, rest)) = definition.trim_start().split_once(char::is_whitespace) else { continue };
            let quoted = |quote: char| Some(rest.trim_start().strip_prefix(quote)?.split_once(quote)?.0.to_owned());
            self.memory.grow(ENTRY_BYTES + definition.len())?;
            self.values.entry(name.to_owned()).or_insert_with(|| quoted('"').or_else(|| quoted('\'')));
        }
        Ok(())
    }

    fn resolve(&mut self, name: &str) -> Result<String> {
        let (mut text, mut left) = (String::new(), self.left);
        self.expand(name, 0, &mut left, &mut text)?;
        self.left = left;
        Ok(text)
    }
}
