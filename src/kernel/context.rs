//! The stack and floating-point mode that driver work runs with, whichever thread it borrows.

/// Compilation and the spills of the largest kernels fit in this much stack.
const STACK_NEEDED: usize = 1 << 20;
pub const STACK_SIZE: usize = 8 << 20;

/// Runs `work` with enough stack and IEEE default arithmetic, and leaves the thread's own mode and flags as they were.
pub fn in_driver_context<R>(work: impl FnOnce() -> R) -> R {
    let _restore = RestoreMode(float_mode::replace(float_mode::DEFAULT));
    if stacker::remaining_stack().is_some_and(|bytes| bytes >= STACK_NEEDED) {
        return apart(work);
    }
    // The stack comes with guard pages.
    crate::heap::make_room(STACK_SIZE + STACK_NEEDED);
    stacker::grow(STACK_SIZE, || apart(work))
}

/// Keeps the compiler from moving arithmetic across the change of mode.
#[inline(never)]
fn apart<R>(work: impl FnOnce() -> R) -> R {
    work()
}

struct RestoreMode(float_mode::Mode);

impl Drop for RestoreMode {
    fn drop(&mut self) {
        float_mode::replace(self.0);
    }
}

#[cfg(target_arch = "x86_64")]
mod float_mode {
    use std::arch::asm;

    pub type Mode = u32;
    /// Round to nearest, denormals kept, exceptions masked.
    pub const DEFAULT: Mode = 0x1f80;

    pub fn replace(mode: Mode) -> Mode {
        let mut previous: Mode = 0;
        // SAFETY: both pointers are to live words, and `mode` is the default or was read from the register.
        unsafe {
            asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut previous, in(reg) &raw const mode, options(nostack))
        };
        previous
    }
}

#[cfg(target_arch = "aarch64")]
mod float_mode {
    use std::arch::asm;

    /// The control and the status register.
    pub type Mode = (u64, u64);
    pub const DEFAULT: Mode = (0, 0);

    pub fn replace((control, status): Mode) -> Mode {
        let mut previous = DEFAULT;
        // SAFETY: the values are the defaults or were read from these registers.
        unsafe {
            asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) previous.0, out(reg) previous.1, options(nostack));
            asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) control, in(reg) status, options(nostack));
        }
        previous
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;
    use std::hint::black_box;

    #[test]
    fn the_callers_mode_is_neither_used_nor_changed() {
        const FLUSH_AND_ROUND_DOWN: u32 = 0xbfc0;
        let original = float_mode::replace(FLUSH_AND_ROUND_DOWN);
        let denormal = in_driver_context(|| (black_box(f32::MIN_POSITIVE) * black_box(0.5)).to_bits());
        assert_eq!(float_mode::replace(original), FLUSH_AND_ROUND_DOWN);
        assert_eq!(denormal, 0x0040_0000);
    }
}
