-- MaxStream's call centre, in its own shorthand: the new rows of a table become a stream, a window over that stream
-- appends each region's figures to another table, and a monitoring select raises alerts from those.
--
-- Run it alone with `weir sql -f examples/call_centre.sql`. `weir demo` runs it with generated calls, and repeats the
-- last two queries for its screen.

CREATE TABLE regions (
    name    text PRIMARY KEY,
    limit_s int NOT NULL        -- a longer average wait raises an alert
);
INSERT INTO regions VALUES ('north', 25), ('east', 25), ('south', 22), ('west', 28);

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

-- One row for each answered call, with the seconds that the caller was on hold. Its writers know nothing of streams.
CREATE TABLE calls (operator int NOT NULL, wait_s int NOT NULL);

-- Creates the stream, and a dataflow that adds each new call to it.
INSERT INTO STREAM call_stream
    SELECT o.region, c.wait_s FROM ISTREAM(calls) c JOIN operators o ON o.id = c.operator;

-- Creates the table, the live view call_analysis_view, and a dataflow that appends a row whenever an average changes.
INSERT INTO TABLE call_analysis
    SELECT region, round(avg(wait_s)) AS avg_wait FROM call_stream GROUP BY region KEEP 1000 ROWS;

-- Each new call updates one row. Move an operator to another region, and that operator's calls move too.
CREATE LIVE VIEW waits AS
    SELECT o.region, count(*) AS calls, round(avg(c.wait_s), 1) AS avg_wait, max(c.wait_s) AS longest
    FROM calls c JOIN operators o ON o.id = c.operator
    GROUP BY o.region;

INSERT INTO calls VALUES (1, 12), (2, 30), (4, 8), (7, 25), (8, 135), (10, 17);
CALL sys.drain();

SELECT w.*, a.avg_wait AS lately FROM waits w LEFT JOIN call_analysis_view a USING (region) ORDER BY region;

-- The hint makes this a monitoring select: it waits until it has a row, and each later run sees only newer ones.
SELECT clock_timestamp()::time(0) AS at, a.region, a.avg_wait, r.limit_s
FROM /*+ EVENT */ call_analysis a JOIN regions r ON r.name = a.region
WHERE a.avg_wait > r.limit_s;
