//! What is asked of the hub. Redirects are followed here, so that the token goes only to the hub's own origin.
//!
//! No error shows more of a URL than its host, since a redirect's is signed.

use std::time::Duration;

use reqwest::header::{ACCEPT_ENCODING, AUTHORIZATION, CONTENT_RANGE, HeaderValue, LOCATION, RANGE};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, Response, StatusCode};
use url::Url;
use weir_link::{is_passing, lost, unreachable};
use weir_types::{Error, Interrupt, Result, error};

use super::digest::Digest;
use super::{Entry, HubSettings, is_commit};
use crate::files::root_cause;
use crate::runtime::wait;
use crate::tls;

const MOST_REDIRECTS: usize = 10;
/// Before each further try of a request that has failed for a passing reason.
const PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(800)];
/// The variables that set the two timeouts.
const ENTRY_TIMEOUT: &str = "HF_HUB_ETAG_TIMEOUT";
const DOWNLOAD_TIMEOUT: &str = "HF_HUB_DOWNLOAD_TIMEOUT";

pub struct Requests {
    client: Client,
    endpoint: Url,
    repository: String,
    authorization: Option<HeaderValue>,
    entry_timeout: Duration,
    download_timeout: Duration,
    interrupt: Interrupt,
}

impl Requests {
    pub fn new(settings: &HubSettings, repository: &str, interrupt: &Interrupt) -> Result<Requests> {
        let invalid = |name| error!(INVALID_PARAMETER_VALUE, "the server's variable {name} is not valid");
        let endpoint = Url::parse(&settings.endpoint).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let authorization = settings.token.as_ref().map(|token| HeaderValue::try_from(format!("Bearer {token}")));
        let mut authorization = authorization.transpose().map_err(|_| invalid("HF_TOKEN"))?;
        authorization.iter_mut().for_each(|value| value.set_sensitive(true));
        let config = tls::config(rustls_native_certs::load_native_certs().certs)?;
        let builder = Client::builder().use_preconfigured_tls(config).redirect(Policy::none());
        let client = builder.user_agent(concat!("Weir/", env!("CARGO_PKG_VERSION"))).build();
        Ok(Requests {
            client: client.map_err(|cause| Error::internal(root_cause(&cause)))?,
            endpoint: endpoint.ok_or_else(|| invalid("HF_ENDPOINT"))?,
            repository: repository.to_owned(),
            authorization,
            entry_timeout: settings.entry_timeout,
            download_timeout: settings.download_timeout,
            interrupt: interrupt.clone(),
        })
    }

    /// `None` if there is no such file. The answer about a large one is the redirect to where it is kept.
    pub fn entry(&self, revision: &str, name: &str) -> Result<Option<Entry>> {
        let mut pauses = PAUSES.iter();
        let answer = loop {
            match self.send(Method::HEAD, (revision, name), 0) {
                Err(error) => self.pause(error, pauses.next())?,
                Ok(answer) => break answer,
            }
        };
        if answer.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let size = header(&answer, "x-linked-size");
        let size = size.or(header(&answer, "content-length").filter(|_| answer.status().is_success()));
        let hash = header(&answer, "x-linked-etag").or(header(&answer, "etag"));
        let hash = hash.map(|hash| hash.trim_start_matches("W/").trim_matches('"').to_lowercase());
        let commit = header(&answer, "x-repo-commit").filter(|commit| is_commit(commit));
        match (size.and_then(|size| size.parse().ok()), hash, commit) {
            (Some(size), Some(hash), Some(commit)) if Digest::new(&hash, size).is_some() => {
                Ok(Some(Entry { size, hash, commit: commit.to_lowercase() }))
            }
            _ => Err(error!(PROTOCOL_VIOLATION, "the hub did not tell the size, the hash and the commit of {name}")
                .with_hint("Check the server's variable HF_ENDPOINT.")),
        }
    }

    /// A transfer that breaks off goes on from where it was, for as long as each try brings something.
    pub fn download(
        &self,
        commit: &str,
        name: &str,
        entry: &Entry,
        take: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut digest = Digest::new(&entry.hash, entry.size).ok_or_else(|| Error::internal("a file has no hash"))?;
        let (mut done, mut pauses) = (0, PAUSES.iter());
        while done < entry.size {
            let before = done;
            let outcome = self.transfer((commit, name), before, entry.size, &mut |bytes| {
                digest.add(bytes);
                done += bytes.len() as u64;
                take(bytes)
            })?;
            if done > before {
                pauses = PAUSES.iter();
            }
            if done < entry.size {
                let short = || lost(format_args!("{name} ended after {done} of {} bytes", entry.size));
                self.pause(outcome.err().unwrap_or_else(short), pauses.next())?;
            }
        }
        digest.check(name)
    }

    /// One try at a file's bytes from `start` on. The inner error is the link's, and the outer one ends the download.
    fn transfer(
        &self,
        (commit, name): (&str, &str),
        start: u64,
        size: u64,
        take: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<Result<()>> {
        let mut answer = match self.send(Method::GET, (commit, name), start) {
            Ok(answer) => answer,
            Err(error) => return Ok(Err(error)),
        };
        let is_rest =
            header(&answer, CONTENT_RANGE.as_str()).is_some_and(|it| it.starts_with(&format!("bytes {start}-")));
        let mut at = match answer.status() {
            StatusCode::OK => 0,
            StatusCode::PARTIAL_CONTENT if is_rest => start,
            status => return Err(error!(PROTOCOL_VIOLATION, "the hub answered {status} for {name}")),
        };
        loop {
            let bytes = match self.wait(DOWNLOAD_TIMEOUT, answer.chunk()).and_then(|it| it.map_err(broken_off)) {
                Ok(Some(bytes)) => bytes,
                ended => return Ok(ended.map(drop)),
            };
            let known = start.saturating_sub(at).min(bytes.len() as u64) as usize;
            at += bytes.len() as u64;
            if at > size {
                return Err(error!(
                    DATA_CORRUPTED,
                    "{name} is damaged: it has more than the {size} bytes that it should"
                ));
            }
            take(&bytes[known..])?;
        }
    }

    /// Gives a success, a 404, or for `HEAD` a redirect that tells of the file.
    fn send(&self, method: Method, (revision, name): (&str, &str), start: u64) -> Result<Response> {
        let mut url = self.endpoint.clone();
        if let Ok(mut parts) = url.path_segments_mut() {
            parts.pop_if_empty().extend(self.repository.split('/')).extend(["resolve", revision, name]);
        }
        for _ in 0..MOST_REDIRECTS {
            let (origin, mut request) = (url.origin(), self.client.request(method.clone(), url.clone()));
            request = request.header(ACCEPT_ENCODING, "identity");
            if let Some(value) = self.authorization.clone().filter(|_| origin == self.endpoint.origin()) {
                request = request.header(AUTHORIZATION, value);
            }
            if start > 0 {
                request = request.header(RANGE, format!("bytes={start}-"));
            }
            let timeout = if method == Method::HEAD { ENTRY_TIMEOUT } else { DOWNLOAD_TIMEOUT };
            let answer =
                self.wait(timeout, async { request.send().await })?.map_err(|cause| match cause.is_connect() {
                    true => unreachable(origin.ascii_serialization(), root_cause(&cause.without_url())),
                    false => broken_off(cause),
                })?;
            let tells = method == Method::HEAD && header(&answer, "x-linked-size").is_some();
            let next = header(&answer, LOCATION.as_str()).filter(|_| answer.status().is_redirection());
            match next.map(|location| url.join(location)) {
                Some(_) if tells => return Ok(answer),
                Some(Ok(next)) if ["https", url.scheme()].contains(&next.scheme()) => url = next,
                Some(_) => return Err(error!(PROTOCOL_VIOLATION, "the hub redirects to a place that is not safe")),
                None => return self.accepted(answer, name),
            }
        }
        Err(error!(PROTOCOL_VIOLATION, "the hub redirects too many times"))
    }

    fn accepted(&self, answer: Response, name: &str) -> Result<Response> {
        let (status, repository) = (answer.status(), &self.repository);
        match status {
            _ if status.is_success() || status == StatusCode::NOT_FOUND => Ok(answer),
            // The hub does not say which.
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                Err(error!(UNDEFINED_FILE, "the hub has no model \"{repository}\", or refuses it: {status}")
                    .with_hint("Check the name. For a private or gated model, start the server with HF_TOKEN set."))
            }
            _ if status.is_server_error() || matches!(status.as_u16(), 408 | 429) => {
                Err(error!(CONNECTION_FAILURE, "the hub answered {status} for {name}"))
            }
            _ => Err(error!(PROTOCOL_VIOLATION, "the hub answered {status} for {name}")),
        }
    }

    /// Waits before another try, or gives the error back if there is to be none.
    fn pause(&self, error: Error, pause: Option<&Duration>) -> Result<()> {
        match pause.filter(|_| is_passing(&error) && error.code.as_str().starts_with("08")) {
            Some(pause) => wait(&self.interrupt, Duration::MAX, async { tokio::time::sleep(*pause).await }),
            None => Err(error),
        }
    }

    fn wait<T>(&self, variable: &str, future: impl Future<Output = T>) -> Result<T> {
        let timeout = if variable == ENTRY_TIMEOUT { self.entry_timeout } else { self.download_timeout };
        wait(&self.interrupt, timeout, future).map_err(|error| match error.hint {
            Some(_) => error.with_hint(format!("If it is only slow, start the server with a higher {variable}.")),
            None => error,
        })
    }
}

fn header<'a>(answer: &'a Response, name: &str) -> Option<&'a str> {
    answer.headers().get(name)?.to_str().ok()
}

fn broken_off(cause: reqwest::Error) -> Error {
    lost(root_cause(&cause.without_url()))
}
