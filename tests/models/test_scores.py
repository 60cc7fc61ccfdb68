"""Entity F1 on labelled sentences, beside that of Python's library. It runs only if NER_SENTENCES names an IOB2 file."""

import os
import time
from pathlib import Path

import pytest
from reference import NAMES, TYPES, python_names, weir_names


def labelled(block):
    """A sentence's text is in a comment, and each token's line has its number, its text and its tag."""
    lines = block.split("\n")
    text = next(line.removeprefix("# text = ") for line in lines if line.startswith("# text = "))
    spans, end, previous = [], 0, "O"
    for _, token, tag, *_ in (line.split("\t") for line in lines if line[:1].isdigit()):
        if (start := text.lower().find(token.lower(), end)) < 0:
            continue
        end = start + len(token)
        if tag.startswith("I-") and previous[2:] == tag[2:]:
            spans[-1][1] = end
        elif tag != "O":
            spans.append([start, end, tag[2:]])
        previous = tag
    return text, {(start + 1, end - start, TYPES[kind]) for start, end, kind in spans if kind in TYPES}


@pytest.mark.skipif("NER_SENTENCES" not in os.environ, reason="it takes minutes, and labelled sentences")
def test_f1(db, load, folders):
    texts, wanted = zip(*map(labelled, Path(os.environ["NER_SENTENCES"]).read_text().strip().split("\n\n")))
    load(NAMES, "folder")
    scores, answers = [], []
    for side, find in {
        "Python": lambda: python_names(folders[NAMES], texts),
        "Weir": lambda: weir_names(db, texts),
    }.items():
        start = time.monotonic()
        answers.append(find())
        right = sum(len(found & own) for found, own in zip(answers[-1], wanted))
        scores.append(2 * right / sum(map(len, [*answers[-1], *wanted])))
        print(f"\n{side}: F1 {scores[-1]:.4f}, {len(texts) / (time.monotonic() - start):.1f} sentences a second")
    print(f"They differ on {sum(a != b for a, b in zip(*answers))} of {len(texts)} sentences")
    assert scores[1] == pytest.approx(scores[0], abs=0.01)
