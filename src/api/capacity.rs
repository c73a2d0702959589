//! How much memory the machine and the process's control groups allow.

use std::fs::read_to_string;
use std::path::Path;
use std::sync::LazyLock;

pub fn heap_size() -> u64 {
    static SIZE: LazyLock<u64> = LazyLock::new(|| {
        own_groups().iter().map(|group| group.limit).fold(system_bytes(libc::_SC_PHYS_PAGES), u64::min)
    });
    *SIZE
}

/// Memory that is free or that the kernel can reclaim.
pub fn available_bytes() -> u64 {
    let kibibytes = figure(&read_to_string("/proc/meminfo").unwrap_or_default(), "MemAvailable:");
    let machine = kibibytes.map_or_else(|| system_bytes(libc::_SC_AVPHYS_PAGES), |kibibytes| kibibytes << 10);
    own_groups().iter().map(|group| group.limit.saturating_sub(group.held)).fold(machine, u64::min)
}

fn system_bytes(pages: libc::c_int) -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(pages).max(0) as u64 * libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

/// The number on the line that starts with the word `name`.
fn figure(table: &str, name: &str) -> Option<u64> {
    table.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.split_whitespace().next()?.parse().ok())
}

#[derive(Debug, PartialEq)]
struct Group {
    limit: u64,
    /// Leaves out cached files, which the kernel drops to stay within the limit.
    held: u64,
}

fn own_groups() -> Vec<Group> {
    limited_groups(Path::new("/sys/fs/cgroup"), &read_to_string("/proc/self/cgroup").unwrap_or_default())
}

/// The groups in `membership` and above them that limit memory, in either version of the hierarchy.
fn limited_groups(root: &Path, membership: &str) -> Vec<Group> {
    let mut groups = Vec::new();
    for (controller, path) in membership.lines().filter_map(|line| line.split_once(':')?.1.split_once(":/")) {
        let (limit, held) = match controller {
            "" => ("memory.max", ["anon", "shmem"]),
            "memory" => ("memory.limit_in_bytes", ["total_rss", "total_shmem"]),
            _ => continue,
        };
        groups.extend(Path::new(path).ancestors().filter_map(|group| {
            let read = |file| read_to_string(root.join(controller).join(group).join(file)).unwrap_or_default();
            let (limit, usage) = (read(limit).trim().parse().ok()?, read("memory.stat"));
            Some(Group { limit, held: held.iter().filter_map(|name| figure(&usage, name)).sum() })
        }));
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_come_from_every_enclosing_group() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("a/b/memory.max", "max\n"),
            ("a/memory.max", "900\n"),
            ("a/memory.stat", "anon_thp 7\nanon 100\nfile 500\nshmem 20\n"),
            ("memory/memory.limit_in_bytes", "800\n"),
            ("memory/memory.stat", "rss 1\ntotal_rss 30\n"),
        ] {
            let path = root.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let groups = limited_groups(root.path(), "4:memory:/hidden\n1:cpu:/a\n0::/a/b\n");
        assert_eq!(groups, [Group { limit: 800, held: 30 }, Group { limit: 900, held: 120 }]);
    }
}
