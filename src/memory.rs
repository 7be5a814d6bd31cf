//! How much memory this process can still get.

/// The bytes that this process could still get, within its container if it has one.
pub fn free_memory() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    let contained = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    if system.total_memory() == 0 { u64::MAX } else { system.available_memory().min(contained) }
}
