-- TPC-C's tables and its five transactions, with the suppliers and nations that CH-benCHmark adds. Both sides run this text.

CREATE TABLE warehouse (w_id int PRIMARY KEY, w_name text, w_address text, w_tax numeric(4,4), w_ytd numeric(14,2));
CREATE TABLE district (
    d_w_id int, d_id int, d_name text, d_address text, d_tax numeric(4,4), d_ytd numeric(14,2), d_next_o_id int,
    PRIMARY KEY (d_w_id, d_id)
);
CREATE TABLE customer (
    c_w_id int, c_d_id int, c_id int, c_first text, c_last text, c_address text, c_nation int, c_phone text,
    c_credit char(2), c_discount numeric(4,4), c_balance numeric(14,2), c_ytd_payment numeric(14,2),
    c_payment_cnt int, c_delivery_cnt int, c_data text,
    PRIMARY KEY (c_w_id, c_d_id, c_id)
);
CREATE INDEX ON customer (c_w_id, c_d_id, c_last, c_first);
CREATE TABLE history (
    h_c_w_id int, h_c_d_id int, h_c_id int, h_w_id int, h_d_id int, h_date timestamp, h_amount numeric(6,2), h_data text
);
CREATE TABLE orders (
    o_w_id int, o_d_id int, o_id int, o_c_id int, o_entry_d timestamp, o_carrier_id int, o_ol_cnt int, o_all_local bool,
    PRIMARY KEY (o_w_id, o_d_id, o_id)
);
CREATE INDEX ON orders (o_w_id, o_d_id, o_c_id, o_id);
CREATE TABLE new_order (no_w_id int, no_d_id int, no_o_id int, PRIMARY KEY (no_w_id, no_d_id, no_o_id));
CREATE TABLE order_line (
    ol_w_id int, ol_d_id int, ol_o_id int, ol_number int, ol_i_id int, ol_supply_w_id int, ol_delivery_d timestamp,
    ol_quantity int, ol_amount numeric(6,2), ol_dist_info char(24),
    PRIMARY KEY (ol_w_id, ol_d_id, ol_o_id, ol_number)
);
CREATE TABLE item (i_id int PRIMARY KEY, i_name text, i_price numeric(5,2), i_data text);
CREATE TABLE stock (
    s_w_id int, s_i_id int, s_quantity int, s_ytd int, s_order_cnt int, s_remote_cnt int, s_supplier int, s_dists text,
    s_data text,
    PRIMARY KEY (s_w_id, s_i_id)
);
CREATE TABLE supplier (su_id int PRIMARY KEY, su_name text, su_nation int);
CREATE TABLE nation (n_id int PRIMARY KEY, n_name text, n_region int);

CREATE PROCEDURE fill(warehouses int) LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO nation SELECT n, 'nation ' || n, n % 5 FROM generate_series(0, 61) n;
    INSERT INTO supplier SELECT n, 'supplier ' || n, n * 7 % 62 FROM generate_series(0, 9999) n;
    INSERT INTO item
    SELECT i, left(md5('item' || i), 20), (100 + i::bigint * 7919 % 9901) / 100.0, md5(i::text)
    FROM generate_series(1, 100000) i;
    FOR w IN 1 .. warehouses LOOP
        INSERT INTO warehouse VALUES (w, 'warehouse ' || w, md5(w::text), w % 20 / 100.0, 300000);
        INSERT INTO district
        SELECT w, d, 'district ' || d, md5(d::text), d / 100.0, 30000, 3001 FROM generate_series(1, 10) d;
        INSERT INTO stock
        SELECT w, i, 10 + (i * 31 + w) % 91, 0, 0, 0, w * i % 10000, repeat(left(md5(w || '.' || i), 24), 10), md5(i::text)
        FROM generate_series(1, 100000) i;
        FOR d IN 1 .. 10 LOOP
            INSERT INTO customer
            SELECT w, d, c, left(md5(c::text), 12), 'name ' || c * 37 % 1000, md5(d || '.' || c), (c * 13 + d) % 62,
                1000000000000000 + c * 7919, CASE WHEN c % 10 = 3 THEN 'BC' ELSE 'GC' END, c % 50 / 100.0, -10, 10, 1, 0,
                repeat(md5(w || '.' || d || '.' || c), 12)
            FROM generate_series(1, 3000) c;
            INSERT INTO history
            SELECT w, d, c, w, d, timestamp '2020-01-01', 10, 'opening' FROM generate_series(1, 3000) c;
            INSERT INTO orders
            SELECT w, d, o, 1 + o * 7 % 3000, timestamp '2020-01-01' + o * interval '8 hours',
                CASE WHEN o <= 2100 THEN 1 + o % 10 END, 5 + (o * 7 + d) % 11, true
            FROM generate_series(1, 3000) o;
            INSERT INTO new_order SELECT w, d, o FROM generate_series(2101, 3000) o;
            INSERT INTO order_line
            SELECT w, d, o, n, 1 + (o * 7919 + n * 104729 + d * 1299709 + w * 15485863::bigint) % 100000, w,
                CASE WHEN o <= 2100 THEN timestamp '2020-01-01' + (o + n) * interval '8 hours' END, 1 + (o + n) % 10,
                CASE WHEN o <= 2100 THEN 0 ELSE (1 + (o * 7919 + n * 541) % 999999) / 100.0 END,
                left(md5(o || '.' || n), 24)
            FROM generate_series(1, 3000) o, generate_series(1, 5 + (o * 7 + d) % 11) n ORDER BY o, n;
        END LOOP;
    END LOOP;
END $$;

-- A customer may be found by the last name, as the middle one of those who have it.
CREATE FUNCTION customer_of(w int, d int, id int, name text) RETURNS int LANGUAGE plpgsql STABLE AS $$
DECLARE
    ids int[];
BEGIN
    IF name IS NULL THEN
        RETURN id;
    END IF;
    ids := ARRAY(SELECT c_id FROM customer WHERE c_w_id = w AND c_d_id = d AND c_last = name ORDER BY c_first);
    RETURN ids[(cardinality(ids) + 1) / 2];
END $$;

CREATE PROCEDURE new_order(w int, d int, c int, items int[], suppliers int[], quantities int[]) LANGUAGE plpgsql AS $$
DECLARE
    id int; tax numeric; discount numeric; price numeric; dist text;
BEGIN
    SELECT w_tax, c_discount INTO STRICT tax, discount FROM warehouse, customer
    WHERE w_id = w AND c_w_id = w AND c_d_id = d AND c_id = c;
    UPDATE district SET d_next_o_id = d_next_o_id + 1 WHERE d_w_id = w AND d_id = d
    RETURNING d_next_o_id - 1, tax + d_tax INTO id, tax;
    INSERT INTO orders VALUES (w, d, id, c, localtimestamp, NULL, cardinality(items), w = ALL (suppliers));
    INSERT INTO new_order VALUES (w, d, id);
    FOR n IN 1 .. cardinality(items) LOOP
        SELECT i_price INTO STRICT price FROM item WHERE i_id = items[n];
        UPDATE stock
        SET s_quantity = s_quantity - quantities[n] + CASE WHEN s_quantity - quantities[n] < 10 THEN 91 ELSE 0 END,
            s_ytd = s_ytd + quantities[n], s_order_cnt = s_order_cnt + 1,
            s_remote_cnt = s_remote_cnt + (suppliers[n] <> w)::int
        WHERE s_w_id = suppliers[n] AND s_i_id = items[n] RETURNING substr(s_dists, 24 * d - 23, 24) INTO dist;
        INSERT INTO order_line VALUES (w, d, id, n, items[n], suppliers[n], NULL, quantities[n], quantities[n] * price, dist);
    END LOOP;
END $$;

CREATE PROCEDURE payment(w int, d int, cw int, cd int, id int, name text, cents int) LANGUAGE plpgsql AS $$
DECLARE
    c int := customer_of(cw, cd, id, name); amount numeric := cents * 0.01; house text; place text;
BEGIN
    UPDATE warehouse SET w_ytd = w_ytd + amount WHERE w_id = w RETURNING w_name INTO house;
    UPDATE district SET d_ytd = d_ytd + amount WHERE d_w_id = w AND d_id = d RETURNING d_name INTO place;
    UPDATE customer
    SET c_balance = c_balance - amount, c_ytd_payment = c_ytd_payment + amount, c_payment_cnt = c_payment_cnt + 1,
        c_data = CASE WHEN c_credit = 'BC' THEN left(concat_ws(' ', c, cd, cw, d, w, amount, c_data), 500) ELSE c_data END
    WHERE c_w_id = cw AND c_d_id = cd AND c_id = c;
    INSERT INTO history VALUES (cw, cd, c, w, d, localtimestamp, amount, house || '    ' || place);
END $$;

CREATE FUNCTION order_status(w int, d int, id int, name text) RETURNS TABLE (item int, quantity int, amount numeric)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    c int := customer_of(w, d, id, name); balance numeric; latest int;
BEGIN
    SELECT c_balance INTO STRICT balance FROM customer WHERE c_w_id = w AND c_d_id = d AND c_id = c;
    SELECT o_id INTO STRICT latest FROM orders WHERE o_w_id = w AND o_d_id = d AND o_c_id = c ORDER BY o_id DESC LIMIT 1;
    RETURN QUERY SELECT ol_i_id, ol_quantity, ol_amount FROM order_line WHERE ol_w_id = w AND ol_d_id = d AND ol_o_id = latest;
END $$;

CREATE PROCEDURE delivery(w int, carrier int) LANGUAGE plpgsql AS $$
DECLARE
    id int; c int; total numeric;
BEGIN
    FOR d IN 1 .. 10 LOOP
        SELECT no_o_id INTO id FROM new_order WHERE no_w_id = w AND no_d_id = d ORDER BY no_o_id LIMIT 1 FOR UPDATE;
        CONTINUE WHEN NOT FOUND;
        DELETE FROM new_order WHERE no_w_id = w AND no_d_id = d AND no_o_id = id;
        UPDATE orders SET o_carrier_id = carrier WHERE o_w_id = w AND o_d_id = d AND o_id = id RETURNING o_c_id INTO c;
        UPDATE order_line SET ol_delivery_d = localtimestamp WHERE ol_w_id = w AND ol_d_id = d AND ol_o_id = id;
        SELECT sum(ol_amount) INTO total FROM order_line WHERE ol_w_id = w AND ol_d_id = d AND ol_o_id = id;
        UPDATE customer SET c_balance = c_balance + total, c_delivery_cnt = c_delivery_cnt + 1
        WHERE c_w_id = w AND c_d_id = d AND c_id = c;
    END LOOP;
END $$;

CREATE FUNCTION stock_level(w int, d int, threshold int) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    id int := (SELECT d_next_o_id FROM district WHERE d_w_id = w AND d_id = d);
BEGIN
    RETURN (
        SELECT count(DISTINCT s_i_id) FROM order_line JOIN stock ON s_w_id = ol_w_id AND s_i_id = ol_i_id
        WHERE ol_w_id = w AND ol_d_id = d AND ol_o_id >= id - 20 AND ol_o_id < id AND s_quantity < threshold
    );
END $$;
