//! Small numbers for view and sampler states, so that a descriptor names its state without a pointer.

use std::hash::Hash;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

/// Numbers states from 1, leaving 0 to null descriptors. States have few and small fields, so none is ever dropped.
pub(super) struct StateIds<T>(RwLock<Tables<T>>);

struct Tables<T> {
    ids: FxHashMap<T, u32>,
    states: Vec<T>,
}

impl<T: Copy + Eq + Hash> StateIds<T> {
    pub const fn new() -> Self {
        Self(RwLock::new(Tables { ids: FxHashMap::with_hasher(rustc_hash::FxBuildHasher), states: Vec::new() }))
    }

    pub fn id(&self, state: T) -> u32 {
        if let Some(&id) = self.0.read().ids.get(&state) {
            return id;
        }
        let Tables { ids, states } = &mut *self.0.write();
        *ids.entry(state).or_insert_with(|| {
            states.push(state);
            states.len() as u32
        })
    }

    pub fn state(&self, id: u32) -> Option<T> {
        self.0.read().states.get((id as usize).checked_sub(1)?).copied()
    }
}
