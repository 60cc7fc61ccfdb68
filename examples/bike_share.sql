-- A bike-share: checkouts and returns are transactions, the bikes' positions are a stream, and a dataflow on the same
-- tables offers discounts for refilling empty stations and raises alerts for stolen bikes.
--
-- Run it with `weir sql -f examples/bike_share.sql`. Places are in metres east and north of the town's corner.

CREATE TABLE stations (
    id    int PRIMARY KEY,
    name  text NOT NULL,
    x     float8 NOT NULL,
    y     float8 NOT NULL,
    docks int NOT NULL,
    bikes int NOT NULL CHECK (bikes BETWEEN 0 AND docks)
);
CREATE TABLE bikes (id int PRIMARY KEY, station int REFERENCES stations);   -- no station while it is out
CREATE TABLE rides (
    id          int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    rider       int NOT NULL,
    bike        int NOT NULL REFERENCES bikes,
    origin      int NOT NULL REFERENCES stations,
    started     timestamp NOT NULL,
    destination int REFERENCES stations,
    ended       timestamp,
    cents       int
);
CREATE UNIQUE INDEX one_bike_at_a_time ON rides (rider) WHERE ended IS NULL;
CREATE INDEX ON rides (bike);

-- Every bike reports once a minute, docked or not.
CREATE STREAM positions (bike int NOT NULL, at timestamp NOT NULL, x float8 NOT NULL, y float8 NOT NULL);

-- The dataflow keeps these four.
CREATE TABLE last_seen (bike int PRIMARY KEY, at timestamp NOT NULL, x float8 NOT NULL, y float8 NOT NULL);
CREATE TABLE empty_stations (station int PRIMARY KEY, x float8 NOT NULL, y float8 NOT NULL);
CREATE TABLE offers (ride int, station int, at timestamp NOT NULL, PRIMARY KEY (ride, station));
CREATE TABLE alerts (bike int, reason text, at timestamp NOT NULL, PRIMARY KEY (bike, reason));

CREATE LIVE VIEW takings AS
    SELECT s.name, count(*) AS returns, sum(r.cents) AS cents
    FROM rides r JOIN stations s ON s.id = r.destination GROUP BY s.name;

CREATE FUNCTION distance(x1 float8, y1 float8, x2 float8, y2 float8) RETURNS float8 IMMUTABLE
    RETURN sqrt((x2 - x1) ^ 2 + (y2 - y1) ^ 2);

-- The transactions. Each locks its station's row first, so two riders never get one bike or one dock.

CREATE PROCEDURE check_out(who int, place int, moment timestamp) LANGUAGE plpgsql AS $$
DECLARE
    taken int;
BEGIN
    UPDATE stations SET bikes = bikes - 1 WHERE id = place AND bikes > 0;
    IF NOT FOUND THEN
        RAISE 'station % has no bike', place;
    END IF;
    UPDATE bikes SET station = NULL WHERE id = (SELECT min(id) FROM bikes WHERE station = place) RETURNING id INTO taken;
    INSERT INTO rides (rider, bike, origin, started) VALUES (who, taken, place, moment);
END $$;

-- A ride costs 100 cents, and 20 for each minute begun. It is half price at a station that the rider has an offer for.
CREATE PROCEDURE check_in(who int, place int, moment timestamp) LANGUAGE plpgsql AS $$
DECLARE
    returned int;
BEGIN
    UPDATE stations SET bikes = bikes + 1 WHERE id = place AND bikes < docks;
    IF NOT FOUND THEN
        RAISE 'station % has no free dock', place;
    END IF;
    UPDATE rides r SET destination = place, ended = moment,
        cents = (100 + 20 * ceil(extract(epoch FROM moment - started) / 60))
            / CASE WHEN EXISTS (SELECT FROM offers WHERE ride = r.id AND station = place) THEN 2 ELSE 1 END
    WHERE rider = who AND ended IS NULL RETURNING bike INTO returned;
    IF NOT FOUND THEN
        RAISE 'rider % has no bike', who;
    END IF;
    UPDATE bikes SET station = place WHERE id = returned;
END $$;

-- The dataflow. A step reads tables as they are when it runs, which may be well after its batch was committed. So it
-- finds a position's ride by the time, and learns of empty stations from ISTREAM, which comes in order with the positions.

CREATE PROCEDURE note_stock(place int, x float8, y float8, bikes int) LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM empty_stations WHERE station = place;
    IF bikes = 0 THEN
        INSERT INTO empty_stations VALUES (place, x, y);
    END IF;
END $$;

CREATE PROCEDURE track(which int, moment timestamp, east float8, north float8) LANGUAGE plpgsql AS $$
DECLARE
    seen last_seen;
BEGIN
    SELECT * INTO seen FROM last_seen WHERE bike = which;
    IF seen.at >= moment THEN
        RETURN;     -- a report that was repeated or overtaken
    END IF;
    INSERT INTO last_seen VALUES (which, moment, east, north)
    ON CONFLICT (bike) DO UPDATE SET at = moment, x = east, y = north;
    -- Less than 50 metres may be the receiver's error.
    IF distance(seen.x, seen.y, east, north) >= 50 THEN
        INSERT INTO moves VALUES (which, seen.at, moment, east, north, distance(seen.x, seen.y, east, north));
    END IF;
END $$;

CREATE DATAFLOW fleet (
    STREAM moves (bike int, since timestamp, at timestamp, x float8, y float8, metres float8),

    STEP stock ON ISTREAM(stations) FOR EACH ROW AS CALL note_stock(NEW.id, NEW.x, NEW.y, NEW.bikes),
    STEP track ON positions FOR EACH ROW AS CALL track(NEW.bike, NEW.at, NEW.x, NEW.y),

    -- Whoever rides within 600 metres of an empty station, other than their own start, is offered a discount there.
    STEP offer ON moves AS
        INSERT INTO offers
        SELECT r.id, e.station, min(m.at)
        FROM moves m
        JOIN rides r ON r.bike = m.bike AND m.at BETWEEN r.started AND coalesce(r.ended, 'infinity')
        JOIN empty_stations e ON e.station <> r.origin AND distance(m.x, m.y, e.x, e.y) <= 600
        GROUP BY r.id, e.station
        ON CONFLICT DO NOTHING,

    STEP unrented ON moves AS
        INSERT INTO alerts
        SELECT bike, 'moves with no ride', min(at) FROM moves m
        WHERE NOT EXISTS (
            SELECT FROM rides r WHERE r.bike = m.bike AND r.started <= m.at AND coalesce(r.ended, 'infinity') >= m.since)
        GROUP BY bike
        ON CONFLICT DO NOTHING,

    -- A bike that does over 60 km/h is in a van.
    STEP too_fast ON moves AS
        INSERT INTO alerts
        SELECT bike, 'too fast for a bike', min(at) FROM moves
        WHERE metres / extract(epoch FROM at - since) * 3.6 > 60
        GROUP BY bike
        ON CONFLICT DO NOTHING
);

-- A morning: people ride from the edge of town to the centre, and change course for a discount.

INSERT INTO stations VALUES
    (1, 'Mill Lane', 0, 0, 6, 3), (2, 'Orchard', 0, 900, 6, 3), (3, 'Canal', 700, 400, 6, 2),
    (4, 'College', 1400, 900, 6, 2), (5, 'Market', 1500, 100, 6, 3), (6, 'Railway', 2100, 500, 6, 3);
INSERT INTO bikes SELECT row_number() OVER (ORDER BY id), id FROM stations, generate_series(1, bikes);

CREATE TABLE cyclists (rider int PRIMARY KEY, x float8, y float8, goal int);

DO $$
DECLARE
    clock timestamp;
    arrival record;
    start int;
BEGIN
    PERFORM setseed(0.5);
    FOR minute IN 0..39 LOOP
        clock := timestamp '2024-05-01 08:00' + minute * interval '1 minute';

        -- Everyone rides up to 250 metres.
        UPDATE cyclists c SET
            x = c.x + (s.x - c.x) * 250 / greatest(250, distance(c.x, c.y, s.x, s.y)),
            y = c.y + (s.y - c.y) * 250 / greatest(250, distance(c.x, c.y, s.x, s.y))
        FROM stations s WHERE s.id = c.goal;
        INSERT INTO positions
        SELECT b.id, clock, s.x + random() * 10, s.y + random() * 10 FROM bikes b JOIN stations s ON s.id = b.station
        UNION ALL
        SELECT r.bike, clock, c.x, c.y FROM cyclists c JOIN rides r ON r.rider = c.rider AND r.ended IS NULL;
        COMMIT;
        CALL sys.drain();

        -- Every other rider takes up an offer.
        UPDATE cyclists c SET goal = o.station
        FROM (SELECT rider, min(station) AS station FROM offers JOIN rides ON id = ride GROUP BY rider) o
        WHERE o.rider = c.rider AND c.rider % 2 = 0;
        COMMIT;

        FOR arrival IN
            SELECT rider, goal FROM cyclists c JOIN stations s ON s.id = goal
            WHERE distance(c.x, c.y, s.x, s.y) < 1 ORDER BY rider
        LOOP
            BEGIN
                CALL check_in(arrival.rider, arrival.goal, clock + interval '20 seconds');
                DELETE FROM cyclists WHERE rider = arrival.rider;
            EXCEPTION WHEN raise_exception THEN
                UPDATE cyclists SET goal = goal % 6 + 1 WHERE rider = arrival.rider;    -- it is full: on to the next
            END;
            COMMIT;
        END LOOP;

        start := 1 + floor(6 * random() ^ 1.5);
        BEGIN
            CALL check_out(minute, start, clock + interval '40 seconds');
            INSERT INTO cyclists SELECT minute, x, y, 4 + floor(3 * random()) FROM stations WHERE id = start;
        EXCEPTION WHEN raise_exception THEN
            NULL;   -- it is empty: this one walks
        END;
        COMMIT;
    END LOOP;
END $$;

-- Two thefts at a new station. Bike 17 is rented and then driven off, and bike 18 is wheeled away from its dock.
INSERT INTO stations VALUES (7, 'Harbour', 3000, 0, 6, 2);
INSERT INTO bikes VALUES (17, 7), (18, 7);
CALL check_out(99, 7, '2024-05-01 08:40:40');
INSERT INTO positions VALUES (17, '2024-05-01 08:41', 3000, 80), (18, '2024-05-01 08:41', 3000, 0);
INSERT INTO positions VALUES (17, '2024-05-01 08:42', 4200, 80), (18, '2024-05-01 08:42', 3080, 0);

CALL sys.drain();

SELECT * FROM takings ORDER BY name;
SELECT r.rider, s.name AS refilled, o.at::time AS offered, r.ended::time AS returned, r.cents
FROM offers o JOIN rides r ON r.id = o.ride AND r.destination = o.station JOIN stations s ON s.id = o.station
ORDER BY r.ended, r.rider;
SELECT bike, reason, at::time FROM alerts ORDER BY bike;
