//! Reading and writing the arrays, strings and `pNext` chains of the C API.

use std::ffi::{CStr, c_char, c_void};

use ash::prelude::VkResult;
use ash::vk::{self, TaggedStructure};

/// An array argument. A null pointer gives an empty slice, and with a count of zero the pointer may be anything.
pub unsafe fn slice<'a, T>(items: *const T, count: impl TryInto<usize>) -> &'a [T] {
    let count = count.try_into().unwrap_or(0);
    if items.is_null() || count == 0 { &[] } else { std::slice::from_raw_parts(items, count) }
}

pub unsafe fn slice_mut<'a, T>(items: *mut T, count: impl TryInto<usize>) -> &'a mut [T] {
    let count = count.try_into().unwrap_or(0);
    if items.is_null() || count == 0 { &mut [] } else { std::slice::from_raw_parts_mut(items, count) }
}

pub unsafe fn bytes<'a>(data: *const c_void, size: impl TryInto<usize>) -> &'a [u8] {
    slice(data.cast(), size)
}

/// A string argument. A null pointer gives an empty string.
pub unsafe fn text<'a>(string: *const c_char) -> std::borrow::Cow<'a, str> {
    if string.is_null() { "".into() } else { CStr::from_ptr(string).to_string_lossy() }
}

/// `text` as a fixed-size C string, cut at a character boundary if it is too long.
pub fn c_array<const N: usize>(text: &str) -> [c_char; N] {
    let kept = &text.as_bytes()[..text.floor_char_boundary(N - 1)];
    let mut array = [0; N];
    array[..kept.len()].copy_from_slice(bytemuck::cast_slice(kept));
    array
}

/// Every structure of a chain.
pub unsafe fn chain(next: *const c_void) -> impl Iterator<Item = *mut vk::BaseOutStructure<'static>> {
    let present = |link: *mut vk::BaseOutStructure<'static>| (!link.is_null()).then_some(link);
    std::iter::successors(present(next.cast_mut().cast()), move |&link| present((*link).p_next))
}

pub unsafe fn find<'a, T: TaggedStructure>(next: *const c_void) -> Option<&'a T> {
    chain(next).find(|&link| (*link).s_type == T::STRUCTURE_TYPE).map(|link| &*link.cast())
}

pub unsafe fn find_mut<'a, T: TaggedStructure>(next: *const c_void) -> Option<&'a mut T> {
    chain(next).find(|&link| (*link).s_type == T::STRUCTURE_TYPE).map(|link| &mut *link.cast())
}

/// The two-call idiom: counts `items` if `out` is null, else stores as many as fit.
pub unsafe fn enumerate<T>(count: &mut u32, out: *mut T, items: impl IntoIterator<Item = T>) -> VkResult<()> {
    enumerate_with(count, out, items, |slot, item| *slot = item)
}

/// [`enumerate`] for structures whose `sType` and `pNext` must survive.
pub unsafe fn enumerate_with<T, Item>(
    count: &mut u32,
    out: *mut T,
    items: impl IntoIterator<Item = Item>,
    mut store: impl FnMut(&mut T, Item),
) -> VkResult<()> {
    let mut items = items.into_iter();
    if out.is_null() {
        *count = items.count() as u32;
        return Ok(());
    }
    *count = slice_mut(out, *count).iter_mut().zip(&mut items).map(|(slot, item)| store(slot, item)).count() as u32;
    if items.next().is_some() { Err(vk::Result::INCOMPLETE) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_array_is_filled_and_reported_incomplete() {
        let (mut count, mut out) = (2, [0; 2]);
        // SAFETY: `out` holds `count` items.
        assert_eq!(unsafe { enumerate(&mut count, out.as_mut_ptr(), [4, 5, 6]) }, Err(vk::Result::INCOMPLETE));
        assert_eq!((count, out), (2, [4, 5]));
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(c_array::<3>("aé"), [b'a' as c_char, 0, 0]);
    }
}
