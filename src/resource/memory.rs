//! Device memory: host pages that the driver owns, shares through a file, or borrows from the application.

use std::collections::btree_map::{BTreeMap, Entry};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use ash::{prelude::VkResult, vk};
use parking_lot::RwLock;

use super::BufferRange;

/// Bytes that stay readable past the end of memory that the driver maps, so that kernels can load whole vectors.
pub const READ_PADDING: usize = 64;
/// Alignment of every allocation.
const MEMORY_ALIGNMENT: usize = 256;

/// Smaller allocations come from the heap: a mapping each would exhaust the process's limit on mappings.
const SMALLEST_MAPPING: usize = 128 << 10;
const HUGE_PAGE: usize = 2 << 20;

static BYTES_IN_USE: AtomicU64 = AtomicU64::new(0);
/// Some memory of the application's own has had device addresses. Only such allocations can overlap.
static MAY_OVERLAP: AtomicBool = AtomicBool::new(false);
/// How many live allocations with device addresses have each start and size. Imported host memory may overlap any.
static ADDRESSABLE: RwLock<BTreeMap<(u64, u64), u32>> = RwLock::new(BTreeMap::new());

#[derive(Debug)]
enum Backing {
    Heap { block: usize },
    Mapping { start: usize, length: usize, file: Option<OwnedFd> },
    Borrowed,
}

/// One allocation. New memory reads as zero.
#[derive(Debug)]
pub struct Memory {
    range: BufferRange,
    backing: Backing,
    addressable: bool,
}

impl Memory {
    pub fn allocate(size: u64) -> VkResult<Self> {
        let padded = padded_length(size)?;
        if padded < SMALLEST_MAPPING {
            // SAFETY: `calloc` has no preconditions.
            let block = unsafe { libc::calloc(1, padded + MEMORY_ALIGNMENT) } as usize;
            if block == 0 {
                return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
            }
            return Ok(Self::new(block.next_multiple_of(MEMORY_ALIGNMENT), size, Backing::Heap { block }));
        }
        let slack = if padded > HUGE_PAGE { HUGE_PAGE } else { 0 };
        let length = padded + slack;
        let start = map_anonymous(length)?;
        let address = start.next_multiple_of(slack.max(1));
        if slack != 0 {
            // SAFETY: the range lies in the new mapping, and the advice does not change its contents.
            unsafe { libc::madvise(address as *mut _, padded / HUGE_PAGE * HUGE_PAGE, libc::MADV_HUGEPAGE) };
        }
        Ok(Self::new(address, size, Backing::Mapping { start, length, file: None }))
    }

    /// Memory that other devices and processes can import through [`Self::export`].
    pub fn allocate_shared(size: u64) -> VkResult<Self> {
        let file = memory_file(c"cranepipe-memory", size).map_err(|_| vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
        Self::map_file(file.into(), size)
    }

    /// Maps an exported allocation. The descriptor is closed only on success, as Vulkan asks.
    ///
    /// # Safety
    /// The caller owns `fd` and gives it up on success.
    pub unsafe fn import(fd: i32, size: u64) -> VkResult<Self> {
        let invalid = vk::Result::ERROR_INVALID_EXTERNAL_HANDLE;
        if fd < 0 {
            return Err(invalid);
        }
        // SAFETY: the caller owns the descriptor, so it stays open during this call.
        let borrowed = unsafe { std::os::fd::BorrowedFd::borrow_raw(fd) };
        let file = std::fs::File::from(borrowed.try_clone_to_owned().map_err(|_| invalid)?);
        if file.metadata().map_err(|_| invalid)?.len() < size {
            return Err(invalid);
        }
        let memory = Self::map_file(file.into(), size).map_err(|_| invalid)?;
        // SAFETY: the caller gave the descriptor up.
        drop(unsafe { OwnedFd::from_raw_fd(fd) });
        Ok(memory)
    }

    /// Wraps memory of the application's own.
    ///
    /// # Safety
    /// `size` bytes at `pointer` must outlive the result.
    pub unsafe fn borrow(pointer: *mut u8, size: u64) -> Self {
        Self::new(pointer as usize, size, Backing::Borrowed)
    }

    fn map_file(file: OwnedFd, size: u64) -> VkResult<Self> {
        let length = padded_length(size)?;
        let start = map_anonymous(length)?;
        let fd = file.as_raw_fd();
        let memory = Self::new(start, size, Backing::Mapping { start, length, file: Some(file) });
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_FIXED);
        // SAFETY: replaces the front of the mapping just made, which nothing else knows; the rest stays as padding.
        let mapped = unsafe { libc::mmap(start as *mut _, size as usize, access, flags, fd, 0) };
        if mapped == libc::MAP_FAILED { Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY) } else { Ok(memory) }
    }

    fn new(address: usize, size: u64, backing: Backing) -> Self {
        BYTES_IN_USE.fetch_add(size, Ordering::Relaxed);
        Self { range: BufferRange { address: address as u64, size }, backing, addressable: false }
    }

    /// Lists this allocation in [`Self::containing`].
    pub fn with_device_addresses(mut self) -> Self {
        MAY_OVERLAP.fetch_or(matches!(self.backing, Backing::Borrowed), Ordering::Relaxed);
        *ADDRESSABLE.write().entry((self.range.address, self.range.size)).or_default() += 1;
        self.addressable = true;
        self
    }

    /// Of the live allocations with device addresses that hold `address`, the one that reaches furthest.
    pub fn containing(address: u64) -> Option<BufferRange> {
        let all = ADDRESSABLE.read();
        let mut earlier = all.range(..=(address, u64::MAX)).map(|(&range, _)| range);
        let (start, size) = match MAY_OVERLAP.load(Ordering::Relaxed) {
            true => earlier.max_by_key(|(start, size)| start + size)?,
            false => earlier.next_back()?,
        };
        (address - start < size).then_some(BufferRange { address: start, size })
    }

    pub fn export(&self) -> VkResult<OwnedFd> {
        match &self.backing {
            Backing::Mapping { file: Some(file), .. } => {
                file.try_clone().map_err(|_| vk::Result::ERROR_TOO_MANY_OBJECTS)
            }
            _ => Err(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE),
        }
    }

    pub fn range(&self) -> BufferRange {
        self.range
    }

    pub fn address(&self) -> u64 {
        self.range.address
    }

    /// Bytes in all live allocations of the process.
    pub fn bytes_in_use() -> u64 {
        BYTES_IN_USE.load(Ordering::Relaxed)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        BYTES_IN_USE.fetch_sub(self.range.size, Ordering::Relaxed);
        if self.addressable
            && let Entry::Occupied(mut count) = ADDRESSABLE.write().entry((self.range.address, self.range.size))
        {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
        match self.backing {
            // SAFETY: the block came from `calloc` and has no other owner.
            Backing::Heap { block } => unsafe { libc::free(block as *mut _) },
            // SAFETY: the mapping was made for this allocation alone.
            Backing::Mapping { start, length, .. } => unsafe {
                libc::munmap(start as *mut _, length);
            },
            Backing::Borrowed => {}
        }
    }
}

/// An anonymous file of `size` zero bytes.
fn memory_file(name: &std::ffi::CStr, size: u64) -> std::io::Result<std::fs::File> {
    // SAFETY: the name is NUL-terminated.
    let fd = unsafe { libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC) };
    if fd < 0 {
        return Err(std::io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new and has no other owner.
    let file = unsafe { std::fs::File::from_raw_fd(fd) };
    file.set_len(size)?;
    Ok(file)
}

fn padded_length(size: u64) -> VkResult<usize> {
    let fits = usize::try_from(size).ok().filter(|&size| size < isize::MAX as usize / 2);
    fits.map(|size| size + READ_PADDING).ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)
}

fn map_anonymous(length: usize) -> VkResult<usize> {
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new anonymous mapping aliases nothing.
    let start = unsafe { libc::mmap(ptr::null_mut(), length, access, flags, -1, 0) };
    if start == libc::MAP_FAILED { Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY) } else { Ok(start as usize) }
}

#[cfg(test)]
mod tests {
    use std::os::fd::IntoRawFd;

    use super::*;

    #[test]
    fn an_imported_allocation_shares_its_bytes() {
        let original = Memory::allocate_shared(4096).unwrap();
        // SAFETY: the descriptor is ours, and both allocations are padded past 4096 bytes.
        unsafe {
            let imported = Memory::import(original.export().unwrap().into_raw_fd(), 4096).unwrap();
            original.range().as_ptr().add(4095).write(7);
            assert_eq!(imported.range().as_ptr().add(4095).read(), 7);
            assert_eq!(imported.range().as_ptr().add(4095 + READ_PADDING).read(), 0);
        }
    }

    #[test]
    fn an_impossible_size_is_refused() {
        assert_eq!(Memory::allocate(u64::MAX).unwrap_err(), vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
    }

    #[test]
    fn addresses_find_their_allocation() {
        let memory = Memory::allocate(100).unwrap().with_device_addresses();
        assert_eq!(Memory::containing(memory.address() + 99), Some(memory.range()));
        assert_eq!(Memory::containing(memory.address() + 100), None);
    }

    #[test]
    fn imports_of_the_same_bytes_do_not_hide_each_other() {
        let memory = Memory::allocate(100).unwrap().with_device_addresses();
        // SAFETY: each part lies in `memory`, which outlives it.
        let import =
            |at, size| unsafe { Memory::borrow(memory.range().skip(at).as_ptr(), size) }.with_device_addresses();
        drop(import(0, 100));
        let _nested = import(10, 10);
        assert_eq!([15, 50].map(|at| Memory::containing(memory.address() + at)), [Some(memory.range()); 2]);
    }
}
