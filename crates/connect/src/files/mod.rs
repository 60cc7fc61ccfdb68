//! The connection type `files`. Its URL says which kind of store it is.
//!
//! | module | store |
//! |---|---|
//! | `folder` | a folder on this machine |
//! | `objects` | S3 and HDFS, which `s3` and `hdfs` set up, and to which `upload` writes |
//! | `web` | a web server, which is only read |

mod folder;
mod hdfs;
mod objects;
mod s3;
mod task;
mod upload;
mod web;

use std::sync::Arc;

use weir_link::{Connector, Link, Settings};
use weir_types::{Error, Result, error};

pub use self::objects::Objects;
use crate::tls::ROOTS;

const OPTIONS: [&str; 8] =
    ["endpoint", "region", "access_key", "secret_key", "session_token", "credentials", "path_style", ROOTS];

pub struct Files;

impl Connector for Files {
    fn kind(&self) -> &'static str {
        "files"
    }

    fn options(&self) -> &'static [&'static str] {
        &OPTIONS
    }

    fn secret_options(&self) -> &'static [&'static str] {
        &["access_key", "secret_key", "session_token"]
    }

    fn link(&self, settings: Settings) -> Result<Arc<dyn Link>> {
        let (scheme, place) = settings.url.split_once("://").unwrap_or(("file", &settings.url));
        let scheme = scheme.to_ascii_lowercase();
        let is_taken = |name: &str| matches!((&*scheme, name), ("s3" | "s3a", _) | ("http" | "https", ROOTS));
        if let Some((name, _)) = settings.options.0.iter().find(|(name, _)| !is_taken(name)) {
            return Err(Error::unsupported(format_args!("option \"{name}\" for files at a {scheme} URL")));
        }
        Ok(match &*scheme {
            "file" => Arc::new(folder::Folder::new(place, &settings)?),
            "s3" | "s3a" => Arc::new(s3::open(place, &settings)?),
            "hdfs" => Arc::new(hdfs::open(place, &settings)?),
            "http" | "https" => Arc::new(web::Web::new(&settings)?),
            _ => {
                return Err(Error::unsupported("this kind of URL for files")
                    .with_hint("Give a path, or a URL that starts with s3://, hdfs://, https:// or http://."));
            }
        })
    }
}

/// It does not quote the URL, which may hold a secret.
fn invalid_url(hint: &str) -> Error {
    error!(INVALID_PARAMETER_VALUE, "invalid value for option \"url\"").with_hint(hint)
}

/// The last in a chain of causes, which says what happened and not what was being done.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let last = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string();
    last.split(" (os error").next().unwrap_or_default().to_owned()
}

/// The error for a status of HTTP.
fn refusal(status: u16, action: &str, reason: &str) -> Error {
    let message = format!("could not {action}: the server answered {status} {reason}");
    let message = message.trim_end();
    match status {
        401 => error!(INVALID_AUTHORIZATION_SPECIFICATION, "{message}"),
        403 => error!(INSUFFICIENT_PRIVILEGE, "{message}"),
        404 | 410 => error!(UNDEFINED_FILE, "{message}"),
        408 | 429 | 500 | 502..=504 => error!(CONNECTION_FAILURE, "{message}"),
        _ => error!(IO_ERROR, "{message}"),
    }
}
