//! `GET /v1/subscribe/{name}`.

use std::io::{BufRead, Read};

use serde_json::Value as Json;

use super::{Answer, Site, Web};

const CALLS: &str = "CREATE STREAM calls (id int); GRANT SELECT ON calls TO clerk";
const STOCK: &str = "CREATE TABLE stock (id int PRIMARY KEY, n numeric); GRANT SELECT ON stock TO clerk";
const SUBSCRIBERS: &str = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'SUBSCRIBE%' AND state = 'active'";

struct Feed {
    answer: Answer,
    unread: Vec<u8>,
    /// The data of its first event.
    columns: Json,
    last_id: Option<String>,
}

impl Feed {
    #[track_caller]
    fn open(web: &Web, name: &str) -> Feed {
        let mut answer = web.get(&format!("/v1/subscribe/{name}"));
        assert_eq!(answer.header("content-type").map(str::to_owned).unwrap(), "text/event-stream", "{}", answer.json());
        let mut feed = Feed { answer, unread: Vec::new(), columns: Json::Null, last_id: None };
        let first = feed.block().unwrap();
        feed.columns = serde_json::from_str(first.strip_prefix("event: columns\ndata: ").unwrap()).unwrap();
        feed
    }

    /// What comes before the next empty line, but for an id. `None` at the proper end of the answer.
    fn block(&mut self) -> Option<String> {
        loop {
            if let Some(end) = self.unread.windows(2).position(|pair| pair == b"\n\n") {
                let block = String::from_utf8(self.unread.drain(..end + 2).take(end).collect()).unwrap();
                let Some((id, rest)) = block.strip_prefix("id: ").and_then(|it| it.split_once('\n')) else {
                    return Some(block);
                };
                self.last_id = Some(id.to_owned());
                return Some(rest.to_owned());
            }
            let mut line = String::new();
            self.answer.socket.read_line(&mut line).unwrap();
            let mut chunk = vec![0; usize::from_str_radix(line.trim(), 16).unwrap() + 2];
            self.answer.socket.read_exact(&mut chunk).unwrap();
            self.unread.extend(Some(&chunk[..chunk.len() - 2]).filter(|chunk| !chunk.is_empty())?);
        }
    }

    fn event(&mut self) -> Option<String> {
        std::iter::from_fn(|| self.block()).find(|block| !block.starts_with(':'))
    }

    /// The rows up to the next end of a commit, each as its diff and its text.
    #[track_caller]
    fn commit(&mut self) -> String {
        let mut rows = Vec::new();
        loop {
            let event = self.event().unwrap();
            if event.starts_with("event: commit\ndata: {\"position\":") {
                return rows.join(" ");
            }
            let (diff, row) = event.strip_prefix("data: {\"diff\":").expect(&event).split_once(",\"row\":").unwrap();
            rows.push(format!("{diff}{}", row.strip_suffix('}').unwrap()));
        }
    }

    /// The code of the error that must come next, and last.
    #[track_caller]
    fn error(mut self) -> String {
        let event = self.event().unwrap();
        let error: Json = serde_json::from_str(event.strip_prefix("event: error\ndata: ").expect(&event)).unwrap();
        assert_eq!(self.event(), None);
        error["code"].as_str().unwrap().to_owned()
    }
}

#[test]
fn a_table_a_view_and_a_matcher_give_their_contents_and_then_whole_commits() {
    let mut site = Site::new(&format!("{STOCK}; CREATE LIVE VIEW total AS SELECT sum(n) FROM stock"));
    let (mut table, mut view) = (Feed::open(&site.web, "stock"), Feed::open(&site.web, "total?text=true"));
    let columns = serde_json::json!([{"name": "id", "type": "integer"}, {"name": "n", "type": "numeric"}]);
    assert_eq!((&table.columns["columns"], view.columns["kind"].as_str()), (&columns, Some("live view")));
    assert_eq!([table.commit(), view.commit()], ["", r#"1{"sum":null}"#]);
    site.run("BEGIN; INSERT INTO stock VALUES (9, 9); ROLLBACK; INSERT INTO stock VALUES (1, 0.12345678901234567890)");
    site.run("UPDATE stock SET n = 2; INSERT INTO stock VALUES (2, 1)");
    assert_eq!(table.commit(), r#"1{"id":1,"n":0.12345678901234567890}"#);
    assert_eq!(table.commit(), r#"-1{"id":1,"n":0.12345678901234567890} 1{"id":1,"n":2} 1{"id":2,"n":1}"#);
    assert_eq!(view.commit(), r#"-1{"sum":null} 1{"sum":"0.12345678901234567890"}"#);
    assert_eq!(Feed::open(&site.web.with("Last-Event-ID", "7"), "total").commit(), r#"1{"sum":3}"#);
    assert_eq!((Feed::open(&site.web, "stock?snapshot=false").commit(), table.last_id.take()), (String::new(), None));
    site.run("INSERT INTO stock SELECT generate_series(3, 5002)");
    site.run("DELETE FROM stock WHERE id > 2");
    assert_eq!([table.commit().matches("1{").count(), table.commit().matches("-1{").count()], [5000; 2]);

    site.run("CREATE TABLE people (id int PRIMARY KEY, name text); INSERT INTO people VALUES (1, 'Ann Lee')");
    site.run("CREATE MATCHER same ON people (name)");
    let mut matcher = Feed::open(&site.web, "same");
    assert_eq!(matcher.columns["kind"], "matcher");
    assert!(matcher.commit().starts_with(r#"1{"key":1,"#));
    site.run("DELETE FROM people");
    assert!(matcher.commit().starts_with(r#"-1{"key":1,"#));
}

#[test]
fn no_value_or_name_can_forge_an_event() {
    let mut site = Site::new("CREATE STREAM \"a b\" (\"x\n\ndata: \"\"\" text, j json)");
    site.run("INSERT INTO \"a b\" VALUES (E'\\r\\n\\nevent: error', E'[1,\\n\\n2]')");
    let row = Feed::open(&site.web, "a%20b").commit();
    assert_eq!(row, r#"1{"x\n\ndata: \"":"\r\n\nevent: error","j":[1,  2]}"#);
}

#[test]
fn a_stream_resumes_after_the_last_id_or_says_that_it_cannot() {
    let mut site = Site::new(&format!("{CALLS}; INSERT INTO calls VALUES (10), (20)"));
    let mut feed = Feed::open(&site.web, "calls?snapshot=false");
    assert_eq!((feed.commit(), feed.last_id.as_deref()), (String::new(), Some("2")));
    site.run("INSERT INTO calls VALUES (30), (40)");
    assert_eq!(
        (feed.event().unwrap(), feed.last_id.as_deref()),
        (r#"data: {"diff":1,"row":{"id":30}}"#.into(), Some("3"))
    );
    site.crash_and_restart();
    let resuming = site.web.with("Last-Event-ID", "3");
    for name in ["calls", "calls?snapshot=false", "calls?after=1"] {
        assert_eq!(Feed::open(&resuming, name).commit(), r#"1{"id":40}"#);
    }
    assert_eq!(Feed::open(&site.web, "calls?after=2").commit(), r#"1{"id":30} 1{"id":40}"#);
    site.run("TRUNCATE calls");
    resuming.get("/v1/subscribe/calls").fails(410, "55000", "no longer has offset 4");
    site.web.with("Last-Event-ID", "5").get("/v1/subscribe/calls").fails(400, "22023", "has not reached");
    site.web.with("Last-Event-ID", "-1").get("/v1/subscribe/calls").fails(400, "22023", "Last-Event-ID");
    site.web.get("/v1/subscribe/calls?snapshots=false").fails(400, "22023", "\"snapshot\"");
    site.web.get("/v1/subscribe/nothing").fails(404, "42P01", "nothing");
    site.web.get("/v1/subscribe/pg_class").fails(400, "42809", "cannot subscribe");
}

#[test]
fn whatever_takes_away_the_relation_or_the_right_ends_it() {
    let mut site = Site::new("");
    let endings = [
        ("DROP TABLE stock", "42P01"),
        ("REVOKE SELECT ON stock FROM clerk", "42501"),
        ("REVOKE SELECT ON stock FROM clerk; INSERT INTO stock VALUES (1)", "42501"),
        ("ALTER TABLE stock ENABLE ROW LEVEL SECURITY; INSERT INTO stock VALUES (1)", "0A000"),
        ("ALTER TABLE stock ADD secret text", "55000"),
        ("ALTER ROLE clerk PASSWORD 'another'; INSERT INTO stock VALUES (1)", "28000"),
    ];
    for (sql, code) in endings {
        site.run(&format!("DROP TABLE IF EXISTS stock; {STOCK}"));
        let mut feed = Feed::open(&site.clerk(), "stock");
        assert_eq!(feed.commit(), "");
        site.run(sql);
        assert_eq!(feed.error(), code, "{sql}");
        if code == "42501" {
            site.clerk().get("/v1/subscribe/stock").fails(403, code, "stock");
        }
    }
}

#[test]
fn a_dropped_token_gets_no_later_row() {
    let mut site = Site::new(CALLS);
    for then in ["", "INSERT INTO calls VALUES (1)"] {
        let token = site.run("CREATE TOKEN till FOR clerk");
        let mut feed = Feed::open(&site.web.with("Authorization", &format!("Bearer {token}")), "calls");
        assert_eq!(feed.commit(), "");
        site.run("DROP TOKEN till");
        site.run(then);
        assert_eq!(feed.error(), "28000");
    }
}

#[test]
fn the_error_of_a_view_follows_the_commits_before_it() {
    let mut site = Site::new(&format!("{STOCK}; CREATE LIVE VIEW shares AS SELECT 6 / id AS share FROM stock"));
    let mut feed = Feed::open(&site.web, "shares");
    site.run("BEGIN; INSERT INTO stock VALUES (2); COMMIT; INSERT INTO stock VALUES (0)");
    assert_eq!([feed.commit(), feed.commit(), feed.error()], ["", r#"1{"share":3}"#, "22012"]);
}

#[test]
fn a_quiet_one_has_heartbeats_and_ends_with_its_client_or_the_server() {
    let mut site = Site::new(CALLS);
    let (mut quiet, left) = (Feed::open(&site.web, "calls"), Feed::open(&site.web, "calls"));
    assert_eq!(site.run(SUBSCRIBERS), "2");
    drop(left);
    site.wait_until(SUBSCRIBERS, "1");
    assert_eq!([quiet.commit(), quiet.block().unwrap()], ["", ": heartbeat"]);
    site.served.process.signal(nix::sys::signal::Signal::SIGTERM);
    assert_eq!(quiet.error(), "57P01");
    assert_eq!(site.served.process.end(), Some(0));
}

#[test]
fn a_client_that_stops_reading_holds_up_nobody() {
    let mut site = Site::new("CREATE STREAM calls (note text)");
    let stuck = Feed::open(&site.web, "calls");
    (0..40).for_each(|_| drop(site.run("INSERT INTO calls VALUES (repeat('x', 1000000))")));
    site.run("TRUNCATE calls; DROP STREAM calls");
    drop(stuck);
    site.wait_until(SUBSCRIBERS, "0");
}
