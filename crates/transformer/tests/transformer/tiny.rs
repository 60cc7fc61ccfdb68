//! Tiny models with seeded random weights, as the files that Python's library would save.
//!
//! A label is planted in the vector of each word that has one, and the layers are weak, so that the word keeps it. For a
//! whole text, attention is nearly even and passes its values on, so the first token gathers the labels of all.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

pub type Folder = BTreeMap<String, Vec<u8>>;

const HIDDEN: usize = 16;
const INNER: usize = 24;
const LAYERS: usize = 2;
const ENTITIES: &[&str] = &["O", "B-PER", "I-PER", "B-LOC", "I-LOC", "B-ORG", "B-MISC", "S-DRUG"];
const MOODS: &[&str] = &["NEGATIVE", "POSITIVE"];

/// Each with its label.
const WORDS: &[(&str, &str)] = &[
    ("[UNK]", ""),
    ("[PAD]", ""),
    ("[CLS]", ""),
    ("[SEP]", ""),
    ("a", ""),
    ("met", ""),
    ("in", ""),
    (".", ""),
    ("ada", "B-PER"),
    ("zoe", "B-PER"),
    ("love", "I-PER"),
    ("##lace", "B-LOC"),
    ("new", "B-LOC"),
    ("york", "I-LOC"),
    ("京", "B-LOC"),
    ("acme", "B-ORG"),
    ("french", "B-MISC"),
    ("aspirin", "S-DRUG"),
    ("good", "POSITIVE"),
    ("bad", "NEGATIVE"),
];

pub struct Tiny {
    pub config: Value,
    /// By name, each with its shape.
    pub tensors: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
    random: fastrand::Rng,
}

impl Tiny {
    pub fn for_entities(family: &str) -> Tiny {
        Tiny::new(family, "ForTokenClassification", ENTITIES)
    }

    pub fn for_sentiment(family: &str) -> Tiny {
        Tiny::new(family, "ForSequenceClassification", MOODS)
    }

    pub fn files(&self) -> Folder {
        self.files_as("F32", |number| number.to_le_bytes().into())
    }

    pub fn files_as(&self, ty: &str, encode: fn(f32) -> Vec<u8>) -> Folder {
        let (mut header, mut data) =
            (Map::from_iter([("__metadata__".to_owned(), json!({"format": "pt"}))]), Vec::new());
        for (name, (shape, numbers)) in &self.tensors {
            let start = data.len();
            data.extend(numbers.iter().copied().flat_map(encode));
            header.insert(name.clone(), json!({"dtype": ty, "shape": shape, "data_offsets": [start, data.len()]}));
        }
        let header = Value::Object(header).to_string();
        let weights = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &data].concat();
        let vocabulary = String::from_iter(WORDS.iter().flat_map(|(word, _)| [word, "\n"]));
        let files = [
            ("config.json", self.config.to_string().into_bytes()),
            ("vocab.txt", vocabulary.into_bytes()),
            ("model.safetensors", weights),
        ];
        files.into_iter().map(|(name, bytes)| (name.to_owned(), bytes)).collect()
    }

    fn new(family: &str, head: &str, labels: &[&str]) -> Tiny {
        let (is_distilled, is_whole) = (family == "distilbert", labels == MOODS);
        let root = family.trim_start_matches("xlm-");
        let named = Map::from_iter(labels.iter().enumerate().map(|(at, label)| (at.to_string(), json!(label))));
        let mut config = json!({
            "model_type": family, "architectures": [format!("Tiny{head}")], "id2label": named, "vocab_size": WORDS.len(),
            "max_position_embeddings": 20, "type_vocab_size": 1,
        });
        let sizes = match is_distilled {
            true => ["dim", "hidden_dim", "n_layers", "n_heads"],
            false => ["hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads"],
        };
        sizes.into_iter().zip([HIDDEN, INNER, LAYERS, 2]).for_each(|(name, size)| config[name] = size.into());
        let mut tiny = Tiny { config, tensors: BTreeMap::new(), random: fastrand::Rng::with_seed(7) };
        let words = tiny.add(format!("{root}.embeddings.word_embeddings.weight"), &[WORDS.len(), HIDDEN]);
        for (row, (_, label)) in words.chunks_mut(HIDDEN).zip(WORDS) {
            let unlabelled = if is_whole { HIDDEN - 1 } else { 0 };
            row[labels.iter().position(|known| known == label).unwrap_or(unlabelled)] += 1.0;
        }
        tiny.add(format!("{root}.embeddings.position_embeddings.weight"), &[20, HIDDEN]);
        if !is_distilled {
            tiny.add(format!("{root}.embeddings.token_type_embeddings.weight"), &[1, HIDDEN]);
        }
        tiny.norm(&format!("{root}.embeddings.LayerNorm"));
        (0..LAYERS).for_each(|number| tiny.layer(root, number, if is_whole { 1.0 } else { 0.0 }));
        let (pooler, classifier) = match root {
            _ if !is_whole => (None, "classifier"),
            "bert" => (Some("bert.pooler.dense"), "classifier"),
            "distilbert" => (Some("pre_classifier"), "classifier"),
            _ => (Some("classifier.dense"), "classifier.out_proj"),
        };
        pooler.into_iter().for_each(|name| tiny.dense(name, [HIDDEN, HIDDEN], 1.0));
        tiny.dense(classifier, [labels.len(), HIDDEN], 4.0);
        tiny
    }

    fn layer(&mut self, root: &str, number: usize, gathering: f32) {
        let (stack, parts) = match root {
            "distilbert" => (
                "transformer",
                "attention.q_lin attention.k_lin attention.v_lin attention.out_lin ffn.lin1 ffn.lin2 sa_layer_norm \
                 output_layer_norm",
            ),
            _ => (
                "encoder",
                "attention.self.query attention.self.key attention.self.value attention.output.dense \
                 intermediate.dense output.dense attention.output.LayerNorm output.LayerNorm",
            ),
        };
        let names = Vec::from_iter(parts.split(' ').map(|part| format!("{root}.{stack}.layer.{number}.{part}")));
        for (name, diagonal) in names.iter().zip([0.0, 0.0, gathering, gathering]) {
            self.dense(name, [HIDDEN, HIDDEN], diagonal);
        }
        self.dense(&names[4], [INNER, HIDDEN], 0.0);
        self.dense(&names[5], [HIDDEN, INNER], 0.0);
        names[6..].iter().for_each(|name| self.norm(name));
    }

    fn dense(&mut self, name: &str, shape: [usize; 2], diagonal: f32) {
        let weights = self.add(format!("{name}.weight"), &shape);
        (0..shape[0].min(shape[1])).for_each(|at| weights[at * shape[1] + at] += diagonal);
        self.add(format!("{name}.bias"), &shape[..1]);
    }

    fn norm(&mut self, name: &str) {
        self.add(format!("{name}.weight"), &[HIDDEN]).iter_mut().for_each(|scale| *scale += 1.0);
        self.add(format!("{name}.bias"), &[HIDDEN]);
    }

    fn add(&mut self, name: String, shape: &[usize]) -> &mut Vec<f32> {
        let numbers = (0..shape.iter().product()).map(|_| (self.random.f32() - 0.5) / 50.0).collect();
        &mut self.tensors.entry(name).or_insert((shape.to_vec(), numbers)).1
    }
}
