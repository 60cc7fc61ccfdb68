//! Files that are broken, or of a model that cannot run.

use serde_json::json;
use weir_transformer::Fault;

use crate::load;
use crate::tiny::{Folder, Tiny};

fn refusal(folder: &Folder) -> String {
    match load(folder).err().expect("the model should be refused") {
        Fault::Broken(clause) => clause,
        Fault::Unsupported { what, .. } => format!("unsupported: {what}"),
        Fault::Stopped(reason) => panic!("{reason}"),
    }
}

#[test]
fn a_config_that_does_not_fit_is_named() {
    let cases = [
        ("model_type", json!("gpt2"), "unsupported: a model of type \"gpt2\""),
        ("architectures", json!(["BertForMaskedLM"]), "unsupported: a model of architecture \"BertForMaskedLM\""),
        ("position_embedding_type", json!("relative_key"), "unsupported: a model with position embeddings"),
        ("hidden_act", json!("mish"), "unsupported: a model with the activation"),
        ("id2label", json!({"0": "score"}), "unsupported: a model with fewer than two labels"),
        ("id2label", json!({"0": "a", "2": "b"}), "config.json is not valid: id2label leaves out"),
        ("num_attention_heads", json!(0), "config.json is not valid: one of its sizes"),
        ("num_attention_heads", json!(3), "config.json is not valid: 3 heads"),
        ("hidden_size", json!("wide"), "config.json is not valid: invalid type"),
        ("num_hidden_layers", json!(1_000_000), "model.safetensors has no bert.encoder.layer.2."),
        ("intermediate_size", json!(16_000_000), "bert.encoder.layer.0.intermediate.dense.weight has the shape"),
        ("vocab_size", json!(5), "its tokenizer gives the id 19"),
    ];
    for (name, value, wanted) in cases {
        let mut tiny = Tiny::for_entities("bert");
        tiny.config[name] = value;
        let found = refusal(&tiny.files());
        assert!(found.starts_with(wanted), "{found}");
    }
}

#[test]
fn a_missing_or_wrong_file_is_named() {
    let pointer = "version https://git-lfs.github.com/spec/v1\n";
    let cases = [
        ("model.safetensors", "README.md", "", "it has no model.safetensors"),
        ("model.safetensors", "pytorch_model.bin", "", "unsupported: a model whose weights are a pickle"),
        ("model.safetensors", "model.safetensors", pointer, "model.safetensors is a pointer of Git LFS"),
        ("vocab.txt", "README.md", "", "it has no tokenizer.json"),
        ("vocab.txt", "sentencepiece.bpe.model", "", "unsupported: a model whose only tokenizer"),
        ("vocab.txt", "vocab.txt", "a\nb\n", "its vocabulary has no [CLS]"),
        ("vocab.txt", "tokenizer.json", "{\"model\": 1}", "its tokenizer is not valid"),
    ];
    for (removed, added, text, wanted) in cases {
        let mut files = Tiny::for_entities("bert").files();
        files.remove(removed);
        files.insert(added.to_owned(), text.into());
        let found = refusal(&files);
        assert!(found.starts_with(wanted), "{found}");
    }
    let mut tiny = Tiny::for_entities("bert");
    assert!(refusal(&tiny.files_as("I8", |_| vec![0])).starts_with("unsupported: a model with weights of type I8"));
    tiny.tensors.get_mut("classifier.bias").unwrap().1[0] = f32::NAN;
    assert!(refusal(&tiny.files()).ends_with("not a number"));
}

#[test]
fn weights_that_are_cut_anywhere_are_refused() {
    let files = Tiny::for_sentiment("distilbert").files();
    let size = files["model.safetensors"].len();
    for kept in [0, 7, 8, 100, size / 2, size - 1] {
        let mut cut = files.clone();
        cut.get_mut("model.safetensors").unwrap().truncate(kept);
        assert!(refusal(&cut).starts_with("model.safetensors is cut short"), "{kept}");
    }
}

#[test]
fn damage_never_panics() {
    let (files, mut random) = (Tiny::for_entities("roberta").files(), fastrand::Rng::with_seed(3));
    let mut refused = 0;
    for round in 0..150 {
        let mut damaged = files.clone();
        let bytes = damaged.values_mut().nth(round % files.len()).unwrap();
        let at = random.usize(..bytes.len().min(5000));
        bytes[at] = if bytes[at].is_ascii_digit() { random.u8(b'0'..=b'9') } else { random.u8(..) };
        refused += usize::from(load(&damaged).and_then(|model| model.spans("ada met x", &mut ()).map(drop)).is_err());
    }
    assert!(refused > 50, "{refused}");
}
