//! Lets hot loops written in Rust use the CPU's wider instructions, which a portable build leaves out.

/// Runs `work` as compiled for the best instruction set there is. Only code inlined into it gains.
#[inline(always)]
pub(super) fn with_best_instructions<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        use std::sync::LazyLock;

        use crate::jit::Width;

        static WIDTH: LazyLock<Width> = LazyLock::new(|| {
            let has_bit_ops = is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("popcnt");
            if has_bit_ops { Width::in_use() } else { Width::W128 }
        });

        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }

        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,bmi1,bmi2,popcnt")]
        fn with_avx512<R>(work: impl FnOnce() -> R) -> R {
            work()
        }

        match *WIDTH {
            // SAFETY: the CPU has the instructions of this width.
            Width::W512 => return unsafe { with_avx512(work) },
            // SAFETY: as above.
            Width::W256 => return unsafe { with_avx2(work) },
            Width::W128 => {}
        }
    }
    work()
}

/// Asks for the cache lines of a run of bytes, which need not be valid.
#[inline(always)]
pub(super) fn prefetch(start: *const u8, bytes: usize) {
    prefetch_lines::<false>(start, bytes);
}

/// Asks to own the lines of `count` elements that are about to be written. Other cores may have read them since they
/// were last written, and a store that has to take a line from them holds up the stores and loads after it.
#[inline(always)]
pub(super) fn prefetch_to_write<T>(from: *const T, count: usize) {
    prefetch_lines::<true>(from.cast(), count * size_of::<T>());
}

#[inline(always)]
fn prefetch_lines<const TO_WRITE: bool>(start: *const u8, bytes: usize) {
    for line in (0..bytes).step_by(64).map(|offset| start.wrapping_add(offset)) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 CPU has the instruction, and it never faults.
        unsafe {
            match TO_WRITE {
                // The intrinsic gives this only with a target feature that is not stable.
                true => std::arch::asm!("prefetchw [{}]", in(reg) line, options(nostack, preserves_flags, readonly)),
                false => std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(line.cast()),
            }
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = line;
    }
}
