//! How much memory this process can still get. Asking first turns an abort into an error that says what to do.

use bytesize::ByteSize;
use sysinfo::{MemoryRefreshKind, Process, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::{Error, Result};

/// Asking takes longer than filling this many bytes.
const LEAST_BYTES_TO_CHECK: u64 = 16 << 20;

/// The least of what the machine, the process's control group and `ulimit` leave. Containers, Slurm and systemd
/// all limit a process by its control group.
pub fn free_memory() -> u64 {
    let Ok(mut system) = System::new() else { return u64::MAX };
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let in_machine = (system.total_memory() > 0).then(|| system.available_memory());
    let process = own_process(&mut system);
    // The group's own figure of free memory leaves out cached files, which the system would give up.
    let in_group = process.and_then(Process::cgroup_limits).map(|group| group.total_memory.saturating_sub(group.rss));
    let under_ulimit = ulimit().map(|limit| limit.saturating_sub(process.map_or(0, Process::memory)));
    [in_machine, in_group, under_ulimit].into_iter().flatten().min().unwrap_or(u64::MAX)
}

/// The bytes of this process that are in RAM.
pub fn resident_memory() -> Option<u64> {
    own_process(&mut System::new().ok()?).map(Process::memory)
}

/// Refuses unless `bytes` can be had in one piece. `what` is a plural, such as "900 rows of 50 inputs".
pub fn require_memory(bytes: u64, what: &str, mend: &str) -> Result<()> {
    if bytes < LEAST_BYTES_TO_CHECK {
        return Ok(());
    }
    let free = free_memory();
    let shortage = if bytes > free {
        format!("{} of memory is free", ByteSize(free).display().si())
    } else if !can_reserve(bytes) {
        "the system does not give this process so much more memory".into()
    } else {
        return Ok(());
    };
    Err(Error::input(format!("{what} need about {}, and {shortage}", ByteSize(bytes).display().si()), mend))
}

/// `ulimit -v` also counts the addresses that the allocator has set aside, and only it knows which are in use.
fn can_reserve(bytes: u64) -> bool {
    let mut room = Vec::<u8>::new();
    let is_reserved = usize::try_from(bytes).is_ok_and(|bytes| room.try_reserve_exact(bytes).is_ok());
    std::hint::black_box(room);
    is_reserved
}

fn own_process(system: &mut System) -> Option<&Process> {
    let own = sysinfo::get_current_pid().ok()?;
    let memory = ProcessRefreshKind::nothing().with_memory().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, memory);
    system.process(own)
}

#[cfg(unix)]
fn ulimit() -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    [Resource::As, Resource::Data].into_iter().filter_map(|resource| getrlimit(resource).current).min()
}

#[cfg(not(unix))]
fn ulimit() -> Option<u64> {
    None
}
