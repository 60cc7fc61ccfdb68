//! A model's definition is deployed, and its weights are each server's own.

use super::{Site, by_hand};

const FILES: &str =
    "CREATE TABLE mail (body text, label text, guess text GENERATED ALWAYS AS (predict('topic', body)) STORED);
    CREATE TABLE questions (body text, label text);
    CREATE MODEL topic WITH (type = 'text_classifier', target = 'label') AS SELECT body, label FROM questions;
    CREATE LIVE VIEW sorted AS SELECT predict('topic', body) FROM questions WHERE label = 'card'";
const ROWS: &str = "INSERT INTO questions VALUES ('my card was stolen', 'card'), ('I need a loan', 'loan')";

fn trained() -> Site {
    let mut site = Site::new("");
    site.deploy(&by_hand(FILES));
    assert_eq!(site.run("SELECT state FROM sys.models"), ["untrained"]);
    site.run(ROWS);
    site.run("ALTER MODEL topic RETRAIN");
    site
}

#[test]
fn a_model_is_trained_only_when_its_definition_changes() {
    let mut site = trained();
    assert_eq!(site.run("TABLE sorted"), ["card"]);
    assert_eq!(site.deploy(&by_hand(&FILES.replace("SELECT body, label", "select  questions.body, label"))), [""; 0]);
    let changed = FILES.replace("label FROM", "upper(label) AS label FROM");
    assert_eq!(site.deploy(&by_hand(&changed)), ["replace model public.topic"]);
    assert_eq!(site.run("TABLE sorted"), ["CARD"]);
    assert!(
        site.deploy(&by_hand("CREATE TABLE questions (body text, label text)"))
            .contains(&"drop model public.topic !".into())
    );
}

#[test]
fn a_model_whose_rows_are_gone_is_still_exported() {
    let mut site = trained();
    site.run("DROP TABLE questions CASCADE");
    let (files, mut other) = (site.export(), Site::new(""));
    assert_eq!(site.deploy(&files), [""; 0]);
    other.deploy(&files);
    assert_eq!(other.export(), files);
    assert_eq!(site.run("SELECT predict('topic', 'loan')"), ["loan"]);
}

#[test]
fn a_model_may_fill_a_column_of_the_table_that_it_learns_from() {
    let (mut site, mut other) = (Site::new(""), Site::new(""));
    site.run(
        "CREATE TABLE mail (body text, label text); INSERT INTO mail VALUES ('a card', 'card'), ('a loan', 'loan')",
    );
    site.run("CREATE MODEL topic WITH (type = 'text_classifier', target = 'label') AS SELECT body, label FROM mail");
    site.run("ALTER TABLE mail ADD guess text GENERATED ALWAYS AS (predict('topic', body)) STORED");
    let files = site.export();
    assert_eq!(site.deploy(&files), [""; 0]);
    other.deploy(&files);
    assert_eq!(other.export(), files);
}
