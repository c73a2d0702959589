//! Executable memory, which is never writable at the same time.
//!
//! Pages come from large mappings that stay executable, so that freeing some does not split a mapping: the kernel allows a
//! process only about 65,000.

use std::io;

use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_jit::{BranchProtection, JITBuilder, JITMemoryKind, JITMemoryProvider, JITModule};
use cranelift_module::{DataDescription, Module, ModuleError, ModuleResult};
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
            let mapping = unsafe { libc::mmap(std::ptr::null_mut(), size, EXECUTABLE, flags, -1, 0) };
            if mapping == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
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

/// Serves the one object of a module, from pages that `CodeMemory` owns.
impl JITMemoryProvider for Run {
    fn allocate(&mut self, size: usize, _: u64, _: JITMemoryKind) -> io::Result<*mut u8> {
        assert!(size <= self.bytes, "the run was taken for this object");
        self.protect(libc::PROT_READ | libc::PROT_WRITE).map(|()| self.address as *mut u8)
    }

    unsafe fn free_memory(&mut self) {}

    fn finalize(&mut self, _: BranchProtection) -> ModuleResult<()> {
        #[cfg(target_arch = "aarch64")]
        {
            unsafe extern "C" {
                fn __clear_cache(start: usize, end: usize);
            }
            // SAFETY: the range is mapped.
            unsafe { __clear_cache(self.address, self.address + self.bytes) };
        }
        self.protect(EXECUTABLE).map_err(|err| ModuleError::Allocation { err })
    }
}

pub struct CodeMemory(Run);

impl CodeMemory {
    pub fn load(bytes: &[u8], isa: OwnedTargetIsa) -> Result<Self, Error> {
        let memory = Self(Run::take(bytes.len()).map_err(|error| Error::CodeMemory(error.to_string()))?);
        let mut builder = JITBuilder::with_isa(isa, cranelift_module::default_libcall_names());
        builder.memory_provider(Box::new(memory.0));
        let mut module = JITModule::new(builder);
        let refused = |error: ModuleError| Error::CodeMemory(error.to_string());
        // Under `perf record`, a module writes a nameless symbol for each function over ours, and panics if it cannot.
        // It leaves data alone, and the provider makes that executable all the same.
        let mut contents = DataDescription::new();
        contents.define(bytes.into());
        let object = module.declare_anonymous_data(false, false).map_err(refused)?;
        module.define_data(object, &contents).map_err(refused)?;
        module.finalize_definitions().map_err(refused)?;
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
