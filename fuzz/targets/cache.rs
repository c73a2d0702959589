//! Damaged pipeline cache data must never yield anything but what was stored.

#![no_main]

use std::sync::Arc;

use cranepipe::kernel::cache::{Caching, KernelCache};

libfuzzer_sys::fuzz_target!(|input: (Vec<(u16, u8)>, u16, &[u8])| {
    let (flips, kept, appended) = input;
    let code = |fingerprint: u128| vec![fingerprint as u32; fingerprint as usize];
    let original = Arc::<KernelCache>::default();
    (1..8).for_each(|fingerprint| Caching::new(&original, false).insert(fingerprint, code(fingerprint)));

    let mut data = vec![0; original.data_size()];
    let (length, _) = original.write_to(&mut data);
    flips.iter().for_each(|&(at, bits)| data[usize::from(at) % length] ^= bits);
    data.truncate(kept.into());
    data.extend(appended);

    let loaded = Caching::new(&Arc::new(KernelCache::from_bytes(&data)), true);
    for fingerprint in 1..8 {
        assert!(loaded.get(fingerprint).is_none_or(|found| *found == *code(fingerprint)));
    }
});
