//! Runs transformer models that label words or texts: BERT, DistilBERT, RoBERTa and XLM-RoBERTa, on the processor.
//!
//! A model is the files that Python's `transformers` library saves. This crate opens none: they come through [`Files`].
//!
//! | module | job |
//! |---|---|
//! | `config` | what `config.json` says, and how the families differ |
//! | `weights` | the safetensors format |
//! | `tokenizer` | from the tokenizer's files, and from a text to its tokens |
//! | `network` | the encoder and its heads |
//! | `windows` | covering a text that is longer than the network takes |
//! | `spans` | from the labels of tokens to stretches of text |

mod config;
mod fault;
mod network;
mod spans;
mod tokenizer;
mod weights;
mod windows;

pub use config::Task;
pub use fault::{Fault, Reason};
pub use spans::Span;

use crate::config::Config;
use crate::fault::Result;
use crate::network::Network;
use crate::tokenizer::{Token, Tokenizer};
use crate::weights::Weights;
use crate::windows::Window;

pub const CONFIG: &str = "config.json";

/// No file but the weights may be larger, since each is read whole.
const LARGEST_TEXT_FILE: u64 = 64 << 20;
/// A JSON file takes up to this many times its size once it is parsed.
const PARSED_GROWTH: usize = 12;

/// A model's files, by their names.
pub trait Files {
    /// `None` if there is no such file.
    fn size(&self, name: &str) -> Option<u64>;
    fn read(&self, name: &str, offset: u64, into: &mut [u8]) -> Result<(), Reason>;
}

/// Whoever the work is done for, who may stop it.
pub trait Host {
    fn check(&mut self) -> Result<(), Reason>;
    /// The work is about to hold this many bytes in all.
    fn hold(&mut self, bytes: usize) -> Result<(), Reason>;
}

pub struct Transformer {
    config: Config,
    tokenizer: Tokenizer,
    network: Network,
    parameters: u64,
}

/// The files besides [`CONFIG`] that a model needs, of those that it `has`. It fails if the model could not run, so that
/// nothing large is fetched in vain.
pub fn needed_files(config: &[u8], has: &mut dyn FnMut(&str) -> Result<bool, Reason>) -> Result<Vec<&'static str>> {
    Config::parse(config)?;
    let mut names = tokenizer::needed_files(has)?;
    names.push(weights::needed_file(has)?);
    Ok(names)
}

impl Transformer {
    /// What the host is last told to hold is what the model keeps.
    pub fn load(files: &dyn Files, host: &mut dyn Host) -> Result<Transformer> {
        let config = Config::parse(&whole(files, CONFIG)?.ok_or_else(|| Fault::missing(CONFIG))?)?;
        let held = tokenizer::stored_bytes(files).saturating_mul(PARSED_GROWTH);
        host.hold(held)?;
        let tokenizer = Tokenizer::load(files, config.vocabulary)?;
        let mut weights = Weights::open(files, host, held)?;
        let network = Network::load(&config, &mut weights)?;
        let model = Transformer { config, tokenizer, network, parameters: weights.finish()? };
        if model.width() < windows::NARROWEST {
            return Err(Fault::broken(format_args!("it has room for only {} tokens of a text", model.width())));
        }
        model.network.scores(&model.tokenizer.enclose(&[]), &mut || Ok(host.check()?))?;
        Ok(model)
    }

    pub fn task(&self) -> Task {
        self.config.task
    }

    /// As `config.json` names it.
    pub fn architecture(&self) -> &str {
        &self.config.architecture
    }

    pub fn labels(&self) -> &[String] {
        &self.config.labels
    }

    pub fn parameters(&self) -> u64 {
        self.parameters
    }

    /// For [`Task::Tokens`]: the stretches of a text that have a label, in order.
    pub fn spans(&self, text: &str, host: &mut dyn Host) -> Result<Vec<Span<'_>>> {
        let mut labels = Vec::new();
        let tokens = self.run(text, host, |window, scores| {
            let own = scores.iter().skip(self.tokenizer.opening() + window.own.start - window.tokens.start);
            labels.extend(own.take(window.own.len()).map(|scores| highest(scores)));
        })?;
        Ok(spans::gather(text, &tokens, labels.into_iter().map(|label| self.config.labels[label].as_str())))
    }

    /// For [`Task::Sequences`]: the chance of each label, or `None` for a text with no token. The windows of a long text
    /// count by their lengths.
    pub fn chances(&self, text: &str, host: &mut dyn Host) -> Result<Option<Vec<f64>>> {
        let mut sums = vec![0.0; self.config.labels.len()];
        let tokens = self.run(text, host, |window, scores| {
            let chances = scores.iter().flat_map(|scores| self.chances_of(scores));
            sums.iter_mut().zip(chances).for_each(|(sum, chance)| *sum += chance * window.own.len() as f64);
        })?;
        Ok((!tokens.is_empty()).then(|| sums.into_iter().map(|sum| sum / tokens.len() as f64).collect()))
    }

    /// Lends each window's scores to `take`.
    fn run(&self, text: &str, host: &mut dyn Host, mut take: impl FnMut(&Window, &[Vec<f32>])) -> Result<Vec<Token>> {
        let tokens = self.tokenizer.tokens(text, host)?;
        let longest = tokens.len().min(self.width()) + self.tokenizer.added();
        host.hold(tokens.len() * tokenizer::TOKEN_BYTES + self.config.working_bytes(longest))?;
        for window in windows::cover(tokens.len(), self.width()) {
            let ids = self.tokenizer.enclose(&tokens[window.tokens.clone()]);
            take(&window, &self.network.scores(&ids, &mut || Ok(host.check()?))?);
        }
        Ok(tokens)
    }

    /// How many of a text's tokens go through the network at once.
    fn width(&self) -> usize {
        self.config.window().saturating_sub(self.tokenizer.added())
    }

    fn chances_of(&self, scores: &[f32]) -> Vec<f64> {
        let scores = scores.iter().map(|score| f64::from(*score));
        if self.config.has_several_labels {
            return scores.map(|score| 1.0 / (1.0 + (-score).exp())).collect();
        }
        let top = scores.clone().fold(f64::MIN, f64::max);
        let odds = scores.map(|score| (score - top).exp());
        let total: f64 = odds.clone().sum();
        odds.map(|odds| odds / total).collect()
    }
}

/// Never stops.
impl Host for () {
    fn check(&mut self) -> Result<(), Reason> {
        Ok(())
    }

    fn hold(&mut self, _: usize) -> Result<(), Reason> {
        Ok(())
    }
}

fn whole(files: &dyn Files, name: &str) -> Result<Option<Vec<u8>>> {
    let Some(size) = files.size(name) else { return Ok(None) };
    if size > LARGEST_TEXT_FILE {
        return Err(Fault::broken(format_args!("{name} is larger than {} MiB", LARGEST_TEXT_FILE >> 20)));
    }
    let mut bytes = vec![0; size as usize];
    files.read(name, 0, &mut bytes)?;
    Ok(Some(bytes))
}

/// The first, if several are.
fn highest(scores: &[f32]) -> usize {
    (0..scores.len()).fold(0, |best, at| if scores[at] > scores[best] { at } else { best })
}
