"""Two real models, from the hub and from a folder, against Python's library."""

from pathlib import Path

import pytest
from reference import MOOD, NAMES, python_moods, python_names, weir_moods, weir_names

NEWS = [
    "Ada Lovelace wrote to Charles Babbage from London.",
    "Siemens and Nokia opened an office in São Paulo, not far from Campinas.",
    "The café 😀 in Zürich belongs to Zoë Müller-Lüdenscheidt.",
    "Did Wojciech Szczepański really leave the European Central Bank for Ouagadougou?",
    "O'Brien met McAllister at the University of St. Andrews.",
    "nothing here has a name",
    "He flew from 東京 to New   York\nwith Lufthansa.",
    "ANGELA OKAFOR JOINS UNICEF IN NAIROBI",
]
OPINIONS = [
    "The battery stopped charging after a week.",
    "What a lovely, sturdy case!",
    "It is not bad at all.",
    "The parcel came on Tuesday.",
    "Crème brûlée to die for 😍",
    "Unbelievably overpriced; I'd never buy it again...",
    "ok",
    "It was fine, I suppose, though " + "the wait was long and the seats were hard, and yet " * 12 + "we enjoyed it.",
]


@pytest.fixture(scope="module")
def names(folders):
    return python_names(folders[NAMES], NEWS)


@pytest.fixture(scope="module")
def moods(folders):
    return python_moods(folders[MOOD], OPINIONS)


@pytest.mark.parametrize("way", ["hub", "folder"])
def test_entities(db, load, folders, names, way):
    load(NAMES, way)
    assert sum(map(len, names)) > 15
    assert weir_names(db, NEWS) == names
    commit = Path(folders[NAMES]).name if way == "hub" else "NULL"
    assert db.one("SELECT type, architecture, revision FROM sys.models") == (
        f"token_classifier|BertForTokenClassification|{commit}"
    )


@pytest.mark.parametrize("way", ["hub", "folder"])
def test_sentiment(weir, db, load, moods, way):
    load(MOOD, way)
    found = weir_moods(db, OPINIONS)
    assert found == pytest.approx(moods, abs=1e-4)
    if way == "folder":
        assert weir_moods(weir.restart().connect(), OPINIONS) == found


def test_a_text_longer_than_the_window(db, load):
    load(NAMES, "folder")
    sentence = "After a long and rather dull meeting, Maria Keller took the evening train to Vienna. "
    (found,) = weir_names(db, [sentence * 40])
    names = {"Maria Keller": "person", "Vienna": "place"}
    starts = range(1, 40 * len(sentence), len(sentence))
    assert found == {(at + sentence.index(name), len(name), kind) for at in starts for name, kind in names.items()}
