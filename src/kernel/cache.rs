//! What a pipeline cache holds: saved machine code, under the fingerprint of the IR that it was made from.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::RwLock;
use xxhash_rust::xxh3::xxh3_128;

/// An entry is its checksum, its fingerprint, the length of its code, and the code.
const CHECKSUM_BYTES: usize = size_of::<u128>();
const HEADER_BYTES: usize = size_of::<u128>() + size_of::<u32>();

#[derive(Default)]
pub struct KernelCache {
    entries: RwLock<BTreeMap<u128, Arc<[u32]>>>,
}

/// How one pipeline uses a cache. Its kernels find this in their log, since most are compiled long after it is created.
pub struct Caching {
    cache: Weak<KernelCache>,
    /// While it is set, a kernel that is not in the cache fails instead of being compiled.
    lookup_only: AtomicBool,
    hit: AtomicBool,
}

impl Caching {
    pub fn new(cache: &Arc<KernelCache>, lookup_only: bool) -> Self {
        Self { cache: Arc::downgrade(cache), lookup_only: lookup_only.into(), hit: false.into() }
    }

    pub fn get(&self, fingerprint: u128) -> Option<Arc<[u32]>> {
        let saved = self.cache.upgrade()?.entries.read().get(&fingerprint).cloned();
        saved.inspect(|_| self.hit.store(true, Ordering::Relaxed))
    }

    pub fn insert(&self, fingerprint: u128, saved: Vec<u32>) {
        if let Some(cache) = self.cache.upgrade() {
            cache.entries.write().insert(fingerprint, saved.into());
        }
    }

    pub fn is_lookup_only(&self) -> bool {
        self.lookup_only.load(Ordering::Relaxed)
    }

    /// Lets later kernels be compiled, and says whether the pipeline has so far come from the cache.
    pub fn end_creation(&self) -> bool {
        self.lookup_only.store(false, Ordering::Relaxed);
        self.hit.load(Ordering::Relaxed)
    }
}

fn read_entry(data: &mut &[u8]) -> Option<(u128, Arc<[u32]>)> {
    let (checksum, rest) = data.split_first_chunk::<CHECKSUM_BYTES>()?;
    let (fingerprint, length) = rest.first_chunk::<HEADER_BYTES>()?.split_first_chunk()?;
    let length = u32::from_le_bytes(length.try_into().ok()?) as usize;
    let (entry, rest) = rest.split_at_checked(HEADER_BYTES + length * size_of::<u32>())?;
    *data = rest;
    let words = entry[HEADER_BYTES..].as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word));
    (xxh3_128(entry).to_le_bytes() == *checksum).then(|| (u128::from_le_bytes(*fingerprint), words.collect()))
}

impl KernelCache {
    /// Takes the entries up to the first that is cut short or damaged.
    pub fn from_bytes(mut data: &[u8]) -> Self {
        Self { entries: RwLock::new(std::iter::from_fn(|| read_entry(&mut data)).collect()) }
    }

    pub fn data_size(&self) -> usize {
        self.entries.read().values().map(|code| CHECKSUM_BYTES + HEADER_BYTES + size_of_val(&**code)).sum()
    }

    /// Writes as many whole entries as fit. Gives their size, and whether that is all of them.
    pub fn write_to(&self, data: &mut [u8]) -> (usize, bool) {
        let mut written = 0;
        for (fingerprint, code) in &*self.entries.read() {
            let length = (code.len() as u32).to_le_bytes();
            let entry = [&fingerprint.to_le_bytes(), &length[..], bytemuck::cast_slice(code)].concat();
            let Some(room) = data[written..].get_mut(..CHECKSUM_BYTES + entry.len()) else { return (written, false) };
            room[..CHECKSUM_BYTES].copy_from_slice(&xxh3_128(&entry).to_le_bytes());
            room[CHECKSUM_BYTES..].copy_from_slice(&entry);
            written += room.len();
        }
        (written, true)
    }

    pub fn merge(&self, other: &Self) {
        let entries = other.entries.read().clone();
        self.entries.write().extend(entries);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_damaged_entry_is_ever_loaded() {
        let entries = BTreeMap::from([(7, [1, 2, 3].into())]);
        let cache = KernelCache { entries: RwLock::new(entries.clone()) };
        let mut data = vec![0; cache.data_size()];
        assert_eq!(cache.write_to(&mut data[1..]), (0, false));
        assert_eq!(cache.write_to(&mut data), (cache.data_size(), true));
        let load = |data: &[u8]| KernelCache::from_bytes(data).entries.into_inner();
        assert_eq!(load(&data), entries);
        for bit in 0..data.len() * 8 {
            let mut flipped = data.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert!(load(&flipped).is_empty() && load(&data[..bit / 8]).is_empty());
        }
    }
}
