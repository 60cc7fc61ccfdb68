-- Patient monitoring: bedside monitors stream vital signs, and a dataflow judges each minute of them against limits
-- that depend on the patient's medication. The limits are made up, and are not medical advice.
--
-- Run it with `weir sql -f examples/patient_monitoring.sql`.

CREATE TABLE patients (id int PRIMARY KEY, name text NOT NULL);
CREATE TABLE medications (
    patient int NOT NULL REFERENCES patients,
    drug    text NOT NULL,
    given   timestamp NOT NULL,
    lasts   interval NOT NULL
);
CREATE TABLE rules (
    name text PRIMARY KEY,
    sign text NOT NULL,
    low  numeric,
    high numeric,
    drug text           -- if there is one, the rule holds only while it acts
);
INSERT INTO rules VALUES
    ('fast pulse', 'pulse', NULL, 120, NULL),
    ('slow pulse', 'pulse', 40, NULL, NULL),
    ('low oxygen', 'oxygen', 90, NULL, NULL),
    ('slow pulse on a beta blocker', 'pulse', 55, NULL, 'metoprolol'),
    ('slow breathing on an opioid', 'breaths', 10, NULL, 'morphine');

-- Readings come out of order. The watermark waits ten seconds for them; one that comes later is kept, but is in no window.
CREATE STREAM vitals (
    patient int NOT NULL,
    at      timestamp NOT NULL,
    sign    text NOT NULL,
    value   int NOT NULL,
    WATERMARK FOR at AS at - INTERVAL '10 seconds'
);

-- A nurse's screen would wait for these with `SELECT * FROM EVENTS(alerts)`.
CREATE STREAM alerts (at timestamp, patient int, rule text, median numeric);

-- What the last slide found, so that a breach raises one alert however long it lasts.
CREATE TABLE ongoing (patient int, rule text, PRIMARY KEY (patient, rule));

CREATE PROCEDURE raise_alerts() LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO alerts
    SELECT * FROM breaches WHERE (patient, rule) NOT IN (SELECT * FROM ongoing) ORDER BY patient, rule;
    DELETE FROM ongoing;
    INSERT INTO ongoing SELECT patient, rule FROM breaches;
END $$;

CREATE DATAFLOW ward (
    STREAM breaches (at timestamp, patient int, rule text, median numeric),
    WINDOW last_minute ON vitals RANGE INTERVAL '1 minute' SLIDE INTERVAL '30 seconds',

    -- The median of at least three readings ignores a sensor that slips for a moment.
    STEP judge ON last_minute AS
        INSERT INTO breaches
        SELECT v.window_end, v.patient, r.name, v.median
        FROM (
            SELECT window_end, patient, sign, percentile_disc(0.5) WITHIN GROUP (ORDER BY value) AS median
            FROM last_minute GROUP BY window_end, patient, sign HAVING count(*) >= 3
        ) v
        JOIN rules r ON r.sign = v.sign AND (v.median < r.low OR v.median > r.high)
        WHERE r.drug IS NULL OR EXISTS (
            SELECT FROM medications m
            WHERE m.patient = v.patient AND m.drug = r.drug AND v.window_end BETWEEN m.given AND m.given + m.lasts),

    -- On the window too, so that it also runs when a slide finds no breach.
    STEP alert ON last_minute AS CALL raise_alerts()
);

-- A quarter of an hour on the ward, with a reading of each sign every ten seconds.

INSERT INTO patients VALUES (1, 'Abara'), (2, 'Brandt'), (3, 'Costa'), (4, 'Dubois'), (5, 'Endo'), (6, 'Farouk');
INSERT INTO medications VALUES
    (2, 'metoprolol', '2024-05-01 01:30', '6 hours'),
    (4, 'morphine', '2024-05-01 02:08', '4 hours'),
    (5, 'morphine', '2024-04-30 20:00', '4 hours');

CREATE TABLE episodes (patient int, sign text, from_s int, to_s int, level int, delay_s int);
INSERT INTO episodes VALUES
    (1, 'pulse', 120, 300, 135, 0),     -- Abara's pulse races, twice
    (1, 'pulse', 600, 720, 140, 0),
    (2, 'pulse', 360, 900, 49, 0),      -- Brandt and Costa have the same slow pulse, and Brandt is on a beta blocker
    (3, 'pulse', 360, 900, 49, 0),
    (4, 'breaths', 300, 900, 6, 0),     -- Dubois breathes slowly, and is given morphine at 02:08
    (5, 'breaths', 300, 900, 6, 0),     -- so does Endo, whose morphine has worn off
    (6, 'oxygen', 200, 210, 0, 0),      -- Farouk's sensor slips once
    (6, 'oxygen', 420, 540, 80, 200);   -- and later its readings come too late to count

SELECT setseed(0.5);
CREATE TABLE recording AS
    SELECT p.id AS patient, second, s.sign, (coalesce(e.level, s.level) + floor(random() * 5) - 2)::int AS value,
        second + coalesce(e.delay_s, 0) + floor(random() * 10)::int AS arrives
    FROM patients p
    CROSS JOIN (VALUES ('pulse', 72), ('oxygen', 97), ('breaths', 15)) s (sign, level)
    CROSS JOIN generate_series(0, 899, 10) tick
    CROSS JOIN LATERAL (SELECT tick + p.id AS second) t
    LEFT JOIN episodes e ON e.patient = p.id AND e.sign = s.sign AND second >= e.from_s AND second < e.to_s;
CREATE INDEX ON recording (arrives);

DO $$
BEGIN
    FOR sent IN 0..910 BY 5 LOOP
        INSERT INTO vitals
        SELECT patient, timestamp '2024-05-01 02:00' + second * interval '1 second', sign, value
        FROM recording WHERE arrives BETWEEN sent AND sent + 4;
        COMMIT;
    END LOOP;
END $$;

-- No more readings will come to close the last window.
ALTER STREAM vitals ADVANCE WATERMARK TO '2024-05-01 02:15';
CALL sys.drain();

SELECT count(*) AS readings, count(*) FILTER (WHERE _late) AS late FROM vitals;
SELECT a.at::time, p.name, a.rule, a.median FROM alerts a JOIN patients p ON p.id = a.patient ORDER BY a._offset;
