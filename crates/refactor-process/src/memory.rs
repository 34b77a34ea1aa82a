//! How much memory a process holds.

use std::process::Command;
use std::time::Duration;

use crate::{Budget, run};

/// The resident bytes of a process. On Linux its descendants count too, since a server may be only
/// a wrapper. 0 for one that is gone.
pub fn resident_bytes(pid: u32) -> u64 {
    if !cfg!(target_os = "linux") {
        let mut ps = Command::new("ps");
        ps.args(["-o", "rss=", "-p", &pid.to_string()]);
        let printed = run(&mut ps, b"", &Budget::new(Duration::from_secs(5))).map(|it| it.stdout);
        return kibibytes(&String::from_utf8_lossy(&printed.unwrap_or_default()));
    }
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let own = status.lines().find_map(|it| it.strip_prefix("VmRSS:")).map_or(0, kibibytes);
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: Vec<_> =
        threads.flat_map(|it| std::fs::read_to_string(it.path().join("children"))).collect();
    let children = lists.iter().flat_map(|it| it.split_whitespace()).flat_map(str::parse);
    own + children.map(resident_bytes).sum::<u64>()
}

fn kibibytes(text: &str) -> u64 {
    text.split_whitespace().next().and_then(|it| it.parse::<u64>().ok()).unwrap_or(0) << 10
}

/// Gives the system the memory that this process has freed. glibc keeps it otherwise, and after one
/// large request that is most of what a daemon holds.
pub fn release_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        #[expect(unsafe_code, reason = "the function takes no pointer, and locks what it works on")]
        unsafe extern "C" {
            safe fn malloc_trim(spare_bytes: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
    }
}
