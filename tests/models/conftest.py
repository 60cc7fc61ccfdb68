"""Gives the tests one server, and the models as Python's own client downloads them."""

import shutil

import pytest
from huggingface_hub import snapshot_download
from reference import MOOD, NAMES
from servers import Weir, running

FILES = ["config.json", "vocab.txt", "tokenizer_config.json", "added_tokens.json", "model.safetensors"]


@pytest.fixture(scope="session")
def weir():
    with running() as start, pytest.MonkeyPatch.context() as patch:
        # With Python's cache out of its reach, it downloads by itself.
        patch.setattr(Weir, "environment", {**Weir.environment, "HF_HUB_CACHE": "no-cache"})
        yield start(Weir)


@pytest.fixture
def db(weir):
    client = weir.connect()
    yield client
    client = weir.connect()
    for name in client.lines("SELECT name FROM sys.models"):
        client.run(f"DROP MODEL {name}")


@pytest.fixture(scope="session")
def folders():
    return {name: snapshot_download(name, allow_patterns=FILES) for name in (NAMES, MOOD)}


@pytest.fixture
def load(weir, db, folders):
    """`load(name, "hub")` or `load(name, "folder")` creates the model `m`. Its folder is gone afterwards."""

    def load(name, way):
        if way == "hub":
            db.run(f"CREATE MODEL m FROM 'hf://{name}'")
            return
        shutil.copytree(folders[name], weir.files / "model")
        db.run("CREATE MODEL m FROM 'model'")
        shutil.rmtree(weir.files / "model")

    return load
