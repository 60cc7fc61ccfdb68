"""What Python's library says of a text, and what Weir says, in one form."""

from transformers import pipeline

NAMES = "dslim/bert-base-NER"
MOOD = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TYPES = {"PER": "person", "ORG": "organization", "LOC": "place"}


def python_names(folder, texts, **options):
    """For each text, a set of (start from 1, length, type). A word has the label of its first token."""
    find = pipeline("token-classification", folder, aggregation_strategy="first", device="cpu", **options)
    found = ([it for it in find(text) if it["entity_group"] in TYPES] for text in texts)
    return [{(it["start"] + 1, it["end"] - it["start"], TYPES[it["entity_group"]]) for it in own} for own in found]


def weir_names(db, texts):
    query = "SELECT start, length, type FROM entities(%s, model => 'm') WHERE type = ANY (%s)"
    return [set(db.run(query, [text, list(TYPES.values())]).fetchall()) for text in texts]


def python_moods(folder, texts):
    judge = pipeline("text-classification", folder, top_k=None, device="cpu")
    chances = [{it["label"]: it["score"] for it in own} for own in judge(texts)]
    return [own["POSITIVE"] - own["NEGATIVE"] for own in chances]


def weir_moods(db, texts):
    return [db.run("SELECT sentiment(%s, model => 'm')", [text]).fetchone()[0] for text in texts]
