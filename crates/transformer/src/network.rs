//! The encoder, which all the families share, and the heads on top of it.
//!
//! A token starts as the sum of its word's and its position's vectors. Each layer then lets every token attend to every
//! other, and passes each through two dense layers, adding both results to what it had. The families differ in the names
//! of the tensors and in their heads. One window runs at a time, so there is no padding and no mask.

use candle_core::{Device, Tensor};
use candle_nn::ops::{layer_norm, softmax_last_dim};

use crate::config::{Activation, Config, Family, Task};
use crate::fault::{Fault, Result};
use crate::weights::Weights;

pub struct Network {
    words: Tensor,
    /// From the first that is used, with the vector of the first type of token added.
    positions: Tensor,
    norm: Norm,
    layers: Vec<Layer>,
    heads: usize,
    activation: Activation,
    /// For a sequence, what its first token passes through before it is scored.
    pooler: Option<(Dense, Activation)>,
    classifier: Dense,
}

struct Layer {
    /// Gives the queries, the keys and the values side by side.
    projection: Dense,
    mixing: Dense,
    attention_norm: Norm,
    widening: Dense,
    narrowing: Dense,
    output_norm: Norm,
}

struct Dense {
    /// A row for each output.
    weight: Tensor,
    bias: Tensor,
}

struct Norm {
    scale: Tensor,
    shift: Tensor,
    epsilon: f32,
}

/// Of a layer's parts, in the order of its fields.
type Names = ([&'static str; 3], [&'static str; 5]);

const BERT: Names = (
    ["attention.self.query", "attention.self.key", "attention.self.value"],
    ["attention.output.dense", "attention.output.LayerNorm", "intermediate.dense", "output.dense", "output.LayerNorm"],
);
const DISTILBERT: Names = (
    ["attention.q_lin", "attention.k_lin", "attention.v_lin"],
    ["attention.out_lin", "sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"],
);

impl Network {
    pub fn load(config: &Config, weights: &mut Weights<'_>) -> Result<Network> {
        let (root, stack, names) = match config.family {
            Family::Bert => ("bert", "encoder", BERT),
            Family::DistilBert => ("distilbert", "transformer", DISTILBERT),
            Family::Roberta => ("roberta", "encoder", BERT),
        };
        let (pooler, classifier) = match (config.task, config.family) {
            (Task::Tokens, _) => (None, "classifier"),
            (Task::Sequences, Family::Bert) => (Some(("bert.pooler.dense", Activation::Tanh)), "classifier"),
            (Task::Sequences, Family::DistilBert) => (Some(("pre_classifier", Activation::Relu)), "classifier"),
            (Task::Sequences, Family::Roberta) => (Some(("classifier.dense", Activation::Tanh)), "classifier.out_proj"),
        };
        let hidden = config.hidden;
        let classifier = Dense::load(weights, classifier, hidden, config.labels.len())?;
        let pooler = pooler.map(|(name, then)| Dense::load(weights, name, hidden, hidden).map(|dense| (dense, then)));
        let mut table =
            |name, rows| weights.take(&format!("{root}.embeddings.{name}_embeddings.weight"), &[rows, hidden]);
        let (words, positions) = (table("word", config.vocabulary)?, table("position", config.positions)?);
        let mut positions = positions.narrow(0, config.first_position.min(config.positions), config.window())?;
        if config.family != Family::DistilBert {
            positions = positions.broadcast_add(&table("token_type", config.token_types)?.narrow(0, 0, 1)?)?;
        }
        let norm = Norm::load(weights, &format!("{root}.embeddings.LayerNorm"), config)?;
        let layer = |number| Layer::load(weights, &format!("{root}.{stack}.layer.{number}"), names, config);
        let layers = (0..config.layers).map(layer).collect::<Result<_>>()?;
        let (heads, activation, pooler) = (config.heads, config.activation, pooler.transpose()?);
        Ok(Network { words, positions, norm, layers, heads, activation, pooler, classifier })
    }

    /// A score for each label: for each token, or just once for a sequence.
    pub fn scores(&self, ids: &[u32], check: &mut dyn FnMut() -> Result<()>) -> Result<Vec<Vec<f32>>> {
        let words = self.words.index_select(&Tensor::new(ids, &Device::Cpu)?, 0)?;
        let mut state = self.norm.apply(&(words + self.positions.narrow(0, 0, ids.len())?)?)?;
        for (at, layer) in self.layers.iter().enumerate() {
            check()?;
            let only_first = self.pooler.is_some() && at + 1 == self.layers.len();
            state = self.pass(layer, &state, if only_first { 1 } else { ids.len() })?;
        }
        if let Some((dense, activation)) = &self.pooler {
            state = activate(&dense.apply(&state)?, *activation)?;
        }
        let scores = self.classifier.apply(&state)?.to_vec2::<f32>()?;
        match scores.iter().flatten().all(|score| score.is_finite()) {
            true => Ok(scores),
            false => Err(Fault::broken("its weights give a result that is not a number")),
        }
    }

    /// The next state of the first `wanted` tokens.
    fn pass(&self, layer: &Layer, state: &Tensor, wanted: usize) -> candle_core::Result<Tensor> {
        let (tokens, hidden) = state.dims2()?;
        let share = hidden / self.heads;
        let projected = layer.projection.apply(state)?.reshape((tokens, 3 * self.heads, share))?;
        let projected = projected.transpose(0, 1)?.contiguous()?;
        let part = |place: usize| projected.narrow(0, place * self.heads, self.heads);
        let queries = (part(0)?.narrow(1, 0, wanted)? / (share as f64).sqrt())?;
        let attention = softmax_last_dim(&queries.matmul(&part(1)?.t()?)?)?;
        let gathered = attention.matmul(&part(2)?)?.transpose(0, 1)?.reshape((wanted, hidden))?;
        let state = layer.attention_norm.apply(&(layer.mixing.apply(&gathered)? + state.narrow(0, 0, wanted)?)?)?;
        let inner = activate(&layer.widening.apply(&state)?, self.activation)?;
        layer.output_norm.apply(&(layer.narrowing.apply(&inner)? + state)?)
    }
}

impl Layer {
    fn load(weights: &mut Weights<'_>, stem: &str, (attention, rest): Names, config: &Config) -> Result<Layer> {
        let (hidden, inner, name) = (config.hidden, config.inner, |part: &str| format!("{stem}.{part}"));
        let parts = attention.iter().map(|part| Dense::load(weights, &name(part), hidden, hidden));
        let (rows, biases): (Vec<_>, Vec<_>) =
            parts.map(|it| it.map(|it| (it.weight, it.bias))).collect::<Result<_>>()?;
        let [mixing, attention_norm, widening, narrowing, output_norm] = rest.map(name);
        Ok(Layer {
            projection: Dense { weight: Tensor::cat(&rows, 0)?, bias: Tensor::cat(&biases, 0)? },
            mixing: Dense::load(weights, &mixing, hidden, hidden)?,
            attention_norm: Norm::load(weights, &attention_norm, config)?,
            widening: Dense::load(weights, &widening, hidden, inner)?,
            narrowing: Dense::load(weights, &narrowing, inner, hidden)?,
            output_norm: Norm::load(weights, &output_norm, config)?,
        })
    }
}

impl Dense {
    fn load(weights: &mut Weights<'_>, name: &str, inputs: usize, outputs: usize) -> Result<Dense> {
        let weight = weights.take(&format!("{name}.weight"), &[outputs, inputs])?;
        Ok(Dense { weight, bias: weights.take(&format!("{name}.bias"), &[outputs])? })
    }

    fn apply(&self, input: &Tensor) -> candle_core::Result<Tensor> {
        input.matmul(&self.weight.t()?)?.broadcast_add(&self.bias)
    }
}

impl Norm {
    fn load(weights: &mut Weights<'_>, name: &str, config: &Config) -> Result<Norm> {
        // Models that began in TensorFlow keep its names.
        let names = if weights.has(&format!("{name}.gamma")) { ["gamma", "beta"] } else { ["weight", "bias"] };
        let [scale, shift] = names.map(|part| weights.take(&format!("{name}.{part}"), &[config.hidden]));
        Ok(Norm { scale: scale?, shift: shift?, epsilon: config.epsilon })
    }

    fn apply(&self, input: &Tensor) -> candle_core::Result<Tensor> {
        layer_norm(input, &self.scale, &self.shift, self.epsilon)
    }
}

fn activate(input: &Tensor, activation: Activation) -> candle_core::Result<Tensor> {
    match activation {
        Activation::Gelu => input.gelu_erf(),
        Activation::RoughGelu => input.gelu(),
        Activation::Relu => input.relu(),
        Activation::Silu => input.silu(),
        Activation::Tanh => input.tanh(),
    }
}
