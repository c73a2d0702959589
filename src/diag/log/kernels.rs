//! What a log keeps for its object's kernels: their listings, and what their code points at.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::{Log, ObjectKind};
use crate::diag::perf::Symbol;
use crate::diag::{DebugFlags, Executable, Level, Listing, config};

#[derive(Default)]
pub(super) struct Kernels {
    attachment: OnceLock<Arc<dyn Any + Send + Sync>>,
    captures_listings: AtomicBool,
    executables: Mutex<Vec<Arc<Executable>>>,
    instrumented: AtomicBool,
    /// What instrumented code points at.
    probes: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

impl Log {
    /// Keeps one value for whoever compiles the object's kernels later.
    pub fn attach(&self, value: Arc<dyn Any + Send + Sync>) {
        self.kernels.attachment.get_or_init(|| value);
    }

    pub fn attachment<T: Any>(&self) -> Option<&T> {
        self.kernels.attachment.get()?.downcast_ref()
    }

    /// Makes the compiler keep every listing, for the application to query.
    pub fn capture_listings(&self) {
        self.kernels.captures_listings.store(true, Ordering::Relaxed);
    }

    /// Whether the compiler should put `listing` in the next [`Executable`].
    pub fn wants(&self, listing: Listing) -> bool {
        self.kernels.captures_listings.load(Ordering::Relaxed) || self.prints(listing)
    }

    fn prints(&self, listing: Listing) -> bool {
        match listing {
            Listing::Ir => config().debug.contains(DebugFlags::IR),
            Listing::Clif => false,
            Listing::Asm => config().debug.contains(DebugFlags::ASM),
        }
    }

    /// Notes a kernel that was compiled for this object.
    pub fn record(&self, executable: Executable) {
        self.info(executable.summary());
        for (listing, text) in executable.listings.iter().filter(|(listing, _)| self.prints(*listing)) {
            self.write(Level::Info, true, [format!("{} of {}:\n{text}", listing.name(), executable.name).as_str()]);
        }
        let mut executables = self.kernels.executables.lock();
        if executables.iter().all(|known| known.name != executable.name) {
            executables.push(Arc::new(executable));
        }
    }

    /// Tells profilers where a kernel's code is, if the settings ask for that.
    pub fn record_code(&self, kernel: &str, code: Range<usize>) {
        if config().debug.contains(DebugFlags::PERF) {
            let symbol = Symbol { log: self.this.clone(), kernel: kernel.to_owned(), code };
            if self.kind == ObjectKind::Internal { symbol.write() } else { self.hub.touch(Arc::new(symbol)) }
        }
    }

    /// The first kernel that was compiled for each stage.
    pub fn executables(&self) -> Vec<Arc<Executable>> {
        self.kernels.executables.lock().clone()
    }

    /// Keeps `probe` alive for the code that points at it.
    pub(in crate::diag) fn adopt(&self, probe: Arc<dyn Any + Send + Sync>) {
        self.kernels.instrumented.store(true, Ordering::Relaxed);
        self.kernels.probes.lock().push(probe);
    }

    /// Whether the object's shaders call back into this log, so that their code serves no other object.
    pub fn is_instrumented(&self) -> bool {
        self.kernels.instrumented.load(Ordering::Relaxed)
    }
}
