-- examples/leaderboard.sql in plain PostgreSQL: `CALL vote(id, phone, contestant)` does all the steps, in one transaction.
-- The two views cost a vote nothing here, since they are computed when they are read.

CREATE TABLE contestants (number int PRIMARY KEY, name text NOT NULL);
CREATE TABLE areas (code int PRIMARY KEY, state text NOT NULL);
CREATE TABLE votes (id bigint PRIMARY KEY, phone bigint NOT NULL UNIQUE, state text NOT NULL,
  contestant int NOT NULL REFERENCES contestants, created timestamptz NOT NULL);
CREATE TABLE counter (n bigint NOT NULL);
CREATE TABLE trending (contestant int PRIMARY KEY, n bigint NOT NULL);
CREATE TABLE removed (at_count bigint PRIMARY KEY, contestant int NOT NULL, n bigint NOT NULL);
INSERT INTO contestants SELECT i, 'contestant ' || i FROM generate_series(1, 25) i;
INSERT INTO areas SELECT i, 'S' || i % 50 FROM generate_series(200, 499) i;
INSERT INTO counter VALUES (0);

-- `_offset` records the order in which the votes took their turns, for the check.
CREATE TABLE ballots (id bigint PRIMARY KEY, phone bigint, contestant int, _offset bigint GENERATED ALWAYS AS IDENTITY);
CREATE TABLE recent (slot int PRIMARY KEY, phone bigint, contestant int);  -- the window, as a ring
CREATE VIEW totals AS SELECT contestant, count(*) AS n FROM votes GROUP BY contestant;
CREATE VIEW by_state AS SELECT contestant, state, count(*) AS n FROM votes GROUP BY contestant, state;

CREATE PROCEDURE rebuild_trending() LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM trending;
  INSERT INTO trending SELECT contestant, count(*) FROM recent JOIN contestants ON number = contestant GROUP BY contestant;
END $$;

CREATE PROCEDURE eliminate() LANGUAGE plpgsql AS $$
DECLARE
  loser int;
  held bigint;
BEGIN
  IF (SELECT count(*) FROM contestants) = 1 THEN
    RETURN;
  END IF;
  SELECT contestant, n INTO loser, held FROM totals ORDER BY n, contestant DESC LIMIT 1;
  DELETE FROM votes WHERE contestant = loser;
  DELETE FROM trending WHERE contestant = loser;
  DELETE FROM contestants WHERE number = loser;
  INSERT INTO removed SELECT n, loser, held FROM counter;
END $$;

CREATE PROCEDURE vote(ballot bigint, caller bigint, choice int) LANGUAGE plpgsql AS $$
DECLARE
  so_far bigint;
BEGIN
  -- The lock makes concurrent callers take turns, as the rules require.
  SELECT n + 1 INTO so_far FROM counter FOR UPDATE;
  INSERT INTO ballots VALUES (ballot, caller, choice) ON CONFLICT DO NOTHING;
  IF NOT FOUND THEN
    RETURN;
  END IF;
  IF NOT EXISTS (SELECT 1 FROM contestants WHERE number = choice) OR EXISTS (SELECT 1 FROM votes WHERE phone = caller) THEN
    RETURN;
  END IF;
  INSERT INTO votes VALUES (ballot, caller, coalesce((SELECT state FROM areas WHERE code = caller / 10000000), 'XX'), choice, now());
  UPDATE counter SET n = so_far;
  INSERT INTO recent VALUES (so_far % 100, caller, choice)
    ON CONFLICT (slot) DO UPDATE SET phone = excluded.phone, contestant = excluded.contestant;
  IF so_far % 10 = 0 THEN
    CALL rebuild_trending();
  END IF;
  IF so_far % 250 = 0 THEN
    CALL eliminate();
  END IF;
END $$;
