"""asyncpg keeps a ledger. It speaks only binary, and looks up in the catalog each type that it does not know."""

import asyncio
import functools
import io
import json
import ssl
from decimal import Decimal

import asyncpg
import pytest
from samples import LEDGER, VALUES
from servers import CERTIFICATE, PATIENCE


def connected(test):
    """Runs a coroutine as a test, with a connection to a ledger."""

    async def run(database):
        db = await asyncpg.connect(database.url)
        await db.execute(LEDGER)
        await asyncio.wait_for(test(db, database), PATIENCE)
        await db.close()

    @functools.wraps(test)
    def plain(database):
        asyncio.run(run(database))

    # Or pytest would take the coroutine's parameters for fixtures.
    del plain.__wrapped__
    return plain


@connected
async def test_transactions_and_savepoints(db, _):
    async with db.transaction(isolation="repeatable_read"):
        assert await db.execute("UPDATE accounts SET balance = balance + $1", Decimal("0.5")) == "UPDATE 2"
        with pytest.raises(asyncpg.UniqueViolationError) as caught:
            async with db.transaction():
                await db.execute("UPDATE accounts SET owner = $1", "cy")
        assert caught.value.detail == "Key (owner)=(cy) already exists."
    rows = await db.fetch("SELECT owner, balance FROM accounts WHERE id = ANY ($1) ORDER BY id", [1, 2])
    assert [tuple(row) for row in rows] == [("ann", 100.5), ("bob", 0.5)]


@connected
async def test_values(db, _):
    others = [("oid", 2**32 - 1), ('"char"', b"r"), ("int4range", asyncpg.Range(1, 5)), ("jsonb[]", ['{"a": 1}'])]
    for kind, value in VALUES + others:
        assert tuple(await db.fetchrow(f"SELECT $1::{kind}, $2::{kind}", value, None)) == (value, None), kind
    assert await db.fetchval("SELECT (1, 'a'::text, (true, 2.5))") == (1, "a", (True, 2.5))
    await db.set_type_codec("jsonb", schema="pg_catalog", encoder=json.dumps, decoder=json.loads)
    assert await db.fetchval("SELECT $1::jsonb || $2", {"a": 1}, {"b": [None]}) == {"a": 1, "b": [None]}


@connected
async def test_own_types(db, _):
    await db.execute("""
        CREATE TYPE side AS ENUM ('debit', 'credit');
        CREATE DOMAIN cents AS bigint CHECK (VALUE > 0);
        CREATE TYPE posting AS (side side, amount cents, tags text[]);
        CREATE TABLE journal (lines posting[], total cents, sides side[])
    """)
    await db.execute("INSERT INTO journal VALUES ($1, $2, $3)", [("debit", 5, ["x"])], 5, ["credit"])
    lines, total, sides = await db.fetchrow("SELECT * FROM journal")
    assert ([dict(line) for line in lines], total, sides) == (
        [{"side": "debit", "amount": 5, "tags": ["x"]}],
        5,
        ["credit"],
    )
    assert dict(await db.fetchval("SELECT a FROM accounts a WHERE id = 2")) == {"id": 2, "owner": "bob", "balance": 0}
    with pytest.raises(asyncpg.CheckViolationError):
        await db.execute("INSERT INTO journal (total) VALUES ($1)", 0)


@connected
async def test_prepared_statements(db, _):
    statement = await db.prepare("SELECT owner, balance * $1 AS worth FROM accounts WHERE id = $2")
    assert [each.name for each in statement.get_parameters()] == ["numeric", "int4"]
    assert [(each.name, each.type.name) for each in statement.get_attributes()] == [
        ("owner", "varchar"),
        ("worth", "numeric"),
    ]
    assert await statement.fetchval(2, 1, column=1) == 200
    assert "Plan" in (await statement.explain(2, 1))[0]
    # The driver prepares a statement again when the server says that its columns have changed.
    assert len(await db.fetchrow("SELECT * FROM accounts")) == 3
    await db.execute("ALTER TABLE accounts ADD note text")
    assert len(await db.fetchrow("SELECT * FROM accounts")) == 4


@connected
async def test_batches_copy_and_cursors(db, _):
    insert = "INSERT INTO entries VALUES ($1, $2)"
    await db.executemany(insert, [(1, n) for n in range(500)])
    with pytest.raises(asyncpg.ForeignKeyViolationError):
        await db.executemany(insert, [(1, -1), (9, -2), (1, -3)])
    records = [(2, n, "é") for n in range(500, 3000)]
    assert await db.copy_records_to_table("entries", records=records) == "COPY 2500"
    output = io.BytesIO()
    await db.copy_from_query("SELECT * FROM entries WHERE cents = $1", 500, output=output, format="csv", header=True)
    assert output.getvalue().decode() == "account,cents,memo\n2,500,é\n"
    async with db.transaction():
        ordered = "SELECT cents FROM entries ORDER BY cents"
        assert [row[0] async for row in db.cursor(ordered, prefetch=700)] == list(range(3000))
        cursor = await db.cursor(ordered)
        assert await cursor.forward(10) == 10
        assert [row[0] for row in await cursor.fetch(2)] == [10, 11]


@connected
async def test_notifications(db, database):
    heard = asyncio.Queue()
    await db.add_listener("paid", lambda _db, _pid, channel, payload: heard.put_nowait((channel, payload)))
    database.psql("-c", "NOTIFY paid, 'é'")
    assert await heard.get() == ("paid", "é")


@connected
async def test_cancel(db, database):
    watcher = await asyncpg.connect(database.url)
    sleep = asyncio.create_task(db.execute(f"SELECT pg_sleep({PATIENCE})"))
    waits = "SELECT state = 'active' FROM pg_stat_activity WHERE pid = $1"
    while not await watcher.fetchval(waits, db.get_server_pid()):
        await asyncio.sleep(0.01)
    sleep.cancel()
    with pytest.raises(asyncio.CancelledError):
        await sleep
    assert await db.fetchval("SELECT count(*) FROM accounts") == 2
    await watcher.close()


@connected
async def test_a_pool_over_tls(db, database):
    secure = ssl.create_default_context(cafile=CERTIFICATE)
    settings = {"application_name": "ledger"}
    async with asyncpg.create_pool(database.url, min_size=1, max_size=3, ssl=secure, server_settings=settings) as pool:
        await pool.execute("SET application_name = 'changed'; SELECT pg_advisory_lock(1)")
        assert await pool.fetchval("SHOW application_name") == "ledger"
        assert await db.fetchval("SELECT pg_try_advisory_lock(1)")
        await asyncio.gather(*(pool.execute("UPDATE accounts SET balance = balance + $1", 1) for _ in range(30)))
    assert await db.fetchval("SELECT sum(balance) FROM accounts") == 160
