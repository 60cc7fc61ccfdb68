//! The console's files, which are built into the binary from `console/dist`.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{LazyLock, OnceLock};

use flate2::Compression;
use flate2::write::GzEncoder;
use hyper::header::{self, HeaderName};
use hyper::{Method, StatusCode};
use ring::digest;

use crate::exchange::{Exchange, weight};
use crate::failure::Outcome;
use crate::routes::wrong_method;

const BUILT: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// The editor and the charts write their styles into the page. No style can reach another site or run a script.
const POLICY: &str = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; \
    font-src 'self' data:; worker-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; \
    frame-ancestors 'none'";

pub(crate) struct File {
    path: &'static str,
    bytes: &'static [u8],
    /// Both are made when they are first asked for. There is no second if it would not be shorter.
    tag: OnceLock<String>,
    gzipped: OnceLock<Option<Vec<u8>>>,
}

pub(crate) fn find(path: &str) -> Option<&'static File> {
    static FILES: LazyLock<HashMap<&str, File>> = LazyLock::new(|| {
        let file = |&(path, bytes)| (path, File { path, bytes, tag: OnceLock::new(), gzipped: OnceLock::new() });
        BUILT.iter().map(file).collect()
    });
    FILES.get(if path == "/" { "/index.html" } else { path })
}

pub(crate) fn get(exchange: &mut Exchange<'_>, file: &'static File) -> Outcome {
    if !matches!(exchange.head.method, Method::GET | Method::HEAD) {
        return Err(wrong_method(exchange, "GET, HEAD"));
    }
    let headers = [
        // Names stay the same from one version to the next, so a browser must ask whether its copy still holds.
        (header::CACHE_CONTROL, "no-cache"),
        (header::ETAG, &format!("W/{}", file.tag())),
        (header::VARY, "Accept-Encoding"),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "same-origin"),
        (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
    ];
    headers.into_iter().for_each(|(name, value)| exchange.set_header(name, value));
    if exchange.header(header::IF_NONE_MATCH).is_some_and(|tags| tags == "*" || tags.contains(file.tag())) {
        exchange.respond(StatusCode::NOT_MODIFIED, file.media_type(), "");
        return Ok(());
    }
    let takes_gzip = exchange.header(header::ACCEPT_ENCODING).and_then(|codings| weight(codings, "gzip"));
    let gzipped = takes_gzip.and_then(|_| file.gzipped());
    if gzipped.is_some() {
        exchange.set_header(header::CONTENT_ENCODING, "gzip");
    }
    exchange.respond(StatusCode::OK, file.media_type(), gzipped.unwrap_or(file.bytes));
    Ok(())
}

impl File {
    fn tag(&self) -> &str {
        self.tag.get_or_init(|| {
            let hash = digest::digest(&digest::SHA256, self.bytes);
            format!("\"{}\"", String::from_iter(hash.as_ref()[..12].iter().map(|byte| format!("{byte:02x}"))))
        })
    }

    fn gzipped(&self) -> Option<&[u8]> {
        let compress = || {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
            encoder.write_all(self.bytes).and_then(|()| encoder.finish()).ok().filter(|it| it.len() < self.bytes.len())
        };
        self.gzipped.get_or_init(compress).as_deref()
    }

    fn media_type(&self) -> &'static str {
        match self.path.rsplit('.').next().unwrap_or_default() {
            "html" => "text/html; charset=utf-8",
            "js" | "mjs" => "text/javascript; charset=utf-8",
            "css" => "text/css; charset=utf-8",
            "txt" | "md" => "text/plain; charset=utf-8",
            "json" | "map" | "geojson" | "topojson" => "application/json",
            "svg" => "image/svg+xml",
            "png" => "image/png",
            "ico" => "image/x-icon",
            "woff2" => "font/woff2",
            "wasm" => "application/wasm",
            _ => "application/octet-stream",
        }
    }
}
