//! What all users of the disk share: its errors as SQL errors, and how much to write between flushes.

use std::io;

use weir_disk::DiskFile;
use weir_types::{Error, error};

/// Background work flushes after this much. A commit's flush may have to wait for it: under a millisecond on an SSD.
pub(crate) const FLUSH_EVERY: usize = 512 << 10;

/// For `map_err`: says what could not be done to which file, as 53100 if the disk is full and else as 58030.
pub(crate) fn failed<'a>(action: &'a str, name: &'a str) -> impl Fn(io::Error) -> Error + 'a {
    move |cause| match cause.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            error!(DISK_FULL, "could not {action} \"{name}\": {cause}").with_hint("Free some disk space.")
        }
        _ => error!(IO_ERROR, "could not {action} \"{name}\": {cause}"),
    }
}

pub(crate) fn read_all(file: &dyn DiskFile) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; file.size()? as usize];
    file.read_at(0, &mut bytes)?;
    Ok(bytes)
}
