//! The machine that code is made for.

use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};

use super::{Error, Options};
use crate::ir::LANES;

/// The size of the vector registers that code uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Width {
    W128 = 128,
    W256 = 256,
    W512 = 512,
}

#[cfg(target_arch = "x86_64")]
macro_rules! host_has {
    ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! host_has {
    ($($feature:tt),*) => {
        false
    };
}

pub const IS_X86: bool = cfg!(target_arch = "x86_64");
/// The smallest page of any system. Larger ones are multiples of it.
pub const PAGE_BYTES: i32 = 4096;

impl Width {
    /// The widest that this CPU runs.
    pub fn host() -> Self {
        match () {
            _ if !host_has!("avx2", "fma", "f16c") => Self::W128,
            _ if !host_has!("avx512f", "avx512bw", "avx512dq", "avx512vl") => Self::W256,
            _ => Self::W512,
        }
    }

    /// The widest that this CPU runs within `CRANEPIPE_SIMD`, and so that of all code in this process.
    pub fn in_use() -> Self {
        let bits = crate::diag::config().simd;
        let allowed = [Self::W512, Self::W256].into_iter().find(|&width| bits.is_none_or(|bits| width as u32 <= bits));
        allowed.unwrap_or(Self::W128).min(Self::host())
    }

    pub const fn bytes(self) -> usize {
        self as usize / 8
    }

    /// The 32-bit lanes in a register.
    pub const fn lanes(self) -> usize {
        self as usize / 32
    }

    /// The 128-bit groups of four lanes in a register. Most shuffles work within each.
    pub const fn quads(self) -> usize {
        self as usize / 128
    }

    /// The registers that hold one 32-bit value of a subgroup.
    pub const fn parts(self) -> usize {
        LANES / self.lanes()
    }
}

pub struct Target {
    pub width: Width,
    pub has_fma: bool,
    pub isa: OwnedTargetIsa,
}

impl Target {
    pub fn new(options: &Options) -> Result<Self, Error> {
        if IS_X86 && !host_has!("sse4.2") {
            return Err(Error::Unsupported("the CPU lacks SSE4.2".into()));
        }
        let widens = options.width != Width::W128;
        let mut flags = settings::builder();
        let switches = [
            ("enable_verifier", options.verify),
            ("regalloc_checker", options.check_allocation),
            ("unwind_info", false),
            // The widening pass builds the frame itself, and takes addresses in the pinned register.
            ("enable_probestack", !widens),
            ("enable_pinned_reg", widens),
        ];
        for (name, on) in switches {
            flags.set(name, if on { "true" } else { "false" }).map_err(Error::unsupported)?;
        }
        flags.set("probestack_strategy", "inline").map_err(Error::unsupported)?;
        let mut isa = cranelift_native::builder().map_err(Error::unsupported)?;
        // Cranelift's input to the widening pass is the same on every CPU.
        let evex: Vec<_> =
            isa.iter().map(|setting| setting.name).filter(|name| name.starts_with("has_avx512")).collect();
        evex.into_iter().try_for_each(|name| isa.set(name, "false")).map_err(Error::unsupported)?;
        let isa = isa.finish(settings::Flags::new(flags)).map_err(Error::unsupported)?;
        Ok(Self { width: options.width, has_fma: !IS_X86 || host_has!("avx", "fma"), isa })
    }

    pub fn converts_halves(&self) -> bool {
        self.width != Width::W128
    }
}
