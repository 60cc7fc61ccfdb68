//! The hub's client, against a mock.

use std::fs;
use std::path::Path;
use std::time::Duration;

use weir_connect::hub::{HubSettings, HuggingFace};
use weir_link::model::{Hub, Repository};
use weir_types::{Interrupt, Result, SqlState};

use crate::mock_hub::{COMMIT, Mishap, MockHub, hash};

const WEIGHTS: &str = "model.safetensors";

fn weights() -> Vec<u8> {
    (0..40_000u32).map(|at| (at % 251) as u8).collect()
}

fn hub() -> MockHub {
    MockHub::start([("config.json".to_owned(), b"{}".to_vec()), (WEIGHTS.to_owned(), weights())].into())
}

/// It knows no other variables than these, so it has no cache unless it is given one.
fn client(hub: &MockHub, variables: &[(&str, &str)]) -> HuggingFace {
    let usual = [("HF_ENDPOINT", &*hub.url), ("HF_HUB_ETAG_TIMEOUT", "600"), ("HF_HUB_DOWNLOAD_TIMEOUT", "600")];
    let find = |name: &str| variables.iter().chain(&usual).find(|it| it.0 == name).map(|it| it.1.to_owned());
    HuggingFace(HubSettings::new(find))
}

fn read(repository: &mut dyn Repository, name: &str) -> Result<Vec<u8>> {
    let mut all = Vec::new();
    repository.read(name, &mut |bytes| {
        all.extend_from_slice(bytes);
        Ok(())
    })?;
    Ok(all)
}

fn fetch(client: &HuggingFace) -> Result<Vec<u8>> {
    read(&mut *client.open("acme/tiny", None, &Interrupt::default())?, WEIGHTS)
}

fn requests(hub: &MockHub) -> Vec<String> {
    std::mem::take(&mut hub.state.lock().unwrap().requests).into_iter().map(|it| it.replace(COMMIT, "commit")).collect()
}

/// Gives the blob of the weights.
fn fill_cache(root: &Path) -> std::path::PathBuf {
    let folder = root.join("hub/models--acme--tiny");
    let (blob, snapshot) =
        (folder.join("blobs").join(hash(WEIGHTS, &weights())), folder.join("snapshots").join(COMMIT));
    [&folder.join("blobs"), &folder.join("refs"), &snapshot].iter().for_each(|it| fs::create_dir_all(it).unwrap());
    fs::write(folder.join("refs/main"), COMMIT).and_then(|()| fs::write(&blob, weights())).unwrap();
    std::os::unix::fs::symlink(&blob, snapshot.join(WEIGHTS)).unwrap();
    blob
}

#[test]
fn the_commit_is_pinned_and_the_token_goes_only_to_the_hub() {
    let hub = hub();
    hub.state.lock().unwrap().token = Some("secret");
    let mut repository = client(&hub, &[("HF_TOKEN", "secret")]).open("acme/old", None, &Interrupt::default()).unwrap();
    assert_eq!(repository.commit(), Some(COMMIT));
    assert_eq!((repository.size(WEIGHTS).unwrap(), repository.size("vocab.txt").unwrap()), (Some(40_000), None));
    assert_eq!(read(&mut *repository, "config.json").unwrap(), b"{}");
    assert_eq!(read(&mut *repository, WEIGHTS).unwrap(), weights());
    let mut made = requests(&hub);
    assert_eq!(made.pop().unwrap(), "store GET /model.safetensors?signature=signed");
    assert_eq!(made[1], "hub HEAD /acme/tiny/resolve/main/config.json secret");
    assert!(made[2..].iter().all(|it| it.contains("/commit/") && it.ends_with(" secret")), "{made:?}");
}

#[test]
fn a_refusal_is_worded_and_shows_no_token() {
    let hub = hub();
    let open = |variables: &[_], name, revision| {
        client(&hub, variables).open(name, revision, &Interrupt::default()).err().unwrap()
    };
    assert!(open(&[], "acme/none", None).message.starts_with("the hub has no model \"acme/none\""));
    assert!(open(&[], "acme/tiny", Some("refs/pr/1")).message.ends_with("at \"refs/pr/1\""));
    assert_eq!(requests(&hub).pop().unwrap(), "hub HEAD /acme/tiny/resolve/refs%2Fpr%2F1/config.json");
    assert_eq!(open(&[], "acme/loop", None).message, "the hub redirects too many times");
    assert!(open(&[("HF_ENDPOINT", "nowhere")], "acme/tiny", None).message.contains("HF_ENDPOINT"));
    hub.state.lock().unwrap().token = Some("secret");
    for token in ["mistaken", "mis\ntaken"] {
        let error = format!("{:?}", open(&[("HF_TOKEN", token)], "acme/tiny", None));
        assert!(error.contains("HF_TOKEN") && !error.contains("taken"), "{error}");
    }
}

#[test]
fn a_transfer_goes_on_from_where_it_broke_off() {
    let hub = hub();
    hub.state.lock().unwrap().mishaps = vec![Mishap::Busy, Mishap::BreaksOff, Mishap::BreaksOff, Mishap::IgnoresRange];
    assert_eq!(fetch(&client(&hub, &[])).unwrap(), weights());
    assert!(requests(&hub).pop().unwrap().ends_with("signed 30000-"));
}

#[test]
fn a_wrong_file_is_refused() {
    let hub = hub();
    let cases = [
        (vec![Mishap::Garbles], "model.safetensors is damaged: its hash"),
        (vec![Mishap::Lengthens], "model.safetensors is damaged: it has more"),
        (vec![Mishap::Busy; 3], "the hub answered 503"),
    ];
    for (mishaps, wanted) in cases {
        hub.state.lock().unwrap().mishaps = mishaps;
        let error = fetch(&client(&hub, &[])).unwrap_err();
        assert!(error.message.starts_with(wanted) && !format!("{error:?}").contains("signed"), "{error:?}");
    }
}

#[test]
fn silence_ends_with_the_timeout_or_the_interrupt() {
    let hub = hub();
    hub.state.lock().unwrap().mishaps = vec![Mishap::Silent; 100];
    let error = fetch(&client(&hub, &[("HF_HUB_DOWNLOAD_TIMEOUT", "0.05")])).unwrap_err();
    assert!(error.hint.as_ref().unwrap().contains("HF_HUB_DOWNLOAD_TIMEOUT"));

    let interrupt = Interrupt::default();
    let mut repository = client(&hub, &[]).open("acme/tiny", Some(COMMIT), &interrupt).unwrap();
    interrupt.arm(Some(Duration::from_millis(100)));
    assert_eq!(read(&mut *repository, WEIGHTS).unwrap_err().code, SqlState::QUERY_CANCELED);
}

#[test]
fn the_cache_spares_a_download_unless_it_is_damaged() {
    let (hub, home) = (hub(), tempfile::tempdir().unwrap());
    let (blob, client) = (fill_cache(home.path()), client(&hub, &[("HF_HOME", home.path().to_str().unwrap())]));
    assert_eq!(fetch(&client).unwrap(), weights());
    assert!(requests(&hub).iter().all(|request| request.starts_with("hub HEAD")));
    fs::write(blob, [1; 40_000]).unwrap();
    assert_eq!(fetch(&client).unwrap(), weights());
}

#[test]
fn offline_only_the_cache_is_asked() {
    let (hub, home) = (hub(), tempfile::tempdir().unwrap());
    let client = client(&hub, &[("HF_HOME", home.path().to_str().unwrap()), ("HF_HUB_OFFLINE", "1")]);
    assert!(fetch(&client).unwrap_err().message.ends_with("HF_HUB_OFFLINE is set"));
    let blob = fill_cache(home.path());
    assert_eq!(fetch(&client).unwrap(), weights());
    fs::write(blob, [1; 40_000]).unwrap();
    assert_eq!(fetch(&client).unwrap_err().code, SqlState::DATA_CORRUPTED);
    assert_eq!(requests(&hub), [""; 0]);
}
