//! Finding a route, the OpenAPI document, the probes and the console's files.

use std::io::Read;

use crate::rig::Rig;

#[test]
fn a_wrong_path_or_method_is_an_error_like_any_other() {
    let (_rig, mut client) = Rig::start_with_client();
    assert_eq!(client.get("/v1/sq").fails(404, "42704")["hint"], "Perhaps you meant /v1/sql.");
    for path in ["/v1/call/", "/v1/call/a/b", "/../Cargo.toml", "/app/%2e%2e/index.html", "*"] {
        client.get(path).fails(404, "42704");
    }
    for (path, allowed) in
        [("/v1/sql", "POST"), ("/v1/session", "POST, GET, DELETE"), ("/healthz", "GET, HEAD"), ("/", "GET, HEAD")]
    {
        let reply = client.request("PUT", path, b"{}");
        reply.fails(405, "0A000");
        assert_eq!(reply.header("allow"), Some(allowed));
    }
}

#[test]
fn the_document_describes_routes_that_exist_and_says_which_need_a_login() {
    let (rig, mut client) = Rig::start_with_client();
    let reply = client.get("/v1/openapi.json");
    let (document, text, mut ids) = (reply.json(), reply.ok(), Vec::new());
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let status = rig.anonymous().request(&method.to_uppercase(), &path.replace(['{', '}'], ""), b"").status;
            let is_open = operation["security"].as_array().unwrap().is_empty();
            assert!(![404, 405].contains(&status) && is_open == (status != 401), "{method} {path}: {status}");
            assert!(operation["summary"].is_string() && !ids.contains(&operation["operationId"]), "{method} {path}");
            ids.push(operation["operationId"].clone());
        }
    }
    assert!(ids.contains(&"sql".into()));
    for reference in text.split("\"$ref\": \"#").skip(1) {
        assert!(document.pointer(reference.split('"').next().unwrap()).is_some(), "{reference:.40}");
    }
}

#[test]
fn only_readiness_follows_the_database() {
    let rig = Rig::start();
    let mut client = rig.anonymous();
    assert_eq!((client.get("/readyz").status, client.request("HEAD", "/healthz", b"").status), (200, 200));
    rig.database.close().unwrap();
    client.get("/readyz").fails(503, "57P01");
    client.get("/healthz").ok();
}

#[test]
fn the_console_is_served_as_it_was_built() {
    let rig = Rig::start();
    let built =
        |path: &str| std::fs::read(format!("{}/../../console/dist/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let page = rig.anonymous().get("/");
    assert!(page.body == built("index.html") && page.header("content-type") == Some("text/html; charset=utf-8"));
    let policy = page.header("content-security-policy").unwrap();
    assert!(
        policy.starts_with("default-src 'self';")
            && policy.ends_with("frame-ancestors 'none'")
            && !policy.contains("script")
    );

    let text = page.text();
    let script = text.split('"').find(|part| part.ends_with(".js")).unwrap().trim_start_matches(['.', '/']);
    let (path, mut client) = (format!("/{script}"), rig.anonymous().with("Accept-Encoding", "br, gzip"));
    let (packed, mut unpacked) = (client.get(&path), Vec::new());
    assert_eq!(packed.header("content-encoding"), Some("gzip"));
    assert_eq!(packed.header("content-type"), Some("text/javascript; charset=utf-8"));
    flate2::read::GzDecoder::new(&packed.body[..]).read_to_end(&mut unpacked).unwrap();
    assert!(unpacked == built(script));
    assert_eq!(client.request("HEAD", &path, b"").header("content-length"), packed.header("content-length"));
    let mut client = client.with("If-None-Match", packed.header("etag").unwrap()).with("Accept-Encoding", "gzip;q=0");
    assert_eq!(client.get(&path).status, 304);
    assert!(client.get("/").body == page.body);
}
