//! Where pretrained models come from, and what runs them. Neither needs a connection's settings.

use std::ops::Range;

use weir_types::{Interrupt, Reservation, Result};

/// A server that has models, by their names.
pub trait Hub: Send + Sync {
    /// `repository` is `owner/name`, and `revision` a branch, a tag or a commit.
    fn open(&self, repository: &str, revision: Option<&str>, interrupt: &Interrupt) -> Result<Box<dyn Repository>>;
}

/// The files of one model.
pub trait Repository {
    /// The one from which all its files come, if it has commits.
    fn commit(&self) -> Option<&str>;
    /// `None` if it has no such file.
    fn size(&mut self, name: &str) -> Result<Option<u64>>;
    /// Gives a file's bytes in order. They count only if this then succeeds, since they are checked at the end.
    fn read(&mut self, name: &str, take: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>;
}

/// Files that have been fetched.
pub trait ModelFiles {
    fn size(&self, name: &str) -> Option<u64>;
    fn read(&self, name: &str, offset: u64, into: &mut [u8]) -> Result<()>;
}

pub trait Transformers: Send + Sync {
    /// The files that the model needs. It fails if it can tell that the model would not run.
    fn needed_files(&self, repository: &mut dyn Repository) -> Result<Vec<&'static str>>;
    /// The memory is left at what the model keeps.
    fn load(&self, files: &dyn ModelFiles, work: Work<'_>) -> Result<Box<dyn Transformer>>;
}

pub trait Transformer: Send + Sync {
    /// Otherwise it labels whole texts.
    fn labels_words(&self) -> bool;
    fn architecture(&self) -> &str;
    fn labels(&self) -> &[String];
    fn parameters(&self) -> u64;
    /// The stretches of a text that have a class, in order, by their bytes.
    fn spans(&self, text: &str, work: Work<'_>) -> Result<Vec<(Range<usize>, String)>>;
    /// One for each label, or none for a text that is blank.
    fn chances(&self, text: &str, work: Work<'_>) -> Result<Vec<f64>>;
}

/// What stops a piece of work, and what its memory is charged to.
pub struct Work<'a> {
    pub interrupt: &'a Interrupt,
    pub memory: &'a mut Reservation,
}
