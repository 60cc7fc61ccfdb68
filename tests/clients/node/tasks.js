// node-postgres keeps a list of tasks. It finds the database in libpq's variables.

const assert = require("node:assert/strict");
const { once } = require("node:events");
const { readFileSync } = require("node:fs");
const { Readable } = require("node:stream");
const { text } = require("node:stream/consumers");
const { pipeline } = require("node:stream/promises");
const { afterEach, beforeEach, test } = require("node:test");
const { setTimeout } = require("node:timers/promises");
const { Client, Pool } = require("pg");
const copy = require("pg-copy-streams");
const Cursor = require("pg-cursor");

let db;

async function connect(options) {
  const client = new Client(options);
  await client.connect();
  return client;
}

async function column(sql, values) {
  return (await db.query({ text: sql, values, rowMode: "array" })).rows.flat();
}

beforeEach(async () => {
  db = await connect();
  await db.query(`
    DROP TABLE IF EXISTS tasks;
    CREATE TABLE tasks (id serial PRIMARY KEY, title text NOT NULL UNIQUE, hours int DEFAULT 0, labels text[]);
    INSERT INTO tasks (title) VALUES ('write'), ('read')`);
});

afterEach(() => db.end());

test("transactions, savepoints and errors", async () => {
  const results = await db.query("BEGIN; UPDATE tasks SET hours = 2; SAVEPOINT titles");
  assert.deepEqual(
    results.map((result) => [result.command, result.rowCount]),
    [["BEGIN", null], ["UPDATE", 2], ["SAVEPOINT", null]],
  );
  await assert.rejects(db.query("UPDATE tasks SET title = $1 WHERE id = $2", ["read", 1]), {
    code: "23505",
    schema: "public",
    table: "tasks",
    constraint: "tasks_title_key",
  });
  await assert.rejects(db.query("SELECT $1", [1]), { code: "25P02" });
  await db.query("ROLLBACK TO titles; COMMIT");
  await assert.rejects(db.query("SELECT titel FROM tasks"), { code: "42703", position: "8" });
  await assert.rejects(db.query("SELECT $1::int", ["one"]), { code: "22P02" });
  await assert.rejects(db.query("SELECT $1, $2", [1]), { code: "08P01" });
  assert.deepEqual(await column("SELECT hours FROM tasks"), [2, 2]);
});

test("values", async () => {
  const values = [
    ["boolean", false],
    ["integer", -2147483648],
    ["bigint", "9007199254740993"],
    ["double precision", 1e-7],
    ["numeric", "0.100"],
    ["text", "Zoë 😀 '\\"],
    ["bytea", Buffer.from([0, 92, 255])],
    ["timestamptz", new Date("1969-07-20T20:17:40.123Z")],
    ["timestamp", new Date(2024, 1, 29, 12)],
    ["date", new Date(2024, 1, 29)],
    ["uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    ["jsonb", { a: [1, null, "é"] }],
    ["json[]", [{ a: '"' }, {}]],
    ["integer[]", [[1, null], [3, 4]]],
    ["text[]", ["a,b", "", "NULL", null]],
    ["bytea[]", [Buffer.from([1])]],
    ["time", null],
  ];
  for (const [type, value] of values) {
    assert.deepEqual((await db.query(`SELECT $1::${type} AS x`, [value])).rows, [{ x: value }], type);
  }
  const [period] = await column("SELECT $1::interval", ["1 year 2 days 3.5 seconds"]);
  assert.equal(period.toISOString(), "P1Y0M2DT0H0M3.5S");
});

test("named statements", async () => {
  const add = { name: "add", text: "INSERT INTO tasks (title, labels) VALUES ($1, $2) RETURNING id" };
  await db.query({ ...add, values: ["plan", ["home"]] });
  assert.deepEqual((await db.query({ ...add, values: ["rest", []] })).rows, [{ id: 4 }]);
  assert.deepEqual(await column("SELECT title FROM tasks WHERE $1 = ANY (labels) LIMIT $2", ["home", 5]), ["plan"]);
});

test("COPY and a cursor", async () => {
  const lines = Array.from({ length: 3000 }, (_, n) => `"task, ${n}",${n + 1}\n`);
  const load = db.query(copy.from("COPY tasks (title, hours) FROM STDIN (FORMAT csv)"));
  await pipeline(Readable.from(lines), load);
  assert.equal(load.rowCount, 3000);
  const loaded = "SELECT title, hours FROM tasks WHERE hours > 0 ORDER BY id";
  assert.equal(await text(db.query(copy.to(`COPY (${loaded}) TO STDOUT (FORMAT csv)`))), lines.join(""));
  const cursor = db.query(new Cursor("SELECT hours FROM tasks WHERE hours > $1 ORDER BY hours", [10]));
  assert.deepEqual(await cursor.read(2), [{ hours: 11 }, { hours: 12 }]);
  assert.equal((await cursor.read(1000)).at(-1).hours, 1012);
  await cursor.close();
  assert.deepEqual(await column("SELECT count(*) FROM tasks"), ["3002"]);
});

test("a trigger notifies a listener", async () => {
  await db.query(`
    CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$
      BEGIN PERFORM pg_notify('tasks', row_to_json(NEW)::text); RETURN NULL; END $$;
    CREATE TRIGGER announcing AFTER UPDATE ON tasks FOR EACH ROW EXECUTE FUNCTION announce()`);
  const listener = await connect();
  await listener.query("LISTEN tasks");
  const heard = once(listener, "notification");
  await db.query("UPDATE tasks SET hours = 1 WHERE id = 2");
  const [{ processId, payload }] = await heard;
  await listener.end();
  assert.equal(processId, db.processID);
  assert.deepEqual(JSON.parse(payload), { id: 2, title: "read", hours: 1, labels: null });
});

test("a statement is stopped by its timeout, or by another connection", async () => {
  await assert.rejects(db.query("SET LOCAL statement_timeout = 1; SELECT pg_sleep(600)"), { code: "57014" });
  const sleeper = await connect({ application_name: "sleeper" });
  const stopped = assert.rejects(sleeper.query("SELECT pg_sleep(600)"), { code: "57014" });
  const cancel = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = $1 AND state = 'active'";
  while ((await column(cancel, ["sleeper"])).length === 0) {
    await setTimeout(10);
  }
  await stopped;
  await sleeper.end();
});

test("a pool over TLS", async () => {
  const pool = new Pool({ max: 4, ssl: { ca: readFileSync(process.env.TESTED_CERTIFICATE) } });
  await Promise.all(Array.from({ length: 40 }, () => pool.query("UPDATE tasks SET hours = hours + $1 WHERE id = 1", [1])));
  await pool.end();
  assert.deepEqual(await column("SELECT max(hours) FROM tasks"), [40]);
});

test("a result's fields lead to the schema", async () => {
  const [field] = (await db.query("SELECT labels AS renamed FROM tasks")).fields;
  const source = `
    SELECT attrelid::regclass, attname, format_type($3, $4) FROM pg_attribute WHERE attrelid = $1 AND attnum = $2`;
  const keys = [field.tableID, field.columnID, field.dataTypeID, field.dataTypeModifier];
  assert.deepEqual(await column(source, keys), ["tasks", "labels", "text[]"]);
  const columns = `
    SELECT column_name, udt_name, is_nullable, column_default FROM information_schema.columns
    WHERE table_name = $1 ORDER BY ordinal_position LIMIT 2`;
  const expected = ["id", "int4", "NO", "nextval('tasks_id_seq'::regclass)", "title", "text", "NO", null];
  assert.deepEqual(await column(columns, ["tasks"]), expected);
});
