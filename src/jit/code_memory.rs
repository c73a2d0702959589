//! Executable memory, which is never writable at the same time.
//!
//! Pages come from large mappings that stay executable, so that freeing some does not split a mapping: the kernel allows a
//! process only about 65,000.

use std::io;

use parking_lot::Mutex;

use super::Error;

const MAPPING_BYTES: usize = 4 << 20;
const EXECUTABLE: i32 = libc::PROT_READ | libc::PROT_EXEC;

struct Pool {
    /// Addresses of free runs, by the logarithm of their size.
    free: [Vec<usize>; usize::BITS as usize],
    unused: std::ops::Range<usize>,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { free: [const { Vec::new() }; _], unused: 0..0 });

#[derive(Clone, Copy)]
struct Run {
    address: usize,
    bytes: usize,
}

impl Run {
    fn take(bytes: usize) -> io::Result<Self> {
        // SAFETY: `sysconf` has no preconditions.
        let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let bytes = bytes.next_power_of_two().max(page_bytes);
        let mut pool = POOL.lock();
        if let Some(address) = pool.free[bytes.ilog2() as usize].pop() {
            return Ok(Self { address, bytes });
        }
        if pool.unused.len() < bytes {
            let (size, flags) =
                (bytes.max(MAPPING_BYTES), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE);
            // SAFETY: a new anonymous mapping overlaps nothing.
            let map = || match unsafe { libc::mmap(std::ptr::null_mut(), size, EXECUTABLE, flags, -1, 0) } {
                libc::MAP_FAILED => Err(io::Error::last_os_error()),
                mapping => Ok(mapping),
            };
            let mapping = crate::heap::with_second_try(size, map)?;
            pool.unused = mapping as usize..mapping as usize + size;
        }
        pool.unused.start += bytes;
        Ok(Self { address: pool.unused.start - bytes, bytes })
    }

    fn protect(self, protection: i32) -> io::Result<()> {
        // SAFETY: the pages are this run's alone, and no code in them runs yet.
        let failed = unsafe { libc::mprotect(self.address as *mut _, self.bytes, protection) } != 0;
        if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}

pub struct CodeMemory(Run);

impl CodeMemory {
    pub fn load(bytes: &[u8]) -> Result<Self, Error> {
        let refused = |error: io::Error| Error::CodeMemory(error.to_string());
        let memory = Self(Run::take(bytes.len()).map_err(refused)?);
        memory.0.protect(libc::PROT_READ | libc::PROT_WRITE).map_err(refused)?;
        // SAFETY: the run is writable, ours alone, and at least this long.
        unsafe { (memory.address() as *mut u8).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        #[cfg(target_arch = "aarch64")]
        {
            unsafe extern "C" {
                fn __clear_cache(start: usize, end: usize);
            }
            // SAFETY: the range is mapped.
            unsafe { __clear_cache(memory.address(), memory.address() + bytes.len()) };
        }
        memory.0.protect(EXECUTABLE).map_err(refused)?;
        Ok(memory)
    }

    pub fn address(&self) -> usize {
        self.0.address
    }
}

impl Drop for CodeMemory {
    fn drop(&mut self) {
        let Run { address, bytes } = self.0;
        // SAFETY: the pages are this run's alone, and its code no longer runs.
        unsafe { libc::madvise(address as *mut _, bytes, libc::MADV_DONTNEED) };
        POOL.lock().free[bytes.ilog2() as usize].push(address);
    }
}
