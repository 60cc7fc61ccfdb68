-- The Leaderboard of S-Store's papers: viewers vote by phone, and contestants are voted out as the show goes on.
--
-- Run it with `weir sql -f examples/leaderboard.sql`. docs/tutorial.md builds it step by step.
--
-- A vote is accepted if its contestant is still in and its phone has no live vote. After every 10 accepted votes,
-- `trending` counts the last 100. After every 250, the contestant with the fewest live votes goes (on a tie the highest
-- number; never one with no votes, nor the last one), and the phones that chose it may vote again.

CREATE TABLE contestants (number int PRIMARY KEY, name text NOT NULL);
CREATE TABLE areas (code int PRIMARY KEY, state text NOT NULL);
CREATE TABLE votes (
    id         bigint PRIMARY KEY,
    phone      bigint NOT NULL UNIQUE,
    state      text NOT NULL,
    contestant int NOT NULL REFERENCES contestants,
    created    timestamptz NOT NULL
);
CREATE TABLE counter (n bigint NOT NULL);
CREATE TABLE trending (contestant int PRIMARY KEY, n bigint NOT NULL);
CREATE TABLE removed (at_count bigint PRIMARY KEY, contestant int NOT NULL, n bigint NOT NULL);

INSERT INTO contestants SELECT i, 'contestant ' || i FROM generate_series(1, 25) i;
INSERT INTO areas SELECT i, 'S' || i % 50 FROM generate_series(200, 499) i;
INSERT INTO counter VALUES (0);

-- With the key and ON CONFLICT DO NOTHING, a ballot that is sent twice counts once.
CREATE STREAM ballots (id bigint PRIMARY KEY, phone bigint, contestant int);

CREATE LIVE VIEW totals AS SELECT contestant, count(*) AS n FROM votes GROUP BY contestant;
CREATE LIVE VIEW by_state AS SELECT contestant, state, count(*) AS n FROM votes GROUP BY contestant, state;

CREATE PROCEDURE cast_vote(ballot bigint, caller bigint, choice int) LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT 1 FROM contestants WHERE number = choice)
        OR EXISTS (SELECT 1 FROM votes WHERE phone = caller) THEN
        RETURN;
    END IF;
    INSERT INTO votes
    VALUES (ballot, caller, coalesce((SELECT state FROM areas WHERE code = caller / 10000000), 'XX'), choice, now());
    INSERT INTO accepted VALUES (caller, choice);
END $$;

CREATE PROCEDURE count_vote() LANGUAGE plpgsql AS $$
DECLARE
    so_far bigint;
BEGIN
    UPDATE counter SET n = n + 1 RETURNING n INTO so_far;
    IF so_far % 250 = 0 THEN
        INSERT INTO rounds VALUES (so_far);
    END IF;
END $$;

CREATE PROCEDURE rebuild_trending() LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM trending;
    INSERT INTO trending
    SELECT contestant, count(*) FROM recent JOIN contestants ON number = contestant GROUP BY contestant;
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

-- With batch = 'row', each ballot passes through all four steps before the next, however they were sent.
CREATE DATAFLOW leaderboard (
    STREAM accepted (phone bigint, contestant int),
    STREAM rounds (n bigint),
    WINDOW recent ON accepted ROWS 100 SLIDE 10,
    STEP vote   ON ballots  FOR EACH ROW AS CALL cast_vote(NEW.id, NEW.phone, NEW.contestant),
    STEP count  ON accepted FOR EACH ROW AS CALL count_vote(),
    STEP trend  ON recent   AS CALL rebuild_trending(),
    STEP remove ON rounds   AS CALL eliminate()
) WITH (batch = 'row');

-- The show: 2,000 ballots from 3,100 phones, so many call again. Low numbers are favourites, and there is no number 26.
-- Each batch repeats the last ten ids of the one before, as a producer that retries would.
DO $$
BEGIN
    PERFORM setseed(0.5);
    FOR batch IN 0..19 LOOP
        INSERT INTO ballots
        SELECT id, (200 + floor(random() * 310)) * 10000000 + 5550100 + floor(random() * 10),
            1 + floor(26 * random() ^ 2)
        FROM generate_series(greatest(1, batch * 100 - 9), batch * 100 + 100) id
        ON CONFLICT DO NOTHING;
        COMMIT;
    END LOOP;
END $$;

CALL sys.drain();

SELECT (SELECT count(*) FROM ballots) AS ballots, n AS accepted FROM counter;
SELECT at_count, contestant AS voted_out, n AS votes FROM removed ORDER BY at_count;
SELECT name, t.n AS votes, coalesce(r.n, 0) AS of_last_100
FROM contestants JOIN totals t ON t.contestant = number LEFT JOIN trending r ON r.contestant = number
ORDER BY votes DESC, number LIMIT 5;
