"""Gives each test an empty database on the server that `cargo xtask clients` has started."""

import itertools
import os

import pytest
from servers import Database

NUMBERS = itertools.count()


@pytest.fixture(scope="session")
def server():
    """The server under test."""
    return with_roles(Database.at(os.environ["TESTED_URL"]))


@pytest.fixture(scope="session")
def postgres():
    """A PostgreSQL to compare with."""
    return with_roles(Database.at(os.environ["REFERENCE_URL"]))


@pytest.fixture
def database(server):
    with server.another(f"test_{next(NUMBERS)}") as made:
        yield made


def with_roles(server):
    server.psql("-c", "CREATE ROLE librarian CREATEDB; CREATE ROLE visitor LOGIN CONNECTION LIMIT 5 IN ROLE librarian")
    return server
