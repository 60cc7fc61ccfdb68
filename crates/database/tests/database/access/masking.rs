//! What is masked in any text that is logged.

use weir_database::without_credentials;

#[test]
fn credentials_are_masked_and_the_rest_is_kept() {
    let token = format!("weir_{}", "0a".repeat(32));
    for (text, wanted) in [
        ("SELECT 'postgresql://ann:s3/c@t@db:5432/x', 1", "SELECT 'postgresql://ann:#@db:5432/x', 1"),
        ("SELECT 'mysql://ann:it''s\u{e9}@db'", "SELECT 'mysql://ann:#@db'"),
        ("SELECT 'https://ann:cut-sho", "SELECT 'https://ann:#"),
        ("SELECT 'host=db password=abc user=ann'", "SELECT 'host=db password=# user=ann'"),
        ("SELECT 'host=db password=''a b'' user=ann'", "SELECT 'host=db password=''#'' user=ann'"),
        ("SELECT 'DSN=x;PWD={a;b};UID=ann'", "SELECT 'DSN=x;PWD={#};UID=ann'"),
        ("SELECT 'https://h/x?access_token=abc&y=1'", "SELECT 'https://h/x?access_token=#&y=1'"),
        ("UPDATE t SET \"Password\" = 'a''b' WHERE n = 1", "UPDATE t SET \"Password\" = '#' WHERE n = 1"),
        ("SELECT f(api_key => $x$abc$x$)", "SELECT f(api_key => #"),
        (&format!("VALUES ('{token}')"), "VALUES ('weir_#')"),
    ] {
        assert_eq!(without_credentials(text), wanted.replace('#', "********"));
    }
    for text in [
        "psql postgresql://weir@127.0.0.1:5433/weir",
        "console: http://[::1]:8433/",
        "listening on http://localhost:8433",
        "SELECT 'http://h:80/a','ann@example.com' FROM weir_feed WHERE password=$1 AND token = other",
    ] {
        assert_eq!(without_credentials(text), text);
    }
}

#[test]
fn no_text_makes_it_panic() {
    let pieces =
        ["://", ":", "@", "'", "=", ">", "pwd", "weir_", "0123456789abcdef", "\u{e9}", "\u{2003}", " ", "$", "{", "e"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let text = String::from_iter((0..random.usize(..10)).map(|_| pieces[random.usize(..pieces.len())]));
        let shown = without_credentials(&text);
        assert!(shown == text || shown.contains("********"), "{text}");
    }
}
