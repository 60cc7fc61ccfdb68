-- Two untidy files of customers become one clean master table, and new customers are checked against it. The people
-- are made up. docs/master-data.md explains each part.
--
-- Run it in this folder, with `weir sql -f master_data.sql`.

IMPORT INTO shop FROM 'master_data/shop.csv';
IMPORT INTO desk FROM 'master_data/service_desk.csv';

-- Both files in one shape.
CREATE VIEW received (id, name, address, phone, email, born, updated) AS
    SELECT 'shop ' || customer_no, name, address, phone, e_mail, born, last_order FROM shop
    UNION ALL
    SELECT 'desk ' || ref, concat_ws(', ', surname, first_name),
        concat_ws(', ', street, town, concat_ws(' ', state, zip)), tel, mail, date_of_birth, updated
    FROM desk;

-- One function cleanses the files now, and later each new customer. What is not valid becomes null.
CREATE FUNCTION cleansed(name text, address text, phone text, email text)
RETURNS TABLE (given text, family text, address text, phone text, email text) LANGUAGE sql AS $$
    SELECT n.given, n.family,
        CASE WHEN a.status <> 'invalid' THEN replace(a.formatted, E'\n', ', ') END,
        CASE WHEN p.valid THEN p.e164 END,
        CASE WHEN e.valid THEN lower(e.email) END
    FROM parse_name($1) n, cleanse_address($2, country => 'US') a, cleanse_phone($3, country => 'US') p,
        cleanse_email($4) e
$$;

CREATE TABLE customers (
    id text PRIMARY KEY, given text, family text, address text, phone text, email text, born date, updated date
);
INSERT INTO customers
SELECT id, c.*, nullif(born, '1900-01-01'), updated FROM received r, cleansed(r.name, r.address, r.phone, r.email) c;

CREATE MATCHER same_customer ON customers (given, family, address, phone, email, born);

-- The pairs that are worth a person's time, and what that person has decided.
SELECT left_key, right_key, score, together, reasons FROM doubtful_matches('same_customer', margin => 10);
ALTER MATCHER same_customer MATCH ('desk S-09', 'shop 1011');
ALTER MATCHER same_customer SEPARATE ('desk S-10', 'shop 1012');

-- A row for each customer, with the newest value of each column.
CREATE LIVE VIEW master AS SELECT * FROM golden_records('same_customer', prefer => 'updated');

-- For a form to call before it saves a customer.
CREATE FUNCTION known_as(name text, address text, phone text, email text) RETURNS SETOF master LANGUAGE sql AS $$
    SELECT * FROM master WHERE id IN (
        SELECT cluster FROM cleansed($1, $2, $3, $4) c, find_matches('same_customer', to_jsonb(c), threshold => 0.5))
$$;

-- The last resort, for whatever writes the table.
CREATE FUNCTION refuse_duplicate() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    known text := (SELECT cluster FROM find_matches('same_customer', to_jsonb(NEW), threshold => 0.99, limit => 1));
BEGIN
    IF known IS NOT NULL THEN
        RAISE unique_violation USING MESSAGE = format('%s %s is already customer %s', NEW.given, NEW.family, known);
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER refuse_duplicate BEFORE INSERT ON customers FOR EACH ROW EXECUTE FUNCTION refuse_duplicate();

SELECT given, family, address, phone, email, born FROM master
ORDER BY family, born;
