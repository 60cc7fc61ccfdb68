//! How much memory this process may use.

use std::fs::read_to_string;
use std::path::Path;
use std::process::Command;

/// The least of the machine's memory and the limits of every cgroup around the process.
pub(crate) fn memory() -> Option<usize> {
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    groups.lines().filter_map(cgroup_limit).chain(installed()).min()
}

fn installed() -> Option<usize> {
    if cfg!(target_os = "macos") {
        let answer = Command::new("sysctl").args(["-n", "hw.memsize"]).output().ok()?;
        return String::from_utf8(answer.stdout).ok()?.trim().parse().ok();
    }
    let report = read_to_string("/proc/meminfo").ok()?;
    let total = report.lines().find_map(|line| line.strip_prefix("MemTotal:"))?;
    total.split_whitespace().next()?.parse::<usize>().ok()?.checked_mul(1024)
}

/// A line of `/proc/self/cgroup` is `id:controllers:path`, with no controllers in version 2.
fn cgroup_limit(line: &str) -> Option<usize> {
    let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
    let (root, file) = match controllers {
        "" => ("/sys/fs/cgroup", "memory.max"),
        _ if controllers.split(',').any(|name| name == "memory") => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
        _ => return None,
    };
    let limit = |group: &Path| read_to_string(Path::new(root).join(group).join(file)).ok()?.trim().parse().ok();
    Path::new(group.trim_start_matches('/')).ancestors().filter_map(limit).min()
}
