"""psycopg 3 keeps a ledger."""

import datetime as dt
import enum
import uuid
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from zoneinfo import ZoneInfo

import psycopg
import pytest
from psycopg import errors
from psycopg.rows import dict_row
from psycopg.types import TypeInfo
from psycopg.types.composite import CompositeInfo, register_composite
from psycopg.types.enum import EnumInfo, register_enum
from psycopg.types.json import Json, Jsonb
from psycopg_pool import ConnectionPool
from samples import LEDGER, VALUES
from servers import CERTIFICATE, PATIENCE


@pytest.fixture
def db(database):
    with psycopg.connect(database.url, autocommit=True) as connection:
        connection.execute(LEDGER)
        yield connection


def column(db, sql, *parameters):
    return [row[0] for row in db.execute(sql, parameters or None)]


def test_transactions_and_savepoints(db, database):
    with db.transaction():
        db.execute("UPDATE accounts SET balance = balance - %s WHERE owner = %s", (30, "ann"))
        with pytest.raises(errors.CheckViolation), db.transaction():
            db.execute("UPDATE accounts SET balance = balance - %s", (50,))
        db.execute("UPDATE accounts SET balance = balance + %(sum)s WHERE owner = %(to)s", {"sum": 30, "to": "bob"})
        assert database.lines("SELECT balance FROM accounts ORDER BY id") == ["100.00", "0.00"]
    assert column(db, "SELECT balance FROM accounts ORDER BY id") == [70, 30]


def test_transaction_modes(db, database):
    with psycopg.connect(database.url) as other:
        other.isolation_level = psycopg.IsolationLevel.SERIALIZABLE
        other.execute("SELECT * FROM accounts")
        db.execute("UPDATE accounts SET balance = 1")
        with pytest.raises(errors.SerializationFailure):
            other.execute("UPDATE accounts SET balance = 2")
        assert other.info.transaction_status == psycopg.pq.TransactionStatus.INERROR
        other.rollback()
        other.read_only = True
        with pytest.raises(errors.ReadOnlySqlTransaction):
            other.execute("DELETE FROM accounts")


@pytest.mark.parametrize("mark", ["%s", "%t", "%b"])
def test_values(db, mark):
    documents = [("json", Json({"b": [1.5, None]})), ("jsonb", Jsonb({"é": {"a": True}}))]
    for number, (kind, value) in enumerate(VALUES + documents):
        db.execute(f"CREATE TABLE t{number} (x {kind})")
        db.cursor().executemany(f"INSERT INTO t{number} VALUES ({mark})", [(value,), (None,)])
        for binary in (False, True):
            rows = db.execute(f"SELECT x FROM t{number} ORDER BY x IS NULL", binary=binary).fetchall()
            assert rows == [(getattr(value, "obj", value),), (None,)], kind


def test_values_written_into_the_text(db):
    values = ["it's \\", b"\0\xff", Decimal("-1.50"), dt.date(2024, 2, 29), dt.timedelta(1, 2), uuid.UUID(int=7), [1]]
    cursor = psycopg.ClientCursor(db).execute("SELECT " + ", ".join(["%s"] * len(values)), values)
    assert list(cursor.fetchone()) == values


def test_own_types(db):
    db.execute("CREATE TYPE side AS ENUM ('debit', 'credit'); CREATE TYPE item AS (side side, cents int, tags text[])")
    side = enum.Enum("side", "debit credit")
    info = EnumInfo.fetch(db, "side")
    assert info.labels == ["debit", "credit"]
    register_enum(info, db, side)
    info = CompositeInfo.fetch(db, "item")
    assert list(info.field_names) == ["side", "cents", "tags"]
    register_composite(info, db)
    lines = [info.python_type(side.credit, 5, ["a b"]), info.python_type(side.debit, None, [])]
    for mark, binary in (("%t", False), ("%b", True)):
        assert db.execute(f"SELECT {mark}", [lines], binary=binary).fetchone() == (lines,)
    assert TypeInfo.fetch(db, "uuid").array_oid == 2951
    assert TypeInfo.fetch(db, "absent") is None


def test_descriptions(db):
    cursor = db.cursor(row_factory=dict_row).execute("SELECT owner, balance FROM accounts WHERE id = 1")
    assert [each.type_display for each in cursor.description] == ["varchar(20)", "numeric(10,2)"]
    assert cursor.fetchall() == [{"owner": "ann", "balance": 100}]
    cursor.execute("UPDATE accounts SET balance = 0; SELECT 1 AS one")
    assert (cursor.statusmessage, cursor.rowcount) == ("UPDATE 2", 2)
    assert cursor.nextset()
    assert cursor.fetchall() == [{"one": 1}]
    assert db.info.server_version // 10000 == 15
    assert column(db, "SELECT pg_backend_pid()") == [db.info.backend_pid]


@pytest.mark.parametrize(
    ("sql", "fields"),
    [
        ("INSERT INTO accounts (owner) VALUES ('ann')", ("23505", "public", "accounts", None, "accounts_owner_key")),
        ("INSERT INTO accounts (owner) VALUES (NULL)", ("23502", "public", "accounts", "owner", None)),
        ("UPDATE accounts SET balance = -1", ("23514", "public", "accounts", None, "covered")),
        ("INSERT INTO entries VALUES (9, 1)", ("23503", "public", "entries", None, "entries_account_fkey")),
    ],
)
def test_an_error_names_what_was_violated(db, sql, fields):
    with pytest.raises(psycopg.IntegrityError) as caught:
        db.execute(sql)
    said = caught.value.diag
    assert (said.sqlstate, said.schema_name, said.table_name, said.column_name, said.constraint_name) == fields


def test_errors_and_notices(db):
    with pytest.raises(errors.UndefinedColumn) as caught:
        db.execute("SELECT 'é', ownr FROM accounts WHERE id = %s", [1])
    assert caught.value.diag.statement_position == "13"
    assert '"accounts.owner"' in caught.value.diag.message_hint
    db.execute("CREATE DOMAIN cents AS int CHECK (VALUE > 0)")
    with pytest.raises(errors.CheckViolation) as caught:
        db.execute("SELECT %s::cents", [0])
    said = caught.value.diag
    assert (said.schema_name, said.datatype_name, said.constraint_name) == ("public", "cents", "cents_check")
    notices = []
    db.add_notice_handler(lambda notice: notices.append((notice.severity, notice.message_primary)))
    db.execute("DO $$BEGIN RAISE WARNING 'only % left', 3; END$$; DROP TABLE IF EXISTS absent")
    assert notices == [("WARNING", "only 3 left"), ("NOTICE", 'table "absent" does not exist, skipping')]


@pytest.mark.parametrize("form", ["text", "binary"])
def test_copy(db, form):
    rows = [(1 + n % 2, n, f"line\t{n}\\" if n % 3 else None) for n in range(5000)]
    with db.cursor().copy(f"COPY entries FROM STDIN (FORMAT {form})") as copy:
        copy.set_types(["int4", "int8", "text"])
        for row in rows:
            copy.write_row(row)
    with pytest.raises(ZeroDivisionError), db.cursor().copy("COPY entries FROM STDIN") as copy:
        copy.write_row((1, 1, "abandoned"))
        copy.write_row((1, 1 / 0, None))
    with db.cursor().copy(f"COPY (SELECT * FROM entries ORDER BY cents) TO STDOUT (FORMAT {form})") as copy:
        copy.set_types(["int4", "int8", "text"])
        assert list(copy.rows()) == rows


@pytest.mark.parametrize("binary", [False, True])
def test_a_named_cursor(db, binary):
    with db.transaction(), db.cursor("pages", scrollable=True, binary=binary) as cursor:
        cursor.execute("SELECT n FROM generate_series(1, %s) n", [250])
        assert cursor.fetchmany(2) == [(1,), (2,)]
        cursor.scroll(100)
        cursor.scroll(-2)
        assert [n for (n,) in cursor] == list(range(101, 251))
    with db.cursor("kept", withhold=True, binary=binary) as cursor:
        cursor.execute("SELECT owner FROM accounts ORDER BY id")
        db.execute("DELETE FROM accounts")
        assert cursor.fetchall() == [("ann",), ("bob",)]
    assert list(db.cursor().stream("SELECT generate_series(1, 3)", binary=binary)) == [(1,), (2,), (3,)]


def test_prepared_statements(db):
    for _ in range(db.prepare_threshold + 2):
        assert column(db, "SELECT owner FROM accounts WHERE id = %s", 2) == ["bob"]
    assert column(db, "SELECT parameter_types::text FROM pg_prepared_statements") == ["{smallint}"]
    db.execute("ALTER TABLE accounts ADD note text")
    assert column(db, "SELECT owner FROM accounts WHERE id = %s", 1) == ["ann"]


def test_a_pipeline(db):
    with db.pipeline() as pipeline:
        cursor = db.cursor()
        cursor.executemany("INSERT INTO accounts (owner) VALUES (%s) RETURNING id", [["cy"], ["di"]], returning=True)
        assert [cursor.fetchone() for _ in cursor.results()] == [(3,), (4,)]
        pipeline.sync()
        with pytest.raises(errors.UniqueViolation), db.transaction():
            for owner in ("ed", "ann", "flo"):
                db.execute("INSERT INTO accounts (owner) VALUES (%s)", [owner])
        db.execute("INSERT INTO accounts (owner) VALUES ('gus')")
    assert column(db, "SELECT owner FROM accounts ORDER BY id") == ["ann", "bob", "cy", "di", "gus"]


def test_notifications(db, database):
    db.execute("LISTEN paid")
    database.psql("-c", "BEGIN; NOTIFY paid, 'undone'; ROLLBACK; SELECT pg_notify('paid', owner) FROM accounts")
    assert sorted(each.payload for each in db.notifies(timeout=PATIENCE, stop_after=2)) == ["ann", "bob"]


def test_cancel(db):
    with ThreadPoolExecutor() as threads:
        sleep = threads.submit(db.execute, "SELECT pg_sleep(%s)", [PATIENCE])
        # A request that comes before the statement does nothing.
        while not sleep.done():
            db.cancel_safe()
    assert isinstance(sleep.exception(), errors.QueryCanceled)
    assert column(db, "SELECT count(*) FROM accounts") == [2]


def test_a_pool(db, database):
    def deposit(_):
        with pool.connection() as connection:
            connection.execute("UPDATE accounts SET balance = balance + 1 WHERE id = 2")

    pool = ConnectionPool(database.url, min_size=3, check=ConnectionPool.check_connection, open=False, timeout=PATIENCE)
    with pool, ThreadPoolExecutor(6) as threads:
        list(threads.map(deposit, range(60)))
    assert column(db, "SELECT balance FROM accounts WHERE id = 2") == [60]


def test_settings_and_tls(database):
    options = r"-c TimeZone=Asia/Tokyo --search-path=a,\ b"
    secure = {"sslmode": "verify-full", "sslrootcert": CERTIFICATE, "target_session_attrs": "read-write"}
    with psycopg.connect(database.url, options=options, application_name="ledger", **secure) as db:
        assert db.pgconn.ssl_in_use
        assert column(db, "SHOW search_path") == ["a, b"]
        assert db.info.timezone == ZoneInfo("Asia/Tokyo")
        db.execute("SET LOCAL application_name = 'audit'")
        assert db.info.parameter_status("application_name") == "audit"
        db.rollback()
        assert db.info.parameter_status("application_name") == "ledger"
