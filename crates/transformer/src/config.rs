//! What `config.json` says. A value that it leaves out has the default of Python's library.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::CONFIG;
use crate::fault::{Fault, Result};

/// Attention costs the square of this, so a model that could take more is given no more.
const WIDEST_WINDOW: usize = 512;
/// Far above any real model's, and low enough that no product of sizes overflows.
const LARGEST_SIZE: usize = 1 << 24;
const MOST_LABELS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// A label for each word.
    Tokens,
    /// A label for a whole text.
    Sequences,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Bert,
    DistilBert,
    /// XLM-RoBERTa and CamemBERT differ from it only in their tokenizers.
    Roberta,
}

#[derive(Clone, Copy)]
pub enum Activation {
    Gelu,
    /// GELU by way of `tanh`.
    RoughGelu,
    Relu,
    Silu,
    Tanh,
}

pub struct Config {
    pub architecture: String,
    pub family: Family,
    pub task: Task,
    pub labels: Vec<String>,
    /// Whether a text may have any number of the labels.
    pub has_several_labels: bool,
    pub vocabulary: usize,
    pub positions: usize,
    /// RoBERTa numbers positions from after its padding token's id.
    pub first_position: usize,
    pub token_types: usize,
    pub layers: usize,
    pub heads: usize,
    pub hidden: usize,
    pub inner: usize,
    pub activation: Activation,
    pub epsilon: f32,
}

/// DistilBERT has names of its own for some.
#[derive(Deserialize)]
struct Written {
    architectures: Option<Vec<String>>,
    id2label: Option<BTreeMap<usize, String>>,
    num_labels: Option<usize>,
    problem_type: Option<String>,
    vocab_size: Option<usize>,
    max_position_embeddings: Option<usize>,
    position_embedding_type: Option<String>,
    pad_token_id: Option<i64>,
    type_vocab_size: Option<usize>,
    num_hidden_layers: Option<usize>,
    n_layers: Option<usize>,
    num_attention_heads: Option<usize>,
    n_heads: Option<usize>,
    hidden_size: Option<usize>,
    dim: Option<usize>,
    intermediate_size: Option<usize>,
    hidden_dim: Option<usize>,
    hidden_act: Option<String>,
    activation: Option<String>,
    layer_norm_eps: Option<f32>,
    is_decoder: Option<bool>,
    quantization_config: Option<serde_json::Value>,
}

/// What is read first, since a model of another type may give the other names other meanings.
#[derive(Deserialize)]
struct Identity {
    model_type: Option<String>,
}

impl Config {
    pub fn parse(json: &[u8]) -> Result<Config> {
        let unreadable = |cause| Fault::unreadable(CONFIG, cause);
        let family = Family::named(serde_json::from_slice::<Identity>(json).map_err(unreadable)?.model_type)?;
        let written: Written = serde_json::from_slice(json).map_err(unreadable)?;
        written.check_plain()?;
        let ((architecture, task), is_distilled) = (written.head()?, family == Family::DistilBert);
        let either = |usual: Option<usize>, own: Option<usize>| if is_distilled { own.or(usual) } else { usual };
        let activation = if is_distilled { &written.activation } else { &written.hidden_act };
        let padding = usize::try_from(written.pad_token_id.unwrap_or(1)).unwrap_or(0).min(LARGEST_SIZE);
        let config = Config {
            labels: written.labels()?,
            has_several_labels: written.problem_type.as_deref() == Some("multi_label_classification"),
            vocabulary: written.vocab_size.unwrap_or(if family == Family::Roberta { 50_265 } else { 30_522 }),
            positions: written.max_position_embeddings.unwrap_or(512),
            first_position: if family == Family::Roberta { padding + 1 } else { 0 },
            token_types: written.type_vocab_size.unwrap_or(2),
            layers: either(written.num_hidden_layers, written.n_layers).unwrap_or(if is_distilled { 6 } else { 12 }),
            heads: either(written.num_attention_heads, written.n_heads).unwrap_or(12),
            hidden: either(written.hidden_size, written.dim).unwrap_or(768),
            inner: either(written.intermediate_size, written.hidden_dim).unwrap_or(3072),
            activation: Activation::named(activation.as_deref().unwrap_or("gelu"))?,
            epsilon: written.layer_norm_eps.filter(|_| !is_distilled).unwrap_or(1e-12),
            architecture,
            family,
            task,
        };
        config.check_sizes().map(|()| config)
    }

    /// How many tokens go through the network at once.
    pub fn window(&self) -> usize {
        self.positions.saturating_sub(self.first_position).min(WIDEST_WINDOW)
    }

    /// About the most that a run over so many tokens holds at once.
    pub fn working_bytes(&self, tokens: usize) -> usize {
        let per_token = 10 * self.hidden + 3 * self.inner + 3 * self.heads * tokens + 3 * self.labels.len();
        tokens * per_token * size_of::<f32>()
    }

    fn check_sizes(&self) -> Result<()> {
        let Config { vocabulary, positions, token_types, layers, heads, hidden, inner, .. } = *self;
        let sizes = [vocabulary, positions, token_types, layers, heads, hidden, inner];
        match sizes.iter().all(|size| (1..=LARGEST_SIZE).contains(size)) {
            true if hidden.is_multiple_of(heads) => Ok(()),
            true => Err(Fault::unreadable(CONFIG, format_args!("{heads} heads cannot share a width of {hidden}"))),
            false => Err(Fault::unreadable(CONFIG, "one of its sizes is out of range")),
        }
    }
}

impl Written {
    fn check_plain(&self) -> Result<()> {
        let what = match self.position_embedding_type.as_deref() {
            Some(kind) if kind != "absolute" => format!("a model with position embeddings of type \"{kind}\""),
            _ if self.is_decoder == Some(true) => "a model that is a decoder".to_owned(),
            _ if self.quantization_config.is_some() => "a quantized model".to_owned(),
            _ if self.problem_type.as_deref() == Some("regression") => "a model for regression".to_owned(),
            _ => return Ok(()),
        };
        Err(Fault::unsupported(what, "Choose a plain encoder that classifies tokens or sequences."))
    }

    fn head(&self) -> Result<(String, Task)> {
        let names = self.architectures.as_deref().unwrap_or_default();
        let heads = [("ForTokenClassification", Task::Tokens), ("ForSequenceClassification", Task::Sequences)];
        let known = |name: &String| heads.iter().find(|(end, _)| name.ends_with(end)).map(|it| (name.clone(), it.1));
        names.iter().find_map(known).ok_or_else(|| {
            let what = match names.first() {
                Some(name) => format!("a model of architecture \"{name}\""),
                None => "a model that names no architecture".to_owned(),
            };
            Fault::unsupported(what, "Choose one that is fine-tuned for token or sequence classification.")
        })
    }

    fn labels(&self) -> Result<Vec<String>> {
        let labels = match &self.id2label {
            Some(named) if named.keys().copied().eq(0..named.len()) => named.values().cloned().collect(),
            Some(_) => return Err(Fault::unreadable(CONFIG, "id2label leaves out a number")),
            None => Vec::from_iter((0..self.num_labels.unwrap_or(2).min(MOST_LABELS)).map(|at| format!("LABEL_{at}"))),
        };
        if labels.len() < 2 {
            return Err(Fault::unsupported("a model with fewer than two labels", "Choose one that classifies."));
        }
        Ok(labels)
    }
}

impl Family {
    fn named(name: Option<String>) -> Result<Family> {
        match name.ok_or_else(|| Fault::unreadable(CONFIG, "it has no model_type"))?.as_str() {
            "bert" => Ok(Family::Bert),
            "distilbert" => Ok(Family::DistilBert),
            "roberta" | "xlm-roberta" | "camembert" => Ok(Family::Roberta),
            other => Err(Fault::unsupported(
                format_args!("a model of type \"{other}\""),
                "The types are: bert, camembert, distilbert, roberta, xlm-roberta.",
            )),
        }
    }
}

impl Activation {
    fn named(name: &str) -> Result<Activation> {
        match name {
            "gelu" | "gelu_python" => Ok(Activation::Gelu),
            "gelu_new" | "gelu_fast" | "gelu_pytorch_tanh" => Ok(Activation::RoughGelu),
            "relu" => Ok(Activation::Relu),
            "silu" | "swish" => Ok(Activation::Silu),
            "tanh" => Ok(Activation::Tanh),
            other => Err(Fault::unsupported(
                format_args!("a model with the activation \"{other}\""),
                "The activations are: gelu, gelu_new, relu, silu, tanh.",
            )),
        }
    }
}
