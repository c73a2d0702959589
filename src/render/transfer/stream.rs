//! Stores that go past the cache, which saves reading each line before it is overwritten.

const LINE_BYTES: usize = 64;

/// Writes a run of bytes. They are ordered with other accesses only after [`finish`].
///
/// # Safety
/// `to` is writable for `bytes`. `source(offset)` is readable for a line, or up to the run's end if that is nearer.
pub(super) unsafe fn write(to: *mut u8, bytes: usize, source: impl Fn(usize) -> *const u8) {
    let head = (to.addr().wrapping_neg() % LINE_BYTES).min(bytes);
    let tail = bytes - (bytes - head) % LINE_BYTES;
    // SAFETY: the three parts cover the run, and each read is of a line at most.
    unsafe {
        to.copy_from(source(0), head);
        (head..tail).step_by(LINE_BYTES).for_each(|offset| write_line(to.add(offset), source(offset)));
        to.add(tail).copy_from(source(tail), bytes - tail);
    }
}

/// # Safety
/// `to` is an aligned, writable line, and `from` is readable for as many bytes.
#[cfg(target_arch = "x86_64")]
unsafe fn write_line(to: *mut u8, from: *const u8) {
    use std::arch::x86_64::{_mm_loadu_si128, _mm_stream_si128};
    for offset in (0..LINE_BYTES).step_by(16) {
        // SAFETY: both are within the lines, and every x86-64 CPU has SSE2.
        unsafe { _mm_stream_si128(to.add(offset).cast(), _mm_loadu_si128(from.add(offset).cast())) };
    }
}

/// # Safety
/// `to` is a writable line, and `from` is readable for as many bytes.
#[cfg(not(target_arch = "x86_64"))]
unsafe fn write_line(to: *mut u8, from: *const u8) {
    // SAFETY: the caller's guarantee.
    unsafe { to.copy_from(from, LINE_BYTES) };
}

pub(super) fn finish() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has SSE.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_of_any_alignment_and_length_is_written_exactly() {
        let source: Vec<u8> = (1..=250).collect();
        for (start, bytes) in (0..LINE_BYTES).flat_map(|start| [0, 5, 64, 130, 250].map(|bytes| (start, bytes))) {
            let mut memory = [0; 320];
            // SAFETY: the run lies within both arrays.
            unsafe { write(memory[start..].as_mut_ptr(), bytes, |offset| source[offset..].as_ptr()) };
            finish();
            assert_eq!(memory[start..][..bytes], source[..bytes]);
            assert_eq!(memory.iter().filter(|&&byte| byte != 0).count(), bytes);
        }
    }
}
