//! Queries on files, on both engines.

use std::fmt::Write;

use weir::Database;

#[test]
fn both_engines_give_what_the_imported_table_does() {
    let (folder, mut text) = (tempfile::tempdir().unwrap(), "id,kind,amount,day\n".to_owned());
    for id in 1..=40_000 {
        let amount = if id % 11 == 0 { "NA".to_owned() } else { format!("{}.{:02}", id % 500, id % 100) };
        writeln!(text, "{id},the kind numbered {},{amount},2026-01-{:02}", id % 7, 1 + id % 28).unwrap();
    }
    let path = folder.path().join("rows.csv");
    std::fs::write(&path, text).unwrap();
    let (mut db, file) = (Database::in_memory().unwrap().connect().unwrap(), format!("read_csv('{}')", path.display()));
    db.execute(&format!("IMPORT INTO t FROM '{}'", path.display())).unwrap();
    for query in [
        "SELECT kind, count(amount), sum(amount), max(day) FROM {} r WHERE id % 3 = 0 GROUP BY kind ORDER BY kind",
        "SELECT count(*) FROM {} r",
        "SELECT r.id, t.day FROM {} r JOIN t ON t.id = r.id + 1 WHERE r.amount > 499.5 ORDER BY 1 LIMIT 5",
    ] {
        for (engine, is_columnar) in [("row", false), ("columnar", true)] {
            db.execute(&format!("SET weir.engine = '{engine}'")).unwrap();
            let mut answer = |sql: String| db.run(&sql).unwrap().remove(0).to_string();
            assert_eq!(answer(query.replace("{}", &file)), answer(query.replace("{}", "t")), "{engine}: {query}");
            let plan = answer(format!("EXPLAIN {}", query.replace("{}", &file)));
            assert_eq!(plan.contains("Columnar"), is_columnar, "{plan}");
        }
    }
}
