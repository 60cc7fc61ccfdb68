//! Lends the transformers to the database, which so builds and tests without their libraries.

use std::ops::Range;

use weir_link::model::{ModelFiles, Repository, Transformer, Transformers, Work};
use weir_transformer::{CONFIG, Fault, Reason, Task};
use weir_types::{Error, Result, error};

/// A config is read whole, before anything is charged.
const LARGEST_CONFIG: u64 = 8 << 20;

pub struct Candle;

struct Loaded(weir_transformer::Transformer);

struct Files<'a>(&'a dyn ModelFiles);

struct Host<'a>(Work<'a>);

impl Transformers for Candle {
    fn needed_files(&self, repository: &mut dyn Repository) -> Result<Vec<&'static str>> {
        let mut config = Vec::new();
        match repository.size(CONFIG)? {
            None => return Err(error!(UNDEFINED_FILE, "the model has no {CONFIG}")),
            Some(LARGEST_CONFIG..) => return Err(error!(PROGRAM_LIMIT_EXCEEDED, "the model's {CONFIG} is too large")),
            Some(_) => repository.read(CONFIG, &mut |bytes| {
                config.extend_from_slice(bytes);
                Ok(())
            })?,
        }
        let others = weir_transformer::needed_files(&config, &mut |name| Ok(repository.size(name)?.is_some()));
        Ok([CONFIG].into_iter().chain(others.map_err(worded)?).collect())
    }

    fn load(&self, files: &dyn ModelFiles, work: Work<'_>) -> Result<Box<dyn Transformer>> {
        Ok(Box::new(Loaded(weir_transformer::Transformer::load(&Files(files), &mut Host(work)).map_err(worded)?)))
    }
}

impl Transformer for Loaded {
    fn labels_words(&self) -> bool {
        self.0.task() == Task::Tokens
    }

    fn architecture(&self) -> &str {
        self.0.architecture()
    }

    fn labels(&self) -> &[String] {
        self.0.labels()
    }

    fn parameters(&self) -> u64 {
        self.0.parameters()
    }

    fn spans(&self, text: &str, work: Work<'_>) -> Result<Vec<(Range<usize>, String)>> {
        let spans = self.0.spans(text, &mut Host(work)).map_err(worded)?;
        Ok(spans.into_iter().map(|span| (span.bytes, span.class.to_owned())).collect())
    }

    fn chances(&self, text: &str, work: Work<'_>) -> Result<Vec<f64>> {
        Ok(self.0.chances(text, &mut Host(work)).map_err(worded)?.unwrap_or_default())
    }
}

impl weir_transformer::Files for Files<'_> {
    fn size(&self, name: &str) -> Option<u64> {
        self.0.size(name)
    }

    fn read(&self, name: &str, offset: u64, into: &mut [u8]) -> Result<(), Reason> {
        Ok(self.0.read(name, offset, into)?)
    }
}

impl weir_transformer::Host for Host<'_> {
    fn check(&mut self) -> Result<(), Reason> {
        Ok(self.0.interrupt.check()?)
    }

    fn hold(&mut self, bytes: usize) -> Result<(), Reason> {
        Ok(self.0.memory.fit(bytes)?)
    }
}

fn worded(fault: Fault) -> Error {
    match fault {
        Fault::Stopped(reason) => {
            reason.downcast::<Error>().map_or_else(|other| Error::internal(other.to_string()), |own| *own)
        }
        Fault::Broken(clause) => error!(DATA_EXCEPTION, "the model is broken: {clause}"),
        Fault::Unsupported { what, hint } => Error::unsupported(what).with_hint(hint),
    }
}
