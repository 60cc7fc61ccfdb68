//! Which elements the start of a document has within which, and from that, which of them are its records.

use hashbrown::HashMap;
use weir_types::Result;

use super::element::is_data;
use crate::format::markup::{Markup, Token};

const SAMPLE_BYTES: u64 = 1 << 20;
/// The place of the document itself.
pub(super) const TOP: usize = 0;

/// One entry for each path.
pub(super) struct Outline(Vec<Path>);

#[derive(Default)]
struct Path {
    name: String,
    parent: usize,
    children: HashMap<String, usize>,
    count: u64,
    bytes: u64,
    /// Which of its parents had it last, from 1.
    last_in: u64,
    is_repeated: bool,
    has_attributes: bool,
    /// It is part of a schema that comes with the data.
    is_schema: bool,
}

impl Outline {
    /// What is malformed ends the sample, and is left for the pass to report.
    pub fn of(markup: &mut Markup) -> Outline {
        let (mut outline, mut open) = (Outline(vec![Path { count: 1, ..Path::default() }]), Vec::new());
        _ = outline.read(markup, &mut open);
        open.into_iter().for_each(|(at, start)| outline.0[at].bytes += markup.offset() - start);
        outline
    }

    pub fn child(&self, parent: Option<usize>, name: &str) -> Option<usize> {
        self.0[parent?].children.get(name).copied()
    }

    pub fn is_repeated(&self, at: Option<usize>) -> bool {
        at.is_some_and(|at| self.0[at].is_repeated)
    }

    /// The names from the root to the element that is most likely a record.
    pub fn records(&self) -> Vec<String> {
        let schemas = self.0.iter().filter(|path| path.is_schema && !self.0[path.parent].is_schema);
        let all: u64 = self.0[TOP].children.values().map(|at| self.0[*at].bytes).sum();
        let all = all - schemas.map(|path| path.bytes).sum::<u64>();
        let has_parts = |path: &Path| path.has_attributes || !path.children.is_empty();
        let mut wrapper = TOP;
        while let [only] = Vec::from_iter(self.0[wrapper].children.values())[..]
            && let child = &self.0[*only]
            && (wrapper == TOP || (has_parts(child) && !child.is_repeated))
        {
            wrapper = *only;
        }
        // The one `order` of `orders` is a record, whatever it repeats within.
        let (own, parent) = (&self.0[wrapper], &self.0[self.0[wrapper].parent]);
        let is_singular = own.children.len() > 1 && parent.name.strip_prefix(&own.name).is_some_and(|it| it == "s");
        let covers = |path: &Path| {
            let is_alone = self.0[path.parent].children.len() == 1 && path.parent == wrapper;
            path.is_repeated && !path.is_schema && (is_alone || path.bytes * if has_parts(path) { 4 } else { 2 } > all)
        };
        let repeated = (0..self.0.len()).rev().filter(|at| covers(&self.0[*at])).max_by_key(|at| self.0[*at].bytes);
        let record = repeated.filter(|_| !is_singular).unwrap_or(wrapper);
        let chain = std::iter::successors(Some(record), |at| Some(self.0[*at].parent)).take_while(|at| *at != TOP);
        let mut names = Vec::from_iter(chain.map(|at| self.0[at].name.clone()));
        names.reverse();
        names
    }

    fn read(&mut self, markup: &mut Markup, open: &mut Vec<(usize, u64)>) -> Result<()> {
        while markup.offset() < SAMPLE_BYTES || self.0.len() == 1 {
            let start = markup.offset();
            match markup.next()? {
                Token::Open(tag) => {
                    let (parent, new) = (open.last().map_or(TOP, |(at, _)| *at), self.0.len());
                    let at = *self.0[parent].children.entry_ref(tag.name()).or_insert(new);
                    if at == new {
                        let is_schema = self.0[parent].is_schema || (parent != TOP && tag.name() == "schema");
                        self.0.push(Path { name: tag.name().to_owned(), parent, is_schema, ..Path::default() });
                    }
                    let (parents, path) = (self.0[parent].count, &mut self.0[at]);
                    path.is_repeated |= std::mem::replace(&mut path.last_in, parents) == parents;
                    path.has_attributes |= tag.attributes().map_while(Result::ok).any(|(name, _)| is_data(name));
                    path.count += 1;
                    open.push((at, start));
                }
                Token::Close => {
                    open.pop().into_iter().for_each(|(at, start)| self.0[at].bytes += markup.offset() - start)
                }
                Token::Text(_) => {}
                Token::End => break,
            }
        }
        Ok(())
    }
}
