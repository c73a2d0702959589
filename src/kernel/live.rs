//! The machine code that live kernels hold, by fingerprint. Pipelines often repeat a stage, and then share its code.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::jit::Code;

static LIVE: Mutex<BTreeMap<u128, Weak<LiveCode>>> = Mutex::new(BTreeMap::new());

/// Code that can be found for as long as some kernel holds it.
pub struct LiveCode {
    code: Code,
    fingerprint: Option<u128>,
}

impl LiveCode {
    /// Without a fingerprint it is not shared.
    pub fn new(code: Code, fingerprint: Option<u128>) -> Arc<Self> {
        let live = Arc::new(Self { code, fingerprint });
        LIVE.lock().extend(fingerprint.zip(Some(Arc::downgrade(&live))));
        live
    }

    pub fn find(fingerprint: u128) -> Option<Arc<Self>> {
        LIVE.lock().get(&fingerprint)?.upgrade()
    }
}

impl Deref for LiveCode {
    type Target = Code;

    fn deref(&self) -> &Code {
        &self.code
    }
}

impl Drop for LiveCode {
    fn drop(&mut self) {
        let Some(fingerprint) = self.fingerprint else { return };
        let mut live = LIVE.lock();
        // Another thread may have compiled the same kernel meanwhile.
        if live.get(&fingerprint).is_some_and(|listed| listed.strong_count() == 0) {
            live.remove(&fingerprint);
        }
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;
    use crate::ir::{AccessFlags, Builder};
    use crate::kernel::compile::compile_internal;

    #[test]
    fn equal_kernels_share_their_code_while_one_lives() {
        let storing = |word| {
            let b = Builder::new();
            b.store(AccessFlags::SAFE, b.arg(0), 0, true, b.u32(word));
            compile_internal(b.finish(), "test").unwrap().code
        };
        let [first, same, other] = [0x11fe, 0x11fe, 0x11ff].map(storing);
        assert!(Arc::ptr_eq(&first, &same) && !Arc::ptr_eq(&first, &other));
        let fingerprint = first.fingerprint.unwrap();
        drop(first);
        assert!(LiveCode::find(fingerprint).is_some());
        drop(same);
        assert!(!LIVE.lock().contains_key(&fingerprint));
    }
}
