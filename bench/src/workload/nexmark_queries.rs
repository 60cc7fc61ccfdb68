//! Nexmark's queries, each in one text that both sides accept.

pub struct Query {
    pub name: &'static str,
    /// The kinds of event that it reads.
    pub inputs: &'static [&'static str],
    /// Flink gives a window's rows when it closes, so Weir is asked to do the same.
    pub has_windows: bool,
    pub sql: &'static str,
}

pub static QUERIES: [Query; 10] = [
    Query {
        name: "q0",
        inputs: &["bid"],
        has_windows: false,
        sql: "SELECT auction, bidder, price, placed, extra FROM bid",
    },
    Query {
        name: "q1",
        inputs: &["bid"],
        has_windows: false,
        sql: "SELECT auction, bidder, 0.908 * price AS euros, placed, extra FROM bid",
    },
    Query {
        name: "q2",
        inputs: &["bid"],
        has_windows: false,
        sql: "SELECT auction, price FROM bid WHERE mod(auction, 123) = 0",
    },
    Query {
        name: "q3",
        inputs: &["person", "auction"],
        has_windows: false,
        sql: "SELECT p.name, p.city, p.state, a.id FROM auction a JOIN person p ON a.seller = p.id
              WHERE a.category = 10 AND p.state IN ('OR', 'ID', 'CA')",
    },
    Query {
        name: "q4",
        inputs: &["auction", "bid"],
        has_windows: false,
        sql: "SELECT category, CAST(floor(avg(best)) AS bigint) AS mean FROM (
                  SELECT a.category, max(b.price) AS best FROM auction a JOIN bid b ON a.id = b.auction
                  WHERE b.placed BETWEEN a.opened AND a.expires GROUP BY a.id, a.category
              ) closing GROUP BY category",
    },
    Query {
        name: "q5",
        inputs: &["bid"],
        has_windows: true,
        sql: "WITH counts AS (
                  SELECT auction, count(*) AS bids, window_start AS starts, window_end AS ends
                  FROM HOP(TABLE bid, DESCRIPTOR(placed), INTERVAL '2' SECOND, INTERVAL '10' SECOND)
                  GROUP BY auction, window_start, window_end
              )
              SELECT c.auction, c.bids FROM counts c
              JOIN (SELECT max(bids) AS most, starts, ends FROM counts GROUP BY starts, ends) m
              ON c.starts = m.starts AND c.ends = m.ends AND c.bids >= m.most",
    },
    Query {
        name: "q7",
        inputs: &["bid"],
        has_windows: true,
        sql: "SELECT b.auction, b.price, b.bidder, b.placed, b.extra FROM bid b JOIN (
                  SELECT max(price) AS highest, window_end AS ends
                  FROM TUMBLE(TABLE bid, DESCRIPTOR(placed), INTERVAL '10' SECOND) GROUP BY window_start, window_end
              ) m ON b.price = m.highest
              WHERE b.placed BETWEEN m.ends - INTERVAL '10' SECOND AND m.ends",
    },
    Query {
        name: "q8",
        inputs: &["person", "auction"],
        has_windows: true,
        sql: "SELECT p.id, p.name, p.starts FROM (
                  SELECT id, name, window_start AS starts, window_end AS ends
                  FROM TUMBLE(TABLE person, DESCRIPTOR(joined), INTERVAL '10' SECOND)
                  GROUP BY id, name, window_start, window_end
              ) p JOIN (
                  SELECT seller, window_start AS starts, window_end AS ends
                  FROM TUMBLE(TABLE auction, DESCRIPTOR(opened), INTERVAL '10' SECOND)
                  GROUP BY seller, window_start, window_end
              ) a ON p.id = a.seller AND p.starts = a.starts AND p.ends = a.ends",
    },
    Query {
        name: "q9",
        inputs: &["auction", "bid"],
        has_windows: false,
        sql: "SELECT id, item, description, initial_bid, reserve, opened, expires, seller, category, extra,
                  auction, bidder, price, placed, bid_extra
              FROM (
                  SELECT a.*, b.auction, b.bidder, b.price, b.placed, b.extra AS bid_extra,
                      row_number() OVER (PARTITION BY a.id ORDER BY b.price DESC, b.placed) AS place
                  FROM auction a JOIN bid b ON a.id = b.auction WHERE b.placed BETWEEN a.opened AND a.expires
              ) ranked WHERE place <= 1",
    },
    Query {
        name: "q20",
        inputs: &["auction", "bid"],
        has_windows: false,
        sql: "SELECT b.auction, b.bidder, b.price, b.channel, b.url, b.placed, b.extra, a.item, a.description,
                  a.initial_bid, a.reserve, a.opened, a.expires, a.seller, a.category, a.extra AS auction_extra
              FROM bid b JOIN auction a ON b.auction = a.id WHERE a.category = 10",
    },
];
