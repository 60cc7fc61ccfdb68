//! The analytic queries of the mixed run, and TPC-C's consistency conditions.

/// Each asks of TPC-C's tables what the TPC-H query of that number asks of its own.
pub const QUERIES: [(&str, &str); 10] = [
    (
        "q1",
        "SELECT ol_number, sum(ol_quantity), sum(ol_amount), avg(ol_quantity), avg(ol_amount), count(*) FROM order_line
         WHERE ol_delivery_d > '2020-02-01' GROUP BY ol_number ORDER BY ol_number",
    ),
    (
        "q3",
        "SELECT o_w_id, o_d_id, o_id, o_entry_d, sum(ol_amount) AS revenue FROM customer
         JOIN orders ON (o_w_id, o_d_id, o_c_id) = (c_w_id, c_d_id, c_id)
         JOIN new_order ON (no_w_id, no_d_id, no_o_id) = (o_w_id, o_d_id, o_id)
         JOIN order_line ON (ol_w_id, ol_d_id, ol_o_id) = (o_w_id, o_d_id, o_id)
         WHERE c_nation < 12 GROUP BY 1, 2, 3, 4 ORDER BY revenue DESC, 1, 2, 3 LIMIT 10",
    ),
    (
        "q4",
        "SELECT o_ol_cnt, count(*) FROM orders WHERE EXISTS (
             SELECT FROM order_line WHERE (ol_w_id, ol_d_id, ol_o_id) = (o_w_id, o_d_id, o_id)
             AND ol_delivery_d >= o_entry_d
         ) GROUP BY o_ol_cnt ORDER BY o_ol_cnt",
    ),
    (
        "q5",
        "SELECT n_name, sum(ol_amount) AS revenue FROM customer
         JOIN orders ON (o_w_id, o_d_id, o_c_id) = (c_w_id, c_d_id, c_id)
         JOIN order_line ON (ol_w_id, ol_d_id, ol_o_id) = (o_w_id, o_d_id, o_id)
         JOIN stock ON (s_w_id, s_i_id) = (ol_supply_w_id, ol_i_id)
         JOIN supplier ON su_id = s_supplier AND su_nation = c_nation JOIN nation ON n_id = su_nation
         WHERE n_region = 2 GROUP BY n_name ORDER BY revenue DESC, n_name",
    ),
    ("q6", "SELECT sum(ol_amount) FROM order_line WHERE ol_delivery_d IS NULL AND ol_quantity BETWEEN 2 AND 6"),
    (
        "q9",
        "SELECT n_name, extract(year FROM o_entry_d) AS year, sum(ol_amount) FROM item JOIN order_line ON ol_i_id = i_id
         JOIN stock ON (s_w_id, s_i_id) = (ol_supply_w_id, ol_i_id)
         JOIN orders ON (o_w_id, o_d_id, o_id) = (ol_w_id, ol_d_id, ol_o_id)
         JOIN supplier ON su_id = s_supplier JOIN nation ON n_id = su_nation
         WHERE i_data LIKE '%b' GROUP BY n_name, year ORDER BY n_name, year DESC",
    ),
    (
        "q10",
        "SELECT c_w_id, c_d_id, c_id, c_last, c_phone, n_name, sum(ol_amount) AS revenue FROM customer
         JOIN orders ON (o_w_id, o_d_id, o_c_id) = (c_w_id, c_d_id, c_id)
         JOIN order_line ON (ol_w_id, ol_d_id, ol_o_id) = (o_w_id, o_d_id, o_id) JOIN nation ON n_id = c_nation
         WHERE o_entry_d >= '2021-06-01' GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY revenue DESC, 1, 2, 3 LIMIT 20",
    ),
    (
        "q12",
        "SELECT o_ol_cnt, sum(CASE WHEN o_carrier_id <= 2 THEN 1 ELSE 0 END), sum(CASE WHEN o_carrier_id > 2 THEN 1 ELSE 0 END)
         FROM orders JOIN order_line ON (ol_w_id, ol_d_id, ol_o_id) = (o_w_id, o_d_id, o_id)
         WHERE o_entry_d <= ol_delivery_d GROUP BY o_ol_cnt ORDER BY o_ol_cnt",
    ),
    (
        "q14",
        "SELECT sum(CASE WHEN i_data LIKE 'a%' THEN ol_amount ELSE 0 END), sum(ol_amount)
         FROM order_line JOIN item ON i_id = ol_i_id",
    ),
    (
        "q17",
        "SELECT sum(ol_amount) FROM order_line JOIN (
             SELECT i_id, avg(ol_quantity) AS usual FROM item JOIN order_line ON ol_i_id = i_id
             WHERE i_data LIKE '%b' GROUP BY i_id
         ) items ON i_id = ol_i_id WHERE ol_quantity < usual",
    ),
];

/// Each gives the rows that break it.
pub const CONDITIONS: [(&str, &str); 8] = [
    ("1", "SELECT FROM warehouse WHERE w_ytd <> (SELECT sum(d_ytd) FROM district WHERE d_w_id = w_id)"),
    (
        "2",
        "SELECT FROM district WHERE d_next_o_id - 1 <> (SELECT max(o_id) FROM orders WHERE o_w_id = d_w_id AND o_d_id = d_id)
         OR d_next_o_id - 1 <> (SELECT max(no_o_id) FROM new_order WHERE no_w_id = d_w_id AND no_d_id = d_id)",
    ),
    ("3", "SELECT FROM new_order GROUP BY no_w_id, no_d_id HAVING max(no_o_id) - min(no_o_id) + 1 <> count(*)"),
    (
        "4 and 6",
        "SELECT FROM orders FULL JOIN (SELECT ol_w_id, ol_d_id, ol_o_id, count(*) FROM order_line GROUP BY 1, 2, 3) lines
         ON (ol_w_id, ol_d_id, ol_o_id) = (o_w_id, o_d_id, o_id) WHERE count IS DISTINCT FROM o_ol_cnt",
    ),
    (
        "5",
        "SELECT FROM orders FULL JOIN new_order ON (no_w_id, no_d_id, no_o_id) = (o_w_id, o_d_id, o_id)
         WHERE o_id IS NULL OR (o_carrier_id IS NULL) <> (no_o_id IS NOT NULL)",
    ),
    (
        "7",
        "SELECT FROM orders JOIN order_line ON (ol_w_id, ol_d_id, ol_o_id) = (o_w_id, o_d_id, o_id)
         WHERE (ol_delivery_d IS NULL) <> (o_carrier_id IS NULL)",
    ),
    (
        "8 and 9",
        "SELECT FROM district JOIN (SELECT h_w_id, h_d_id, sum(h_amount) FROM history GROUP BY 1, 2) paid
         ON (h_w_id, h_d_id) = (d_w_id, d_id) WHERE sum <> d_ytd",
    ),
    (
        "12",
        "SELECT FROM customer LEFT JOIN (
             SELECT o_w_id, o_d_id, o_c_id, sum(ol_amount) FROM orders
             JOIN order_line ON (ol_w_id, ol_d_id, ol_o_id) = (o_w_id, o_d_id, o_id)
             WHERE ol_delivery_d IS NOT NULL GROUP BY 1, 2, 3
         ) delivered ON (o_w_id, o_d_id, o_c_id) = (c_w_id, c_d_id, c_id) WHERE c_balance + c_ytd_payment <> coalesce(sum, 0)",
    ),
];
