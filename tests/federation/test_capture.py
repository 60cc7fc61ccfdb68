"""Change capture from PostgreSQL. Tests that neither kill nor set up a server share a pair, each in its own databases."""

import itertools
import random
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest
from servers import PASSWORD, Client, Postgres, Weir, eventually

NUMBERS = itertools.count()
# Does not compress, so it is stored out of line.
LONG = "(SELECT string_agg(md5(i::text), '') FROM generate_series(1, 400) i)"


class Pair:
    """A session on each side, and the connection `erp` between them."""

    def __init__(self, weir, postgres, database=None):
        self.weir, self.postgres = weir, postgres
        self.urls = [it.url.replace(f"/{it.database}?", f"/{database or it.database}?") for it in (weir, postgres)]
        self.reconnect()
        self.db.run(f"CREATE CONNECTION erp WITH (type = 'postgres', url = '{self.urls[1]}')")

    def reconnect(self):
        self.db, self.erp = map(Client, self.urls)

    def create(self, tables, connection="erp"):
        return f"CREATE SOURCE live FROM CONNECTION {connection} INTO SCHEMA copy WITH (tables = '{tables}')"

    def capture(self, schema, tables="t"):
        self.erp.run(schema)
        self.db.run(self.create(tables))
        eventually(lambda: self.lines("SELECT lag FROM sys.sources"), ["0"])

    def agrees(self, *tables):
        for table in tables or ["t"]:
            wanted = sorted(self.erp.lines(f"SELECT * FROM {table}"))
            eventually(lambda table=table: sorted(self.lines(f"TABLE copy.{table}")), wanted)

    def follows(self, *changes, table="t"):
        """The changes arrive as changes, with no new snapshot."""
        publication = self.erp.lines("SELECT oid FROM pg_publication")
        for change in changes:
            self.erp.run(change)
            self.agrees(table)
        assert self.erp.lines("SELECT oid FROM pg_publication") == publication

    def lines(self, sql):
        """Fails at once if the source has."""
        assert not self.db.lines("SELECT error FROM sys.sources WHERE state = 'failed'")
        return self.db.lines(sql)

    def stops(self, words):
        eventually(lambda: self.db.one("SELECT state FROM sys.sources"), "failed")
        assert words in self.db.one("SELECT error FROM sys.sources")

    def pause(self):
        self.db.run("ALTER SOURCE live PAUSE")
        eventually(lambda: self.slot("active"), ["f"])

    def resume(self):
        self.db.run("ALTER SOURCE live RESUME")

    def slot(self, columns):
        return self.erp.lines(f"SELECT {columns} FROM pg_replication_slots WHERE database = current_database()")

    def is_clean(self):
        return not self.slot("1") and not self.erp.lines("TABLE pg_publication")


@pytest.fixture(scope="module")
def servers():
    with tempfile.TemporaryDirectory(prefix="weir-federation-") as name:
        folder = Path(name)
        folder.chmod(0o711)
        both = [Weir(folder / "weir"), Postgres(folder / "postgres", "wal_level=logical")]
        try:
            yield [server.start() for server in both]
        finally:
            for server in both:
                server.kill()
        assert "panicked" not in both[0].log.read_text()


@pytest.fixture
def pair(servers):
    name = f"test_{next(NUMBERS)}"
    for server in servers:
        server.connect().run(f"CREATE DATABASE {name}")
    pair = Pair(*servers, name)
    yield pair
    pair.db.run("DROP SOURCE IF EXISTS live")
    eventually(pair.is_clean, True)
    for client in (pair.db, pair.erp):
        client.raw.close()
    servers[1].connect().run(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def own(weir, postgres):
    return Pair(weir, postgres)


def test_every_type_arrives_alike_by_snapshot_and_by_log(pair):
    values = {
        "bool": "t", "int2": "-3", "int8": "9223372036854775807", "float4": "1.1", "float8": "0.1e-300",
        "numeric": "-1234567890123456789012345.50", "numeric(8, 2)": "NaN", "char(4)": "ab", "varchar(3)": "äö",
        "text": "tab\there\\", "bytea": "\\x00ff", "date": "0044-03-15 BC", "time(3)": "24:00", "timetz": "10:00+02",
        "timestamp": "infinity", "timestamptz": "2024-03-01 10:00:00.123456+05", "interval": "-1 mon +2 days",
        "uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "json": '{"a":  1}', "jsonb": '{"a": [1.0]}', "inet": "::1/64",
        "int4range": "[1,5)", "money": "12.5", "bit(3)": "101", "int[]": "[0:1]={1,NULL}", "mood": "glad",
        "mood[]": "{sad}", "couple": '(1,"a b")', "price": "2.5", "point": "(1,2)", "tsvector": "a b", "xml": "<a/>",
        "pg_lsn": "1/2",
    }  # fmt: skip
    columns = ", ".join(f"c{at} {ty}" for at, ty in enumerate(values))
    row = ", ".join(f"'{text}'" for text in values.values())
    pair.capture(f"""CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE couple AS (a int, b text);
        CREATE DOMAIN price AS numeric(6, 2); CREATE TABLE t (id int, {columns}); ALTER TABLE t REPLICA IDENTITY FULL;
        INSERT INTO t VALUES (1, {row}); INSERT INTO t VALUES (2)""")
    pair.agrees()
    # With no key, a row is only found if each value from the log is exactly that from the snapshot.
    pair.follows(f"INSERT INTO t VALUES (3, {row})", "UPDATE t SET id = -id", "DELETE FROM t WHERE id > -3")


def test_keys_change_and_long_values_stay(pair):
    pair.capture(f"""CREATE TABLE "Odd, ""name" (a int, "B b" text, n int, body text, PRIMARY KEY ("B b", a));
        INSERT INTO "Odd, ""name" SELECT i, 'k', 0, {LONG} FROM generate_series(1, 3) i""", '"Odd, ""name"')  # fmt: skip
    name = '"Odd, ""name"'
    key = f"SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'copy.{name}'::regclass"
    assert pair.db.one(key) == 'PRIMARY KEY ("B b", a)'
    pair.follows(
        f"UPDATE {name} SET n = 1",
        f"UPDATE {name} SET a = a + 10 WHERE a > 1",
        f"INSERT INTO {name} VALUES (2, 'k', 0, {LONG}); UPDATE {name} SET n = 5; DELETE FROM {name} WHERE a = 12",
        f"BEGIN; UPDATE {name} SET n = 6; SAVEPOINT s; DELETE FROM {name}; ROLLBACK TO s; COMMIT",
        f"INSERT INTO {name} VALUES (7, 'x'); TRUNCATE {name}; INSERT INTO {name} VALUES (7, 'x', 1)",
        table=name,
    )


def test_rows_without_a_key_change_one_at_a_time(pair):
    pair.capture(f"""CREATE TABLE t (n numeric, body text); ALTER TABLE t REPLICA IDENTITY FULL;
        INSERT INTO t VALUES (1.0, NULL), (1.00, NULL), (1.00, NULL), (2, {LONG})""")
    pair.follows(
        "DELETE FROM t WHERE ctid = (SELECT max(ctid) FROM t WHERE scale(n) = 2)",
        "UPDATE t SET n = 3 WHERE n = 2",
        "ALTER TABLE t ADD more int DEFAULT 4; UPDATE t SET body = 'b' WHERE scale(n) = 2",
    )


def test_many_equal_rows_do_not_take_quadratic_time(pair):
    pair.capture("""CREATE TABLE t (a int); ALTER TABLE t REPLICA IDENTITY FULL;
        INSERT INTO t SELECT i % 2 FROM generate_series(1, 20000) i""")
    pair.follows("UPDATE t SET a = a + 1", "DELETE FROM t WHERE a = 1")


def test_an_older_snapshot_keeps_its_rows_through_a_truncation(pair):
    pair.capture("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    reader = Client(pair.urls[0])
    reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE copy.t")
    pair.follows("TRUNCATE t; INSERT INTO t VALUES (2)")
    assert reader.lines("TABLE copy.t") == ["1"]


def test_the_snapshot_waits_for_a_writer_and_can_be_dropped_meanwhile(pair):
    pair.erp.run("CREATE TABLE t (id int PRIMARY KEY)")
    writer = Client(pair.urls[1])
    writer.run("BEGIN; INSERT INTO t VALUES (1)")
    for end in (lambda: pair.db.run("DROP SOURCE live"), lambda: writer.run("COMMIT")):
        eventually(pair.is_clean, True)
        pair.db.run(pair.create("t"))
        eventually(lambda: pair.slot("confirmed_flush_lsn"), ["NULL"])
        end()
    pair.agrees()


def test_rows_that_an_expectation_has_left_out_cause_no_new_snapshot(pair):
    pair.capture("CREATE TABLE t (id int PRIMARY KEY, a int)")
    pair.db.run("CREATE EXPECTATION positive ON copy.t CHECK (a > 0) ON VIOLATION REJECT")
    pair.follows("INSERT INTO t VALUES (1, -1), (2, -1); UPDATE t SET a = 1 WHERE id = 1; DELETE FROM t WHERE id = 2")
    assert pair.db.one("SELECT count(*) FROM sys.rejects") == "2"


def test_other_identities(pair):
    pair.capture(
        """CREATE TABLE t (id int PRIMARY KEY, code text NOT NULL); CREATE UNIQUE INDEX by_code ON t (code) INCLUDE (id);
        ALTER TABLE t REPLICA IDENTITY USING INDEX by_code; INSERT INTO t VALUES (1, 'a'), (2, 'b');
        CREATE TABLE u (id int PRIMARY KEY DEFERRABLE); ALTER TABLE u REPLICA IDENTITY FULL; INSERT INTO u VALUES (1), (2)""",
        "t, public.u",
    )
    pair.follows("UPDATE t SET id = -id", "UPDATE t SET code = 'c' WHERE id = -1", "DELETE FROM t WHERE id = -2")
    pair.follows("UPDATE u SET id = 3 - id; UPDATE u SET id = id + 1", table="u")


def test_generated_columns_are_computed_here(pair):
    pair.capture("""CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (n * 2) STORED, n int);
        INSERT INTO t (id, n) VALUES (1, 1)""")
    pair.follows("INSERT INTO t (id, n) VALUES (2, 2)", "UPDATE t SET n = 7 WHERE id = 1")
    pair.erp.run("ALTER TABLE t ADD next int GENERATED ALWAYS AS (n + 1) STORED")
    pair.agrees()


def test_a_generated_column_that_weir_cannot_compute_is_left_out_with_a_warning(pair):
    warnings = []
    pair.db.raw.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
    pair.capture("""CREATE TABLE t (id int PRIMARY KEY, words tsvector GENERATED ALWAYS AS (to_tsvector('simple', a)) STORED,
        note xml GENERATED ALWAYS AS (xmlcomment(a)) STORED, a text)""")
    is_sent = pair.erp.raw.info.server_version >= 180000
    assert is_sent or 'will lack the generated column "note"' in "".join(warnings)
    pair.erp.run("INSERT INTO t (id, a) VALUES (1, 'a')")
    eventually(lambda: pair.db.lines("SELECT id, a FROM copy.t WHERE words @@ 'a'"), ["1|a"])


def test_added_columns_give_old_rows_their_values(pair):
    pair.capture("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
    pair.db.run("CREATE LIVE VIEW total AS SELECT sum(id) FROM copy.t")
    pair.follows(
        "INSERT INTO t VALUES (3); ALTER TABLE t ADD a text; INSERT INTO t VALUES (4, 'a')",
        "ALTER TABLE t ADD b text[] DEFAULT '{it''s,b}'; ALTER TABLE t ALTER b SET DEFAULT '{}'; INSERT INTO t VALUES (5)",
        "ALTER TABLE t ADD c int; ALTER TABLE t ALTER c SET DEFAULT 9; INSERT INTO t VALUES (6)",
        # No row follows this one.
        "ALTER TABLE t ADD d timestamptz NOT NULL DEFAULT now()",
    )
    pair.erp.run("ALTER TABLE t ADD e serial; INSERT INTO t VALUES (7)")
    pair.agrees()
    pair.pause()
    pair.erp.run("ALTER TABLE t ADD f int DEFAULT 5; ALTER TABLE t ALTER f DROP DEFAULT; INSERT INTO t VALUES (8)")
    pair.erp.run("VACUUM FULL t")
    pair.resume()
    pair.agrees()
    assert pair.db.one("TABLE total") == "36"


@pytest.mark.parametrize(
    ("change", "words", "mend"),
    [
        ("DROP a", 'column "a" has been dropped or renamed', "DROP a"),
        ("RENAME a TO z", 'column "a" has been dropped or renamed', "RENAME a TO z"),
        ("ALTER a TYPE int8", 'column "a" is of type bigint, not integer', "ALTER a TYPE int8"),
        ("DROP a, ADD a int", 'its new column "a" has the name of one in the copy', "DROP a"),
        ("DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (a)", "the key is (a)", None),
    ],
)
def test_other_changes_stop_it_until_the_copy_matches(pair, change, words, mend):
    pair.capture("CREATE TABLE t (id int PRIMARY KEY, a int); INSERT INTO t VALUES (1, 1)")
    pair.erp.run(f"ALTER TABLE t {change}; UPDATE t SET id = 2")
    pair.stops(words)
    assert pair.db.lines("TABLE copy.t") == ["1|1"]
    pair.db.run(f"ALTER TABLE copy.t {mend or change}")
    pair.resume()
    pair.agrees()


def test_a_rewrite_is_copied_afresh_only_if_it_may_have_changed_values(pair):
    pair.capture("CREATE TABLE t (id int PRIMARY KEY, a int); INSERT INTO t VALUES (1, 1)")
    pair.follows(
        "VACUUM FULL t", "INSERT INTO t VALUES (2, 2)", "ALTER TABLE t ALTER a SET NOT NULL; UPDATE t SET a = 3"
    )
    pair.erp.run("ALTER TABLE t ALTER a TYPE int USING a * 100")
    pair.agrees()


def test_a_backlog_is_applied_up_to_the_change_that_stops_it(pair):
    pair.capture("CREATE TABLE t (id int PRIMARY KEY, a int)")
    pair.pause()
    pair.erp.run("INSERT INTO t VALUES (1, 1)")
    pair.erp.run("INSERT INTO t VALUES (2, 2); ALTER TABLE t DROP a; INSERT INTO t VALUES (3)")
    pair.resume()
    pair.stops("dropped")
    assert pair.db.lines("TABLE copy.t") == ["1|1"]


@pytest.mark.parametrize("change", ["DROP TABLE t", "ALTER TABLE t RENAME TO u; CREATE TABLE t (id int PRIMARY KEY)"])
def test_a_table_that_is_gone_stops_it(pair, change):
    pair.capture("CREATE TABLE t (id int PRIMARY KEY)")
    pair.erp.run(change)
    pair.stops("public.t has been dropped or renamed")


def test_partitions(pair):
    pair.capture("""CREATE TABLE t (id int PRIMARY KEY, a text) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
        CREATE TABLE high (a text, id int NOT NULL); ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
        INSERT INTO t VALUES (1, 'a'), (2, 'b'), (11, 'c')""")
    pair.follows("UPDATE t SET id = 12 WHERE id = 2", "ALTER TABLE t ADD b int DEFAULT 3; UPDATE high SET a = 'd'")
    assert "is a partition of" in pair.db.fails(pair.create("t, low").replace("live", "both_"), "22023")
    # None of these is in the log.
    for change in (
        "TRUNCATE low",
        """CREATE TABLE top (LIKE t); INSERT INTO top VALUES (21, 'e', 1);
        ALTER TABLE t ATTACH PARTITION top FOR VALUES FROM (20) TO (30)""",
        "DROP TABLE high",
    ):
        pair.erp.run(change)
        pair.agrees()


def test_a_large_transaction_shows_whole(pair):
    pair.capture("CREATE TABLE t (id int PRIMARY KEY, a text)")
    pair.erp.run("""INSERT INTO t SELECT i, repeat('x', 200) FROM generate_series(1, 30000) i;
        UPDATE t SET a = 'y' WHERE id % 10 = 0; DELETE FROM t WHERE id > 29000""")
    seen = set()
    eventually(lambda: seen.add(pair.db.one("SELECT count(*), max(a) FROM copy.t")) or "29000|y" in seen, True)
    assert seen <= {"0|NULL", "29000|y"}


def test_transactions_that_wait_share_commits(pair):
    pair.capture("CREATE TABLE t (id int PRIMARY KEY)")
    pair.db.run("CREATE LIVE VIEW commits AS SELECT count(DISTINCT _batch) FROM CHANGES(copy.t)")
    # A server that has sent all that it has says so after each transaction, which is no sign that no more is waiting.
    with pair.weir.frozen():
        for number in range(200):
            pair.erp.run(f"INSERT INTO t VALUES ({number}); SELECT pg_sleep(0.002)")
    pair.agrees()
    assert 0 < int(pair.db.one("TABLE commits")) < 50


def test_an_idle_slot_advances(pair):
    pair.capture("CREATE TABLE t (id int PRIMARY KEY)")
    pair.erp.run("CREATE TABLE other AS SELECT generate_series(1, 1000)")
    lsn = pair.erp.one("SELECT pg_current_wal_lsn()")
    eventually(lambda: pair.slot(f"confirmed_flush_lsn >= '{lsn}'"), ["t"])
    pair.pause()
    pair.resume()
    pair.follows("INSERT INTO t VALUES (1)")


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        ("SELECT pg_drop_replication_slot('{}')", "is gone"),
        ("SELECT pg_replication_slot_advance('{}', pg_current_wal_lsn())", "and the copy only at"),
        ("ALTER PUBLICATION {} DROP TABLE t", "has been altered or dropped"),
    ],
)
def test_a_gap_is_reported_and_a_new_source_takes_over(pair, harm, words):
    pair.capture("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    pair.db.run("CREATE LIVE VIEW total AS SELECT sum(id) FROM copy.t")
    pair.pause()
    pair.erp.run("UPDATE t SET id = 2")
    pair.erp.run(harm.format(*pair.slot("slot_name")))
    pair.resume()
    pair.stops("gap")
    pair.stops(words)
    pair.db.run(f"DROP SOURCE live; {pair.create('t')}")
    eventually(lambda: pair.db.one("TABLE total"), "2")


def test_a_copy_that_was_written_to_is_made_equal_again(pair):
    pair.capture("CREATE TABLE t (id int PRIMARY KEY, a int); INSERT INTO t VALUES (1, 1)")
    for here, there in (
        ("DELETE FROM copy.t", "UPDATE t SET a = 2"),
        ("INSERT INTO copy.t VALUES (2, 0)", "INSERT INTO t VALUES (2, 2)"),
    ):
        pair.db.run(here)
        pair.erp.run(there)
        pair.agrees()


def test_triggers_and_foreign_keys_of_copies_work(pair):
    pair.capture("CREATE TABLE t (id int PRIMARY KEY, u int); CREATE TABLE u (id int PRIMARY KEY)", "t, u")
    pair.db.run("""ALTER TABLE copy.t ADD FOREIGN KEY (u) REFERENCES copy.u; CREATE TABLE noted (what text);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO noted VALUES (TG_OP); RETURN NULL; END';
        CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON copy.t FOR EACH ROW EXECUTE FUNCTION note()""")
    pair.follows("""INSERT INTO u VALUES (1); INSERT INTO t VALUES (1, 1), (2, 1); UPDATE t SET id = 3 WHERE id = 1;
        DELETE FROM t WHERE id = 2""")
    assert sorted(pair.db.lines("TABLE noted")) == ["DELETE", "INSERT", "INSERT", "UPDATE"]


def test_its_tables_can_be_changed(pair):
    pair.capture("CREATE TABLE t AS SELECT 1 id; CREATE TABLE u AS SELECT 2 id; ALTER TABLE t ADD PRIMARY KEY (id)")
    pair.erp.run("ALTER TABLE u ADD PRIMARY KEY (id)")
    pair.db.fails("DROP TABLE copy.t", "2BP01")
    pair.db.run("ALTER SOURCE live SET (tables = 'u, t')")
    pair.agrees("t", "u")
    assert "'public.u, public.t'" in pair.db.one("SHOW CREATE SOURCE live")
    pair.follows("INSERT INTO u VALUES (3)", table="u")


def test_what_cannot_be_captured_is_refused_and_leaves_nothing(pair):
    pair.erp.run(f"""CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE bare (id int); CREATE VIEW v AS TABLE t;
        CREATE UNLOGGED TABLE quick (id int PRIMARY KEY); CREATE SCHEMA s; CREATE TABLE s.t (id int PRIMARY KEY);
        CREATE ROLE app LOGIN PASSWORD '{PASSWORD}'""")
    for tables, code, words in (
        ("public.nope", "42P01", "public.nope"),
        ("bare", "55000", "ALTER TABLE public.bare REPLICA IDENTITY FULL"),
        ("v", "42809", "not a table"),
        ("quick", "55000", "unlogged"),
        ("t", "42P09", "with its schema"),
        ("public.t, s.t", "42P07", "two of the tables"),
        ("public.t,", "22023", "between commas"),
    ):
        pair.db.fails(pair.create(tables), code, words)
    pair.db.run(f"BEGIN; {pair.create('public.t')}; ROLLBACK")
    pair.db.run("CREATE SCHEMA copy; CREATE TABLE copy.t (id int PRIMARY KEY); INSERT INTO copy.t VALUES (1)")
    pair.db.fails(pair.create("public.t"), "42P07", "has rows")
    pair.db.run("DELETE FROM copy.t; ALTER TABLE copy.t ALTER id TYPE int8")
    pair.db.fails(pair.create("public.t"), "42P07", "differs")
    pair.db.run("DROP TABLE copy.t")
    pair.db.run(f"CREATE CONNECTION app WITH (type = 'postgres', url = '{pair.urls[1]}', user = 'app')")
    for words, mend in (
        ("GRANT CREATE ON DATABASE", f"GRANT CREATE ON DATABASE {pair.erp.one('SELECT current_database()')} TO app"),
        ("REPLICATION", "ALTER ROLE app REPLICATION"),
        ("does not own", "ALTER TABLE t OWNER TO app, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY"),
        ("BYPASSRLS", "ALTER ROLE app BYPASSRLS"),
    ):
        assert 'connection "app"' in pair.db.fails(pair.create("public.t", "app"), "42501", words)
        assert pair.is_clean()
        pair.erp.run(mend)
    pair.db.run(pair.create("public.t", "app"))
    pair.erp.run("INSERT INTO t VALUES (1)")
    pair.agrees()


def test_a_server_without_a_logical_log_is_refused(weir, start):
    pair = Pair(weir, start(Postgres))
    pair.db.fails(pair.create("public.t"), "55000", "wal_level = logical")


def test_a_slot_whose_log_was_removed_is_a_gap(weir, start):
    pair = Pair(weir, start(Postgres, "wal_level=logical", "max_slot_wal_keep_size=0"))
    pair.capture("CREATE TABLE t (id int PRIMARY KEY)")
    pair.pause()
    for number in range(2):
        pair.erp.run(f"INSERT INTO t VALUES ({number}); SELECT pg_switch_wal(); CHECKPOINT")
    pair.resume()
    pair.stops("invalidated")


def test_tables_that_do_not_fit_fail_the_source_and_not_the_server(start, postgres):
    pair = Pair(start(Weir, "--memory", "16MB"), postgres)
    pair.erp.run(f"CREATE TABLE t AS SELECT id, id || {LONG} FROM generate_series(1, 4000) id")
    pair.erp.run("ALTER TABLE t ADD PRIMARY KEY (id)")
    pair.db.run(pair.create("t"))
    pair.stops("while copying the tables")
    pair.erp.run("DELETE FROM t WHERE id > 3")
    pair.resume()
    pair.agrees()


def test_a_silent_server_is_shown_and_a_dropped_source_waits_for_it(own):
    own.db.run("ALTER CONNECTION erp SET (timeout = '3 seconds')")
    own.capture("CREATE TABLE t (id int PRIMARY KEY)")
    with own.postgres.frozen():
        eventually(lambda: own.db.one("SELECT state, error LIKE '%erp%' FROM sys.sources"), "running|t")
    own.follows("INSERT INTO t VALUES (1)")
    own.postgres.kill()
    own.db.run("DROP SOURCE live")
    own.weir.restart()
    own.postgres.start()
    own.reconnect()
    eventually(own.is_clean, True)
    assert own.db.lines("TABLE copy.t") == ["1"]


def test_each_transaction_arrives_whole_and_once_through_kills_on_both_sides(own):
    # The ledger has no key, so a transaction that came twice would show.
    own.erp.run("""CREATE TABLE ledger (amount int); ALTER TABLE ledger REPLICA IDENTITY FULL;
        CREATE TABLE accounts (id int PRIMARY KEY, balance int); INSERT INTO accounts SELECT generate_series(1, 50000), 0""")
    own.db.run(own.create("ledger, accounts"))
    own.db.run("CREATE LIVE VIEW held AS SELECT coalesce(sum(balance), 0) AS total FROM copy.accounts")
    books = "SELECT total - (SELECT coalesce(sum(amount), 0) FROM copy.ledger), (SELECT count(*) FROM copy.ledger) FROM held"
    stop = threading.Event()

    def pay(seed):
        rng = random.Random(seed)
        while not stop.wait(0.05):
            with suppress(psycopg.OperationalError):
                erp = own.postgres.connect()
                while not stop.wait(0.005):
                    amount = rng.randint(1, 99)
                    erp.run(f"""UPDATE accounts SET balance = balance + {amount} WHERE id = {rng.randint(1, 50)};
                        INSERT INTO ledger VALUES ({amount})""")

    def entries():
        difference, count = own.lines(books)[0].split("|")
        assert difference == "0"
        return int(count)

    with ThreadPoolExecutor() as pool:
        payers = [pool.submit(pay, seed) for seed in range(2)]
        try:
            # The first two come during a snapshot, unless that is very quick.
            for victim in (own.weir, own.postgres):
                eventually(lambda: own.db.one("SELECT position IS NOT NULL AND error IS NULL FROM sys.sources"), "t")
                victim.restart()
                own.reconnect()
            for victim in (own.weir, own.postgres, own.weir, own.weir, own.postgres):
                wanted = entries() + 50
                eventually(lambda wanted=wanted: entries() >= wanted, True)
                shown = entries()
                victim.restart()
                own.reconnect()
                assert entries() >= shown
        finally:
            stop.set()
        for payer in payers:
            payer.result()
    own.agrees("ledger", "accounts")
    assert len(own.slot("1")) == 1
