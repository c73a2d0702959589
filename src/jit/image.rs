//! The driver's own loaded image: where it lies, and which build it is.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::LazyLock;

#[derive(Default)]
pub struct Image {
    pub addresses: Range<u64>,
    /// The linker's build id. Empty if it wrote none.
    pub build_id: &'static [u8],
}

pub fn image() -> &'static Image {
    static IMAGE: LazyLock<Image> = LazyLock::new(|| {
        let mut image = Image::default();
        // SAFETY: `visit` takes the pointer for the `Image` that it is.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut image).cast()) };
        image
    });
    &IMAGE
}

unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, image: *mut c_void) -> c_int {
    // SAFETY: the C library describes a loaded object, with as many program headers as it says.
    let (base, headers) =
        unsafe { ((*object).dlpi_addr, std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into())) };
    let segments = |kind| {
        let chosen = headers.iter().filter(move |header| header.p_type == kind);
        chosen.map(|header| base + header.p_vaddr..base + header.p_vaddr + header.p_memsz)
    };
    let addresses = segments(libc::PT_LOAD).reduce(|first, next| first.start..next.end).unwrap_or_default();
    if !addresses.contains(&(visit as *const () as u64)) {
        return 0;
    }
    // SAFETY: note segments are mapped for as long as this code is.
    let bytes =
        |notes: Range<u64>| unsafe { std::slice::from_raw_parts(notes.start as _, (notes.end - notes.start) as _) };
    let build_id = segments(libc::PT_NOTE).map(bytes).find_map(find_build_id).unwrap_or_default();
    // SAFETY: `image` passed this pointer.
    unsafe { *image.cast() = Image { addresses, build_id } };
    1
}

fn find_build_id(mut notes: &[u8]) -> Option<&[u8]> {
    const BUILD_ID: u32 = 3;
    loop {
        let (header, rest) = notes.split_first_chunk::<12>()?;
        let [name_size, content_size, kind]: [u32; 3] = bytemuck::cast(*header);
        let (name, rest) = rest.split_at_checked((name_size as usize).next_multiple_of(4))?;
        if name == b"GNU\0" && kind == BUILD_ID {
            return rest.get(..content_size as usize);
        }
        notes = rest.get((content_size as usize).next_multiple_of(4)..)?;
    }
}
