-- A call centre: calls stream in, a live view keeps each region's waits, and a monitoring select raises alerts.
--
-- Run it alone with `weir sql -f examples/call_centre.sql`. `weir demo` runs it with generated calls, and repeats the
-- last two queries for its screen.

CREATE TABLE regions (
    name    text PRIMARY KEY,
    limit_s int NOT NULL        -- a longer wait raises an alert
);
INSERT INTO regions VALUES ('north', 120), ('east', 120), ('south', 100), ('west', 140);

CREATE TABLE operators (
    id     int PRIMARY KEY,
    name   text NOT NULL,
    region text NOT NULL
);
INSERT INTO operators VALUES
    (1, 'Amara', 'north'), (2, 'Bruno', 'north'), (3, 'Chen', 'north'),
    (4, 'Dalia', 'east'), (5, 'Emil', 'east'), (6, 'Farah', 'east'),
    (7, 'Goran', 'south'), (8, 'Hana', 'south'), (9, 'Idris', 'south'),
    (10, 'Jonas', 'west'), (11, 'Keiko', 'west'), (12, 'Luis', 'west');

-- One row for each answered call, with the seconds that the caller was on hold.
CREATE STREAM calls (operator int NOT NULL, wait_s int NOT NULL);

-- Each new call updates one row. Move an operator to another region, and that operator's calls move too.
CREATE LIVE VIEW waits AS
    SELECT o.region, count(*) AS calls, round(avg(c.wait_s), 1) AS avg_wait, max(c.wait_s) AS longest
    FROM calls c JOIN operators o ON o.id = c.operator
    GROUP BY o.region;

INSERT INTO calls VALUES (1, 12), (2, 30), (4, 8), (7, 25), (8, 135), (10, 17);

SELECT * FROM waits ORDER BY region;

-- The hint makes this a monitoring select: it waits until it has a row, and each later run sees only newer calls.
SELECT c._time::time(0) AS at, o.region, o.name AS operator, c.wait_s, r.limit_s
FROM /*+ EVENT */ calls c
JOIN operators o ON o.id = c.operator
JOIN regions r ON r.name = o.region
WHERE c.wait_s > r.limit_s;
