//! The two things that the engine asks of the system, and that the standard library has no call for.
#![expect(unsafe_code)]

use std::fs::File;
use std::os::fd::AsRawFd;

/// Gives the calling thread about half the share of a connection's, when both want a core.
#[cfg(target_os = "linux")]
pub fn give_way() {
    const NICENESS: libc::c_int = 3;
    // SAFETY: it takes no pointer. On Linux it affects this thread alone, and a failure leaves that as it was.
    unsafe { libc::nice(NICENESS) };
}

/// Elsewhere niceness belongs to the whole process.
#[cfg(not(target_os = "linux"))]
pub fn give_way() {}

/// What is left on the disk that holds a file.
pub fn free_bytes(file: &File) -> Option<u64> {
    let mut status = std::mem::MaybeUninit::<libc::statvfs>::uninit();
    // SAFETY: the file is open, and `status` is read only if the call says that it has filled it.
    let status = unsafe { (libc::fstatvfs(file.as_raw_fd(), status.as_mut_ptr()) == 0).then(|| status.assume_init()) }?;
    (u128::from(status.f_bavail) * u128::from(status.f_frsize)).try_into().ok()
}
