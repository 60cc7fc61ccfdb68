-- A shop's support desk. Messages arrive on a stream, and a live view shows how customers feel about each product,
-- beside the orders that are at stake. docs/support-desk.md goes through it.
--
-- Run it with `weir sql -f examples/support.sql`.

CREATE TABLE orders (id int PRIMARY KEY, customer int NOT NULL, product text NOT NULL, amount numeric(9, 2) NOT NULL);
INSERT INTO orders VALUES
    (1, 101, 'ZX-9 Speaker', 249), (2, 102, 'ZX-9 Speaker', 498), (3, 103, 'ZX-9 Speaker', 249),
    (4, 102, 'Halo Lamp', 79), (5, 104, 'Halo Lamp', 158), (6, 105, 'Trail Kettle', 35);

-- What customers call the products.
CREATE TABLE product_names (variant text PRIMARY KEY, normalized text NOT NULL, type text DEFAULT 'product');
INSERT INTO product_names VALUES
    ('zx9', 'ZX-9 Speaker'), ('zx-9', 'ZX-9 Speaker'), ('speaker', 'ZX-9 Speaker'),
    ('halo', 'Halo Lamp'), ('lamp', 'Halo Lamp'), ('kettle', 'Trail Kettle');

-- Each message is analysed once, as it arrives.
CREATE STREAM messages (id int, customer int, body text);
CREATE TABLE tickets (id int PRIMARY KEY, customer int, body text, language text, mood float8);
CREATE DATAFLOW file_tickets AS
    INSERT INTO tickets SELECT id, customer, body, detect_language(body), sentiment(body) FROM messages;
CREATE INDEX ticket_text ON tickets USING fulltext (body) WITH (language = 'auto');

-- It follows the names too: a new one is found in the old tickets.
CREATE LIVE VIEW mentions AS
    SELECT DISTINCT t.id AS ticket, t.customer, t.mood, e.normalized AS product
    FROM tickets t, entities(t.body, dictionary => 'product_names') e
    WHERE e.type = 'product';

-- An order is at risk if its customer has written badly of its product.
CREATE LIVE VIEW product_mood AS
    WITH said AS (
        SELECT product, count(*) AS tickets, round(avg(mood)::numeric, 1) AS mood FROM mentions GROUP BY product
    ), sold AS (
        SELECT o.product, sum(o.amount) AS revenue, coalesce(sum(o.amount) FILTER (WHERE m.mood < 0), 0) AS at_risk
        FROM orders o
        LEFT JOIN (SELECT product, customer, min(mood) AS mood FROM mentions GROUP BY 1, 2) m USING (product, customer)
        GROUP BY o.product
    )
    SELECT product, coalesce(tickets, 0) AS tickets, mood, revenue, at_risk FROM sold LEFT JOIN said USING (product);

INSERT INTO messages VALUES
    (1, 101, 'My ZX9 stopped charging after a week. Very disappointed.'),
    (2, 102, 'The speaker keeps cutting out, and the battery is terrible.'),
    (3, 103, 'The ZX-9 sounds good.'),
    (4, 104, 'I love the Halo, the light is beautiful!'),
    (5, 102, 'La Halo es preciosa y funciona muy bien, gracias.'),
    (6, 105, 'The camping pot leaks. What a waste of $35.');
CALL sys.drain();

SELECT * FROM product_mood ORDER BY product;
