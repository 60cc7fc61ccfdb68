"""Runs the programs in `jdbc`, with the driver that CLASSPATH names."""

import os

import pytest
from servers import CERTIFICATE, HERE


@pytest.fixture(scope="module")
def java(server, tmp_path_factory):
    classes = tmp_path_factory.mktemp("classes")
    server.run("javac", "-Xlint:all", "-Werror", "-d", classes, *(HERE / "jdbc").glob("*.java"))
    # The driver tells the server the machine's zone.
    return "java", "-Duser.timezone=America/New_York", "-classpath", f"{classes}:{os.environ['CLASSPATH']}"


@pytest.mark.parametrize(
    "options",
    [
        "",
        f"sslmode=verify-full&sslrootcert={CERTIFICATE}&reWriteBatchedInserts=true&autosave=always&prepareThreshold=1",
    ],
    ids=["defaults", "tuned"],
)
def test_an_application(java, database, options):
    database.run(*java, "Stock", options)


def test_metadata(java, database, postgres):
    with postgres.another(database.name) as reference:
        for each in (database, reference):
            each.psql("-f", HERE / "library.sql")
        assert database.run(*java, "Schema") == reference.run(*java, "Schema")
