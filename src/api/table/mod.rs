//! Every command that the driver answers to.

mod core;
mod extensions;
mod private;

use super::entry::Entry;

pub fn all() -> impl Iterator<Item = &'static Entry> {
    [core::ENTRIES, extensions::ENTRIES, private::ENTRIES].into_iter().flatten()
}
