//! Tiny transformers through SQL: from a folder and from a mock hub, after a crash, and at the memory limit.

#[path = "../../../connect/tests/connect/mock_hub.rs"]
#[expect(dead_code, reason = "the client's own tests use the rest")]
mod mock_hub;
#[path = "../../../transformer/tests/transformer/tiny.rs"]
mod tiny;

use std::fs;

use nix::sys::signal::Signal;
use serde_json::json;
use weir::{Connection, Database, Files, Options, SqlState};

use self::mock_hub::{COMMIT, MockHub};
use self::tiny::{Folder, Tiny};
use crate::process::{Home, Served};

const NOTES: &str = "CREATE TABLE notes (id int PRIMARY KEY, body text);
    INSERT INTO notes VALUES (1, 'Zoë Lovelace met French Acme in New York, ada@example.org'), (2, 'a good aspirin'), (3, NULL)";

fn save(home: &Home, name: &str, folder: &Folder) {
    folder.iter().for_each(|(file, bytes)| home.write(&format!("files/{name}/{file}"), bytes));
}

/// With the folders `ner` and `mood`.
fn home() -> Home {
    let home = Home::new();
    save(&home, "ner", &Tiny::for_entities("bert").files());
    save(&home, "mood", &Tiny::for_sentiment("distilbert").files());
    home
}

fn open(home: &Home, memory: usize) -> Database {
    let (dir, files) = (Some(home.path("data")), Files::Under(vec![home.path("files")]));
    Database::open_with(Options { dir, files, memory, ..Options::default() }).unwrap()
}

#[track_caller]
fn lines(connection: &mut Connection, sql: &str) -> Vec<String> {
    connection.run(sql).unwrap_or_else(|error| panic!("{sql}\n{error:?}")).pop().unwrap().lines()
}

/// One whose weights take about so many bytes, in vectors of words that its tokenizer lacks.
fn padded(bytes: usize) -> Folder {
    let mut tiny = Tiny::for_sentiment("bert");
    let (shape, numbers) = tiny.tensors.get_mut("bert.embeddings.word_embeddings.weight").unwrap();
    shape[0] = bytes / 4 / shape[1];
    numbers.extend((numbers.len()..shape[0] * shape[1]).map(|at| (at as f32).sin()));
    tiny.config["vocab_size"] = shape[0].into();
    tiny.files()
}

#[test]
fn a_model_finds_names_beside_patterns_and_dictionaries() {
    let home = home();
    let db = &mut open(&home, usize::MAX).connect().unwrap();
    lines(
        db,
        &format!("{NOTES}; CREATE MODEL ner FROM 'ner'; CREATE TABLE terms (variant text, normalized text, type text)"),
    );
    let query =
        "SELECT e.type, e.text, e.start, e.length FROM notes, entities(body, model => 'ner') e ORDER BY id, e.start";
    let wanted = [
        "person|Zoë Lovelace|1|12",
        "organization|Acme|25|4",
        "place|New York|33|8",
        "email|ada@example.org|43|15",
        "drug|aspirin|8|7",
    ];
    for engine in ["row", "columnar"] {
        assert_eq!(lines(db, &format!("SET weir.engine = '{engine}'; {query}")), wanted);
    }
    let view = "SELECT e.type FROM notes, entities(body, dictionary => 'terms', model => 'ner') e WHERE id = 2";
    lines(db, &format!("CREATE LIVE VIEW mentions AS {view}; ALTER MODEL ner RENAME TO names"));
    assert_eq!(lines(db, "TABLE mentions"), ["drug"]);
    lines(db, "INSERT INTO terms VALUES ('aspirin', 'Aspirin', 'product')");
    assert_eq!(lines(db, "TABLE mentions"), ["product"]);
    assert_eq!(db.run("SELECT sentiment('good', model => 'names')").unwrap_err().code, SqlState::WRONG_OBJECT_TYPE);
    assert_eq!(db.run("DROP MODEL names").unwrap_err().code, SqlState::DEPENDENT_OBJECTS_STILL_EXIST);
}

#[test]
fn labels_are_read_as_moods() {
    let home = home();
    let db = &mut open(&home, usize::MAX).connect().unwrap();
    let query =
        "SELECT sentiment('good good', model => 'm') > 0.5, sentiment('bad bad', 'm') < -0.5, predict('m', 'good')";
    for labels in [["NEGATIVE", "POSITIVE"], ["LABEL_0", "LABEL_1"], ["1 star", "2 stars"], ["ham", "spam"]] {
        let mut tiny = Tiny::for_sentiment("roberta");
        tiny.config["id2label"] = json!({"0": labels[0], "1": labels[1]});
        save(&home, "m", &tiny.files());
        lines(db, "CREATE OR REPLACE MODEL m FROM 'm/'");
        match labels[1] {
            "spam" => assert_eq!(db.run(query).unwrap_err().message, "model \"m\" does not tell sentiment"),
            label => assert_eq!(lines(db, query), [format!("t|t|{label}")]),
        }
    }
    let blank =
        "SELECT sentiment(' ', model => 'm'), sentiment(NULL, model => 'm'), sentiment('good', model => NULL) > 0";
    assert_eq!(lines(db, blank), ["NULL|NULL|t"]);
    let error = db.run("SET statement_timeout = '100ms'; SELECT predict('m', repeat('good ', 2000000))").unwrap_err();
    assert_eq!(error.code, SqlState::QUERY_CANCELED);
}

#[test]
fn a_broken_model_leaves_nothing() {
    let home = home();
    let (db, weights) = (&mut open(&home, usize::MAX).connect().unwrap(), home.path("files/mood/model.safetensors"));
    fs::write(&weights, &fs::read(&weights).unwrap()[..9000]).unwrap();
    let error = db.run("CREATE MODEL mood FROM 'mood'").unwrap_err();
    assert!(error.message.starts_with("the model is broken: model.safetensors is cut short"), "{error:?}");

    fs::rename(&weights, home.path("outside"))
        .and_then(|()| std::os::unix::fs::symlink(home.path("outside"), &weights))
        .unwrap();
    assert_eq!(db.run("CREATE MODEL mood FROM 'mood'").unwrap_err().code, SqlState::INSUFFICIENT_PRIVILEGE);
    assert_eq!(lines(db, "SELECT count(*) FROM sys.models"), ["0"]);
}

#[test]
fn weights_are_charged_and_a_drop_frees_them_under_idle_plans() {
    let home = home();
    save(&home, "large", &padded(3 << 20));
    let database = open(&home, 64 << 20);
    let (db, idle) = (&mut database.connect().unwrap(), &mut database.connect().unwrap());
    let used = |db: &mut Connection| lines(db, "SELECT memory_bytes FROM sys.nodes")[0].parse::<usize>().unwrap();
    let before = used(db);
    lines(db, &format!("{NOTES}; CREATE MODEL large FROM 'large'"));
    lines(idle, "PREPARE guess AS SELECT predict('large', body) FROM notes; EXECUTE guess");
    assert!(used(db) > before + (5 << 20));
    lines(db, "DROP MODEL large");
    assert!(used(db) < before + (1 << 20));

    let error = (0..20).find_map(|number| db.run(&format!("CREATE MODEL m{number} FROM 'large'")).err()).unwrap();
    assert_eq!(error.code, SqlState::OUT_OF_MEMORY);
    assert_eq!(lines(db, "DROP MODEL m0; SELECT predict('m1', 'good')"), ["POSITIVE"]);
}

#[test]
fn a_model_survives_a_crash_with_its_hub_and_its_folder_gone() {
    let (home, hub) = (home(), MockHub::start(padded(3 << 20)));
    let serve = || {
        let mut command = home.server(&["--data", "data", "--files", "files"]);
        let timeouts = ["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"].map(|name| (name, "600"));
        Served::start(command.env("HF_ENDPOINT", &hub.url).env("HF_TOKEN", "secret").envs(timeouts))
    };
    hub.state.lock().unwrap().token = Some("secret");
    let mut served = serve();
    let mut client = served.connect();
    client.batch_execute("CREATE ROLE clerk; GRANT CREATE ON SCHEMA public TO clerk").unwrap();
    let error = client.batch_execute("SET ROLE clerk; CREATE MODEL m FROM 'hf://acme/tiny'").unwrap_err();
    assert_eq!(error.as_db_error().unwrap().message(), "must be superuser to download a model");
    let made =
        "CREATE MODEL fetched FROM 'hf://acme/tiny@main'; CREATE MODEL copied FROM 'mood'; CREATE LIVE VIEW moods AS
        SELECT id, sentiment(body, model => 'fetched') AS a, sentiment(body, model => 'copied') AS b FROM notes";
    client.batch_execute(&format!("{NOTES}; {made}")).unwrap();
    let facts = "SELECT (SELECT array_agg(moods ORDER BY id) FROM moods)::text || ' ' || revision || ' ' || type
        FROM sys.models WHERE name = 'fetched'";
    let wanted: String = client.query_one(facts, &[]).unwrap().get(0);
    assert!(wanted.ends_with(&format!("{COMMIT} sequence_classifier")), "{wanted}");

    *hub.state.lock().unwrap() = Default::default();
    fs::remove_dir_all(home.path("files/mood")).unwrap();
    // From the log, and then from a checkpoint.
    for signal in [Signal::SIGKILL, Signal::SIGTERM] {
        served.process.signal(signal);
        served.process.end();
        served = serve();
        assert_eq!(served.connect().query_one(facts, &[]).unwrap().get::<_, String>(0), wanted);
    }
    assert_eq!(hub.state.lock().unwrap().requests, [""; 0]);
}

#[test]
fn a_plan_fetches_nothing_and_an_apply_does() {
    let home = home();
    let db = &mut open(&home, usize::MAX).connect().unwrap();
    let deploy = |verb: &str, folder: &str| {
        let text = format!("CREATE MODEL m FROM '{folder}'; CREATE VIEW v AS SELECT predict('m', 'good')");
        format!("{verb} DEFINITIONS ('a.sql' AS {})", weir_parser::quote_literal(&text))
    };
    assert_eq!(lines(db, &deploy("PLAN", "nowhere")).len(), 2);
    assert_eq!(db.run(&deploy("APPLY", "nowhere")).unwrap_err().code, SqlState::UNDEFINED_FILE);
    assert_eq!(lines(db, &format!("{}; TABLE v", deploy("APPLY", "mood"))), ["POSITIVE"]);
    fs::remove_dir_all(home.path("files/mood")).unwrap();
    assert_eq!(lines(db, &deploy("APPLY", "mood")), [""; 0]);
}
