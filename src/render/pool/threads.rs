//! Starting a thread so that it is of use at once.

use std::io;
use std::ops::RangeInclusive;
use std::os::unix::thread::JoinHandleExt;
use std::thread::{self, JoinHandle};

use crate::kernel::context::STACK_SIZE;

pub fn start_thread(name: String, work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    let thread = thread::Builder::new().name(name).stack_size(STACK_SIZE).spawn(work)?;
    move_off_this_core(&thread);
    Ok(thread)
}

/// Caches belong to cores, and threads move between them. Cores with close numbers tend to share one.
pub(super) fn core() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { libc::sched_getcpu() }.max(0) as usize
}

/// With few cores, Linux often queues a new thread behind its parent, for longer than a shader takes to compile. The
/// thread ends up with the affinity that it inherited.
fn move_off_this_core(thread: &JoinHandle<()>) {
    const BYTES: usize = size_of::<libc::cpu_set_t>();
    const FEW_CORES: RangeInclusive<i32> = 2..=8;
    // SAFETY: zeros are an empty set, the sets have that size, and the thread has not been joined.
    unsafe {
        let mut allowed: libc::cpu_set_t = std::mem::zeroed();
        if libc::sched_getaffinity(0, BYTES, &mut allowed) == 0
            && FEW_CORES.contains(&libc::CPU_COUNT(&allowed))
            && is_unfiltered()
        {
            let mut others = allowed;
            libc::CPU_CLR(core(), &mut others);
            for cores in [others, allowed] {
                libc::pthread_setaffinity_np(thread.as_pthread_t(), BYTES, &cores);
            }
        }
    }
}

/// Some seccomp filters kill a process that sets an affinity.
fn is_unfiltered() -> bool {
    std::fs::read_to_string("/proc/thread-self/status").is_ok_and(|status| status.contains("\nSeccomp:\t0\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_keeps_all_the_cores_of_its_parent() {
        let (cores, (sender, parents)) = (|| thread::available_parallelism().ok(), std::sync::mpsc::channel());
        let thread = start_thread("test".into(), move || assert_eq!(parents.recv().unwrap(), cores())).unwrap();
        sender.send(cores()).unwrap();
        thread.join().unwrap();
    }
}
