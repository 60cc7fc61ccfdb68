//! Keeps memory that has been freed from holding the process above its limit.
//!
//! The allocator keeps freed pages for a second, and beyond that for as long as nothing allocates. That makes the next
//! query quicker, so it is left alone while the process is within the limit.

use std::time::Duration;
use std::{fs, io, thread};

/// A statement can fill a few hundred megabytes in this time.
const ROUND: Duration = Duration::from_millis(100);

// SAFETY: this is the signature in `mimalloc.h`, and the library is linked as the global allocator. The function has
// no precondition, may be called from any thread, and touches only memory that is free.
#[expect(unsafe_code)]
unsafe extern "C" {
    safe fn mi_collect(force: bool);
}

/// Watches until the process ends. Does nothing on a system that has no `/proc`.
pub fn keep_within(limit: usize) -> io::Result<()> {
    let watch = move || {
        while let Some(bytes) = resident() {
            if bytes > limit {
                mi_collect(true);
            }
            thread::sleep(ROUND);
        }
    };
    thread::Builder::new().name("weir-resident".into()).spawn(watch).map(drop)
}

/// Without the program's own pages. If the report cannot be read just now, as when no descriptor is free, it is 0.
fn resident() -> Option<usize> {
    let report = match fs::read_to_string("/proc/self/status") {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Some(0),
        read => read.ok()?,
    };
    let size = report.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    size.split_whitespace().next()?.parse::<usize>().ok()?.checked_mul(1024)
}
