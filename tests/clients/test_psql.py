"""psql prints for the tested server what it prints for PostgreSQL."""

import pytest
from servers import CERTIFICATE, HERE

RELATIONS = [
    *("authors", "books", "copies", "members", "loans", "searches", "archive.books", "address", "reviews"),
    *("lent", "short_books", "output", "card_numbers", "authors_id_seq", "books_id_seq"),
    *("books_pkey", "books_by_author", "books_by_colour", "open_loans"),
]
# With `+`, the lists of relations and databases show sizes, which differ. So do the schemas, by `sys`.
LISTS = [
    *("d", "dt", "dt archive.*", "dt *.books", "di", "dv", "dm", "ds", "dn public|archive", "dn+ archive"),
    *("dT", "dT+ condition", "dD", "dD+", "dd", "dx pgcrypto", "l library", "db", "dconfig search_path"),
    *("df due", "df+ due", "df+ titles_by", "df+ forgive", "dft public.*", "dfp", "df public.t* text", "da"),
    *("sf due", "sf titles_by", "sf+ trim_title", "sf forgive", "sv lent", "sv short_books"),
    *("du librarian|visitor", "du+ weir", "dp", "ddp", "drds"),
    *("dF", "dF+ english", "dF+ plain", "dFd+ *stem*", "dFp", "dFt+ s[in]*"),
    # Kinds of object of which the library has none.
    *("dE", "dP", "dX", "dy", "dRp", "dRs", "des", "deu", "dew", "det", "dl", "dc", "do", "dO"),
]

SESSION = r"""
\set VERBOSITY default
\set ON_ERROR_STOP off
\set ON_ERROR_ROLLBACK on
\set QUIET off
BEGIN;
CREATE TABLE IF NOT EXISTS authors ();
INSERT INTO authors (id, name) VALUES (3, 'Sigrid Undset');
SELECT nam
FROM authors;
INSERT INTO authors (id, name) VALUES (3, 'Tove Jansson') RETURNING id \gset new_
UPDATE authors SET born = '1914-08-09' WHERE id = :new_id;
\copy authors TO STDOUT (FORMAT csv, HEADER)
COPY searches FROM STDIN;
moomin	-1
\.
SELECT isbn, pages, tags, rating * 2 AS score FROM books \gdesc
SELECT format('SELECT count(*) AS %I FROM %1$I', name) FROM unnest('{loans,searches}'::text[]) name \gexec
SELECT book, condition, count(*) FROM copies GROUP BY 1, 2 ORDER BY 1, 2 \crosstabview
\set FETCH_COUNT 2
SELECT * FROM books ORDER BY id \gx
\unset FETCH_COUNT
SELECT 1 AS first \; SELECT 2 AS second;
ROLLBACK;
"""


@pytest.fixture(scope="module")
def libraries(server, postgres):
    with server.another("library") as tested, postgres.another("library") as reference:
        for library in (tested, reference):
            library.psql("-f", HERE / "library.sql")
        yield tested, reference


@pytest.mark.parametrize("command", LISTS + [f"{verb} {name}" for name in RELATIONS for verb in ("d", "d+")])
def test_describing(libraries, command):
    tested, reference = (library.psql("-c", f"\\{command}") for library in libraries)
    assert tested == reference


def test_a_script(libraries, tmp_path):
    script = tmp_path / "session.sql"
    script.write_text(SESSION)
    tested, reference = (library.psql("-f", script) for library in libraries)
    assert tested == reference


def test_tls(database):
    assert "SSL connection" in database.psql("-c", r"\conninfo", PGSSLMODE="verify-full", PGSSLROOTCERT=CERTIFICATE)


def test_a_wrong_password(database):
    assert "password authentication failed" in database.psql("-c", "SELECT", PGPASSWORD="wrong", succeeds=False)
