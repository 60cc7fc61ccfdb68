"""pg_dump writes for the tested server what it writes for PostgreSQL, and its dumps restore into both."""

import re

import pytest
from servers import HERE

USES = """
    INSERT INTO books (isbn, author, title) VALUES ('9780000000004', 2, ' Diary') RETURNING id, sort_title;
    INSERT INTO members DEFAULT VALUES RETURNING card;
    CALL forgive(1000);
    INSERT INTO reviews (title, body) VALUES ('Été', 'Goodness') RETURNING words, plain;
    SELECT * FROM praise ORDER BY title;
    SELECT * FROM lent;
    SELECT * FROM output ORDER BY name;
"""


@pytest.fixture(scope="module")
def libraries(server, postgres):
    with server.another("dumped") as tested, postgres.another("dumped") as reference:
        for library in (tested, reference):
            library.psql("-f", HERE / "library.sql")
        yield tested, reference


def dump(database, *options):
    return steady(database.tool("pg_dump", *options))


def steady(script):
    """Without the lines that hold the server's version or a random key."""
    return re.sub(r"(?m)^(-- Dumped from|\\restrict|\\unrestrict).*\n", "", script)


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--schema-only --clean --if-exists --create",
        "--data-only --column-inserts --table=books --table=loans*",
        "--schema=archive --no-owner --serializable-deferrable",
    ],
)
def test_the_dump_is_the_same(libraries, options):
    tested, reference = (dump(library, *options.split()) for library in libraries)
    assert tested == reference


def test_a_dump_restores_into_postgres(libraries, postgres, tmp_path):
    tested, reference = libraries
    tested.tool("pg_dump", "--file", tmp_path / "dump.sql")
    with postgres.another("restored") as restored, postgres.another("fresh") as fresh:
        restored.psql("-f", tmp_path / "dump.sql")
        reference.tool("pg_dump", "--file", tmp_path / "reference.sql")
        fresh.psql("-f", tmp_path / "reference.sql")
        assert dump(restored) == dump(fresh)
        assert restored.lines(USES) == fresh.lines(USES)


@pytest.mark.parametrize("options", ["--single-transaction", "--jobs=2"])
def test_pg_restore_loads_a_dump_of_postgres(libraries, database, postgres, tmp_path, options):
    libraries[1].tool("pg_dump", "--format=custom", "--file", tmp_path / "dump")
    with postgres.another(database.name) as reference:
        for each in (database, reference):
            each.tool("pg_restore", "--exit-on-error", options, "--dbname", each.name, tmp_path / "dump")
        assert dump(database) == dump(reference)
        assert database.lines(USES) == reference.lines(USES)


def test_a_parallel_dump_is_the_same(libraries, tmp_path):
    tested, _ = libraries
    tested.tool("pg_dump", "--format=directory", "--jobs=2", "--file", tmp_path / "dump")
    assert steady(tested.tool("pg_restore", "--file=-", tmp_path / "dump")) == dump(tested)


def test_pg_dumpall_writes_the_roles(server, postgres):
    def roles(each):
        lines = each.tool("pg_dumpall", "--globals-only", "--no-role-passwords").splitlines()
        return [line for line in lines if re.search("librarian|visitor", line)]

    assert roles(server) == roles(postgres) != []
