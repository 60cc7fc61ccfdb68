-- A nightly warehouse load: customers are checked and kept with their history, and orders become a fact table. The
-- companies are made up. docs/warehouse.md explains each part, and goes on to a night that fails.
--
-- Run it in this folder, with `weir sql -f warehouse.sql`.

-- Each night's files replace the rows of these two.
CREATE TABLE new_customers (customer_id int, company text, city text, segment text, email text);
CREATE TABLE new_orders (order_id int, customer_id int, day date, product text, quantity int);
CREATE EXPECTATION has_email ON new_customers CHECK (is_email(email)) ON VIOLATION REJECT;

CREATE TABLE products (product text PRIMARY KEY, price numeric(8,2) NOT NULL);
INSERT INTO products VALUES ('bolt', 0.25), ('hinge', 3.50);

-- A row for each version of a customer. The current one has no valid_to.
CREATE TABLE dim_customer (
    customer_key int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    customer_id int, company text, city text, segment text, email text,
    valid_from timestamptz, valid_to timestamptz
);

-- A sale points to the customer as it was on that day. One that would falsify the totals stops the load.
CREATE TABLE fact_sales (order_id int PRIMARY KEY, day date, customer_key int, product text, amount numeric(10,2));
CREATE EXPECTATION has_customer ON fact_sales CHECK (customer_key IS NOT NULL) ON VIOLATION FAIL;
CREATE EXPECTATION has_price ON fact_sales CHECK (amount IS NOT NULL) ON VIOLATION FAIL;

CREATE VIEW sales_by_city AS
    SELECT city, sum(amount) AS revenue FROM fact_sales JOIN dim_customer USING (customer_key) GROUP BY city;

CREATE TABLE alerts (message text);

CREATE JOB nightly (
    STEP customers AS
        IMPORT INTO new_customers FROM 'warehouse/' || current_setting('job.day') || '/customers.csv'
        WITH (mode = 'replace'),
    STEP orders AS
        IMPORT INTO new_orders FROM 'warehouse/' || current_setting('job.day') || '/orders.csv'
        WITH (mode = 'replace', on_error = 'reject', max_rejects = 10),
    STEP dimension AFTER customers AS
        SYNC INTO dim_customer FROM new_customers KEY (customer_id)
        KEEP HISTORY OF (city, segment) AS OF current_setting('job.day')::timestamptz,
    STEP facts AFTER (dimension, orders) AS
        INSERT INTO fact_sales
        SELECT o.order_id, o.day, c.customer_key, o.product, o.quantity * p.price
        FROM new_orders o
        LEFT JOIN products p USING (product)
        LEFT JOIN dim_customer c
            ON c.customer_id = o.customer_id AND o.day >= c.valid_from AND o.day < coalesce(c.valid_to, 'infinity'),
    STEP alarm ON FAILURE AS INSERT INTO alerts VALUES ('no sales for ' || current_setting('job.day'))
);

RUN JOB nightly WITH (day = '2026-01-30');

SELECT * FROM sales_by_city ORDER BY city;
SELECT target, place, reason FROM sys.rejects ORDER BY target;
