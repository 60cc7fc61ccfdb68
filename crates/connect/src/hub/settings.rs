//! The variables that Python's `huggingface_hub` reads.

use std::path::PathBuf;
use std::time::Duration;

const ENDPOINT: &str = "https://huggingface.co";
const TIMEOUT: Duration = Duration::from_secs(10);

/// It has no `Debug`, since it holds the token.
pub struct HubSettings {
    pub(super) endpoint: String,
    pub(super) token: Option<String>,
    pub(super) is_offline: bool,
    /// For the answer about a file, and for each part of one.
    pub(super) entry_timeout: Duration,
    pub(super) download_timeout: Duration,
    pub(super) cache: Option<PathBuf>,
}

impl HubSettings {
    /// A variable that is empty counts as not set.
    pub fn new(variable: impl Fn(&str) -> Option<String>) -> HubSettings {
        let variable = |name: &str| variable(name).map(|it| it.trim().to_owned()).filter(|it| !it.is_empty());
        let timeout = |name| {
            let seconds = variable(name).and_then(|text| Duration::try_from_secs_f64(text.parse().ok()?).ok());
            seconds.unwrap_or(TIMEOUT)
        };
        let folders = [
            ("HF_HUB_CACHE", ""),
            ("HF_HOME", "hub"),
            ("XDG_CACHE_HOME", "huggingface/hub"),
            ("HOME", ".cache/huggingface/hub"),
        ];
        let is_on = |text: String| ["1", "on", "yes", "true"].contains(&text.to_lowercase().as_str());
        HubSettings {
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| ENDPOINT.to_owned()),
            token: variable("HF_TOKEN"),
            is_offline: variable("HF_HUB_OFFLINE").is_some_and(is_on),
            entry_timeout: timeout("HF_HUB_ETAG_TIMEOUT"),
            download_timeout: timeout("HF_HUB_DOWNLOAD_TIMEOUT"),
            cache: folders.into_iter().find_map(|(name, below)| Some(PathBuf::from(variable(name)?).join(below))),
        }
    }
}
