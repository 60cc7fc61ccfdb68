"""Each family of encoder, with small random weights that Python's library saves and runs too."""

import pytest
import tokenizers
import torch
import transformers
from reference import python_moods, weir_moods
from tokenizers import models, normalizers, pre_tokenizers, processors, trainers

TEXTS = [
    "The quick brown fox jumps over the lazy dog.",
    "Zoë paid 12,50 € for a café  au lait, didn't she?",
    "Über sieben Brücken musst du gehen",
    "x",
]


def tokenizer(family):
    """One of the family's own kind, which has learned from the texts."""
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    if family == "roberta":
        made = tokenizers.Tokenizer(models.BPE())
        made.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        trainer = trainers.BpeTrainer(vocab_size=90, special_tokens=special)
    elif family == "xlm-roberta":
        made = tokenizers.Tokenizer(models.Unigram())
        made.normalizer, made.pre_tokenizer = normalizers.NFKC(), pre_tokenizers.Metaspace()
        trainer = trainers.UnigramTrainer(vocab_size=90, special_tokens=special, unk_token="<unk>")
    else:
        made = tokenizers.Tokenizer(models.WordPiece(unk_token="<unk>"))
        made.normalizer, made.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
        trainer = trainers.WordPieceTrainer(vocab_size=90, special_tokens=special)
    made.train_from_iterator(TEXTS, trainer)
    made.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)])
    return transformers.PreTrainedTokenizerFast(tokenizer_object=made, pad_token="<pad>")


@pytest.mark.parametrize(
    ("family", "activation", "precision"),
    [
        ("bert", "gelu_new", torch.float32),
        ("bert", "silu", torch.bfloat16),
        ("distilbert", "relu", torch.float32),
        ("roberta", "gelu", torch.float32),
        ("xlm-roberta", "gelu", torch.float16),
    ],
)
def test_scores(weir, db, family, activation, precision):
    torch.manual_seed(1)
    if family == "distilbert":
        sizes = {"dim": 32, "hidden_dim": 48, "n_layers": 3, "n_heads": 4, "activation": activation}
    else:
        sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 3, "num_attention_heads": 4}
        sizes |= {"hidden_act": activation, "layer_norm_eps": 1e-3}
    labels = {0: "POSITIVE", 1: "NEUTRAL", 2: "NEGATIVE"}
    config = transformers.AutoConfig.for_model(family, vocab_size=200, pad_token_id=1, id2label=labels, **sizes)
    model = transformers.AutoModelForSequenceClassification.from_config(config)
    for weights in model.parameters():
        weights.data += 0.2 * torch.randn_like(weights)
    folder = weir.files / f"{family}-{activation}"
    tokenizer(family).save_pretrained(folder)
    model.to(precision).save_pretrained(folder)
    db.run(f"CREATE MODEL m FROM '{folder.name}'")
    # Weir computes in single precision whatever the file has.
    model.float().save_pretrained(folder)
    wanted = python_moods(str(folder), TEXTS)
    assert max(wanted) - min(wanted) > 0.01
    assert weir_moods(db, TEXTS) == pytest.approx(wanted, abs=1e-4)
