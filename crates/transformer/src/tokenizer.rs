//! From a model's files to its tokenizer, and from a text to its tokens.
//!
//! `tokenizer.json` describes a tokenizer whole. An older model has only a vocabulary, around which the same description
//! is put together here. Either way, `tokenizer_config.json` has the last word, as it has in Python.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::{Map, Value, json};

use crate::fault::{Fault, Reason, Result};
use crate::{Files, Host, whole};

const DESCRIPTION: &str = "tokenizer.json";
const SETTINGS: &str = "tokenizer_config.json";
const WORD_PIECES: &str = "vocab.txt";
const BYTE_PAIRS: &str = "vocab.json";
const MERGES: &str = "merges.txt";
const ADDED: &str = "added_tokens.json";

/// What a token costs while its text is worked on: itself, with room to grow, its label and its word.
pub const TOKEN_BYTES: usize = 2 * size_of::<Token>() + 80;
/// A text is cut up in pieces of at most this size. The library holds some hundred bytes for each byte that it is given,
/// cannot be interrupted, and may take more than linear time over one word.
const PIECE_BYTES: usize = 8 << 10;

pub struct Tokenizer {
    inner: tokenizers::Tokenizer,
    /// The ids that come before and after a text's own.
    opening: Vec<u32>,
    closing: Vec<u32>,
}

pub struct Token {
    id: u32,
    /// Of the text as written. It may include blanks.
    pub bytes: Range<usize>,
    pub begins_word: bool,
}

pub fn needed_files(has: &mut dyn FnMut(&str) -> Result<bool, Reason>) -> Result<Vec<&'static str>> {
    let mut names = match () {
        () if has(DESCRIPTION)? => vec![DESCRIPTION],
        () if has(WORD_PIECES)? => vec![WORD_PIECES],
        () if has(BYTE_PAIRS)? && has(MERGES)? => vec![BYTE_PAIRS, MERGES],
        () if has("sentencepiece.bpe.model")? => {
            let hint = "Save its tokenizer with save_pretrained in Python, which writes tokenizer.json.";
            return Err(Fault::unsupported("a model whose only tokenizer is sentencepiece.bpe.model", hint));
        }
        () => return Err(no_tokenizer()),
    };
    if names != [DESCRIPTION] && has(ADDED)? {
        names.push(ADDED);
    }
    names.extend(has(SETTINGS)?.then_some(SETTINGS));
    Ok(names)
}

pub fn stored_bytes(files: &dyn Files) -> usize {
    let sizes = [DESCRIPTION, WORD_PIECES, BYTE_PAIRS, MERGES].into_iter().filter_map(|name| files.size(name));
    sizes.fold(0, |total, size| total.saturating_add(size as usize))
}

impl Tokenizer {
    /// The network has vectors for so many ids.
    pub fn load(files: &dyn Files, ids: usize) -> Result<Tokenizer> {
        let settings = object(files, SETTINGS)?.unwrap_or_default();
        let mut description = match object(files, DESCRIPTION)? {
            Some(description) => description,
            None => around_vocabulary(files, &settings)?,
        };
        follow(&mut description, &settings)?;
        let mut inner = guarded(|| tokenizers::Tokenizer::from_bytes(Value::Object(description).to_string()))?;
        // A text that spells `[SEP]` is only a text.
        inner.set_encode_special_tokens(true);
        let trial = guarded(|| inner.encode("a", true))?;
        let is_added = |(_, sequence): &(u32, Option<usize>)| sequence.is_none();
        let all = Vec::from_iter(trial.get_ids().iter().copied().zip(trial.get_sequence_ids()));
        let (before, after) = (all.iter().take_while(|it| is_added(it)), all.iter().skip_while(|it| is_added(it)));
        let opening = Vec::from_iter(before.map(|(id, _)| *id));
        let closing = Vec::from_iter(after.filter(|it| is_added(it)).map(|(id, _)| *id));
        if opening.is_empty() {
            return Err(Fault::broken("its tokenizer puts no token before a text"));
        }
        match inner.get_vocab(true).into_values().chain(trial.get_ids().iter().copied()).max() {
            Some(id) if id as usize >= ids => {
                Err(Fault::broken(format_args!("its tokenizer gives the id {id}, and config.json has only {ids}")))
            }
            _ => Ok(Tokenizer { inner, opening, closing }),
        }
    }

    pub fn tokens(&self, text: &str, host: &mut dyn Host) -> Result<Vec<Token>> {
        let (mut tokens, mut start) = (Vec::new(), 0);
        while start < text.len() {
            host.check()?;
            let piece = first_piece(&text[start..]);
            let encoding = guarded(|| self.inner.encode(piece, false))?;
            host.hold((tokens.len() + encoding.len()) * TOKEN_BYTES)?;
            let words = encoding.get_word_ids();
            for (at, (id, (from, to))) in encoding.get_ids().iter().zip(encoding.get_offsets()).enumerate() {
                let bytes = start + piece.floor_char_boundary(*from)..start + piece.ceil_char_boundary(*to);
                tokens.push(Token { id: *id, bytes, begins_word: at == 0 || words[at] != words[at - 1] });
            }
            start += piece.len();
        }
        // Blanks alone are no text, though some tokenizers have tokens for them.
        Ok(if text.trim().is_empty() { Vec::new() } else { tokens })
    }

    /// What the network is given for these tokens.
    pub fn enclose(&self, tokens: &[Token]) -> Vec<u32> {
        let own = tokens.iter().map(|token| &token.id);
        self.opening.iter().chain(own).chain(&self.closing).copied().collect()
    }

    /// How many ids [`Tokenizer::enclose`] adds.
    pub fn added(&self) -> usize {
        self.opening.len() + self.closing.len()
    }

    /// How many of them come first.
    pub fn opening(&self) -> usize {
        self.opening.len()
    }
}

/// It ends before a blank if it can, since that blank may be a part of the next word's token.
fn first_piece(text: &str) -> &str {
    if text.len() <= PIECE_BYTES {
        return text;
    }
    let most = &text[..text.floor_char_boundary(PIECE_BYTES)];
    &most[..most.rfind(char::is_whitespace).filter(|end| *end >= PIECE_BYTES / 2).unwrap_or(most.len())]
}

/// The library panics at some descriptions that are not valid.
fn guarded<T>(work: impl FnOnce() -> tokenizers::Result<T>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work)).map_err(|_| Fault::broken("its tokenizer is not valid"))?;
    outcome.map_err(|cause| Fault::unreadable("its tokenizer", cause))
}

fn around_vocabulary(files: &dyn Files, settings: &Map<String, Value>) -> Result<Map<String, Value>> {
    let special = |name: &str, usual: &str| {
        let given = settings.get(name).map(|token| token.get("content").unwrap_or(token));
        given.and_then(Value::as_str).unwrap_or(usual).to_owned()
    };
    let ends = |vocabulary: &Map<String, Value>, [first, last]: [&str; 2]| {
        let [first, last] = [special("cls_token", first), special("sep_token", last)].map(|token| {
            let lacking = || Fault::broken(format_args!("its vocabulary has no {token}"));
            vocabulary.get(&token).map(|id| json!([token, id])).ok_or_else(lacking)
        });
        Result::<_>::Ok(json!({"type": "BertProcessing", "cls": first?, "sep": last?}))
    };
    let parts = if let Some(lines) = text(files, WORD_PIECES)? {
        let vocabulary = Map::from_iter(lines.lines().zip(0u32..).map(|(piece, id)| (piece.to_owned(), id.into())));
        let normalizer = json!({
            "type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "strip_accents": null, "lowercase": true,
        });
        let ends = ends(&vocabulary, ["[CLS]", "[SEP]"])?;
        let model = json!({
            "type": "WordPiece", "vocab": vocabulary, "unk_token": special("unk_token", "[UNK]"),
            "continuing_subword_prefix": "##", "max_input_chars_per_word": 100,
        });
        [normalizer, json!({"type": "BertPreTokenizer"}), ends, model]
    } else {
        let (vocabulary, merges) = object(files, BYTE_PAIRS)?.zip(text(files, MERGES)?).ok_or_else(no_tokenizer)?;
        let merges = Vec::from_iter(merges.lines().filter(|line| !line.is_empty() && !line.starts_with("#version")));
        let ends = ends(&vocabulary, ["<s>", "</s>"])?;
        let bytes = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true});
        [Value::Null, bytes, ends, json!({"type": "BPE", "vocab": vocabulary, "merges": merges})]
    };
    let mut added = Vec::from_iter(object(files, ADDED)?.unwrap_or_default());
    added.sort_by_key(|(_, id)| id.as_u64());
    let added = added.into_iter().map(|(content, id)| {
        json!({
            "id": id, "content": content, "single_word": false, "lstrip": false, "rstrip": false, "normalized": true,
            "special": false,
        })
    });
    let named = ["normalizer", "pre_tokenizer", "post_processor", "model"].into_iter().zip(parts);
    Ok(named.chain([("added_tokens", added.collect())]).map(|(name, part)| (name.to_owned(), part)).collect())
}

/// Also takes out what would cut a text short, pad it, or tokenize it by chance.
fn follow(description: &mut Map<String, Value>, settings: &Map<String, Value>) -> Result<()> {
    let word_splitter = settings.get("word_tokenizer_type").and_then(Value::as_str).filter(|kind| *kind != "basic");
    if let Some(kind) = word_splitter {
        let what = format_args!("a model whose words are cut by {kind}");
        return Err(Fault::unsupported(what, "Choose one whose tokenizer needs no other program."));
    }
    let overrides = [
        ("normalizer", "BertNormalizer", "lowercase", "do_lower_case"),
        ("normalizer", "BertNormalizer", "strip_accents", "strip_accents"),
        ("normalizer", "BertNormalizer", "handle_chinese_chars", "tokenize_chinese_chars"),
        ("pre_tokenizer", "ByteLevel", "add_prefix_space", "add_prefix_space"),
    ];
    for (part, kind, field, setting) in overrides {
        let part = description.get_mut(part).filter(|part| part["type"] == kind);
        if let Some((part, value)) = part.zip(settings.get(setting).filter(|value| value.is_boolean())) {
            part[field] = value.clone();
        }
    }
    description.retain(|part, _| !matches!(part.as_str(), "truncation" | "padding" | "decoder"));
    if let Some(Value::Object(model)) = description.get_mut("model") {
        model.remove("dropout");
    }
    Ok(())
}

fn object(files: &dyn Files, name: &str) -> Result<Option<Map<String, Value>>> {
    let parse = |json: Vec<u8>| serde_json::from_slice(&json).map_err(|cause| Fault::unreadable(name, cause));
    whole(files, name)?.map(parse).transpose()
}

fn text(files: &dyn Files, name: &str) -> Result<Option<String>> {
    let decode = |bytes| String::from_utf8(bytes).map_err(|cause| Fault::unreadable(name, cause));
    whole(files, name)?.map(decode).transpose()
}

fn no_tokenizer() -> Fault {
    Fault::broken(format_args!("it has no {DESCRIPTION}, {WORD_PIECES} or {BYTE_PAIRS} with {MERGES}"))
}
