//! `examples/master_data.sql`, and after a restart its checks of new customers.

use super::Example;

#[test]
fn two_files_become_one_row_for_each_person_and_a_known_one_is_refused() {
    let mut firm = Example::run_beside_its_files("master_data");
    assert!(firm.printed.contains("\ndesk S-09,shop 1011,0."), "Ingrid is not among the doubtful: {}", firm.printed);
    let clusters = "SELECT string_agg(key, ', ' ORDER BY key) FROM same_customer GROUP BY cluster HAVING count(*) > 1";
    let repeated = [
        "desk S-01, shop 1001, shop 1009",
        "desk S-02, shop 1002",
        "desk S-03, shop 1003",
        "desk S-04, shop 1004",
        "desk S-05, shop 1005",
        "desk S-06, shop 1007",
        "desk S-07, shop 1008",
        "desk S-08, shop 1010",
        "desk S-09, shop 1011",
        "desk S-11, shop 1013",
    ];
    assert_eq!(firm.lines(&format!("{clusters} ORDER BY 1")), repeated);
    let counts = "SELECT count(*), count(address), count(phone), count(email), count(born) FROM master";
    assert_eq!(firm.lines(counts), ["21|21|20|20|20"]);
    assert_eq!(
        firm.lines("SELECT given, family, address, phone, email, born FROM master WHERE id = 'desk S-04'"),
        [
            "Dmitri|Okafor|2210 N Larch St, Chicago, IL 60614, United States|+13125550104|d.okafor@example.com|1962-03-21"
        ]
    );

    assert_eq!(firm.lines("SELECT id FROM known_as('OKAFOR, DMITRY', NULL, '312.555.0104', NULL)"), ["desk S-04"]);
    assert!(firm.lines("SELECT id FROM known_as('Zora Applewhite', NULL, '312.555.0177', NULL)").is_empty());
    let insert = |id: &str, name: &str| {
        format!(
            "INSERT INTO customers SELECT '{id}', c.*, '1983-04-05', '2026-02-01' \
             FROM cleansed('{name}', '9 Fern Road, Boise ID 83702', '208 555 0177', 'zora@example.com') c"
        )
    };
    firm.execute(&[&insert("web 1", "Zora Applewhite")]);
    let error = firm.connection.execute(&insert("web 2", "Zora Appelwhite")).unwrap_err();
    assert!(error.code.as_str() == "23505" && error.message.ends_with("already customer web 1"), "{error:?}");
    firm.execute(&["CALL sys.drain()"]);
    assert_eq!(firm.lines("SELECT count(*) FROM master"), ["22"]);

    super::assert_tutorial_holds("master-data", "master_data");
}
