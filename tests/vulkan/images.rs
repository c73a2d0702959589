//! Storage images and transfers.

use ash::vk::{self, Format};
use cranepipe_client::Binding::{Storage, StorageImage};
use cranepipe_client::ImageInfo;

use crate::support::{compute_shader, gpu};

fn storage(format: Format, width: u32, height: u32) -> ImageInfo {
    ImageInfo { usage: vk::ImageUsageFlags::STORAGE, ..ImageInfo::texture(format, width, height) }
}

#[test]
fn storage_access_outside_the_image_reads_zero_and_writes_nothing() {
    let gpu = gpu();
    let (image, seen) = (gpu.texture(storage(Format::R8G8_UINT, 3, 3), &[[1u8, 2]; 9]), gpu.zeroed_buffer(64 * 4));
    let code = compute_shader(
        "layout(local_size_x = 8, local_size_y = 8) in;
        layout(binding = 0, rg8ui) uniform uimage2D image;
        layout(binding = 1) buffer Seen { uint seen[]; };
        void main() {
            ivec2 at = ivec2(gl_LocalInvocationID) - 2;
            seen[gl_LocalInvocationIndex] = imageLoad(image, at).y;
            imageStore(image, at, uvec4(at + imageSize(image), 0, 0));
        }",
    );
    let pipeline = gpu.compute(&code, &[StorageImage(&image), Storage(&seen)]);
    gpu.run(|cmd| cmd.dispatch(&pipeline, [1; 3]));
    let is_inside = |index: u32| (2..5).contains(&(index % 8)) && (2..5).contains(&(index / 8));
    assert_eq!(seen.read::<u32>(), (0..64).map(|index| 2 * u32::from(is_inside(index))).collect::<Vec<_>>());
    assert_eq!(gpu.download::<[u8; 2]>(&image), (0..9).map(|index| [3 + index % 3, 3 + index / 3]).collect::<Vec<_>>());
}

#[test]
fn image_atomics_count_every_invocation() {
    let gpu = gpu();
    let image = gpu.texture(storage(Format::R32_UINT, 2, 1), &[0u32; 2]);
    let code = compute_shader(
        "layout(local_size_x = 30) in;
        layout(binding = 0, r32ui) uniform uimage2D image;
        void main() { imageAtomicAdd(image, ivec2(gl_LocalInvocationIndex % 3, 0), 1u); }",
    );
    let pipeline = gpu.compute(&code, &[StorageImage(&image)]);
    gpu.run(|cmd| cmd.dispatch(&pipeline, [500, 1, 1]));
    assert_eq!(gpu.download::<u32>(&image), [5000, 5000]);
}

#[test]
fn a_halving_blit_averages_and_converts() {
    let gpu = gpu();
    let texels: Vec<[u8; 4]> =
        (0..42 * 6).map(|index| [(index % 42 * 2) as u8, (index / 42 * 10) as u8, 7, 255]).collect();
    let from = gpu.texture(ImageInfo::texture(Format::R8G8B8A8_UNORM, 42, 6), &texels);
    let to = gpu.image(ImageInfo::texture(Format::B8G8R8A8_UNORM, 21, 3));
    gpu.run(|cmd| cmd.blit(&from, 0, &to, 0));
    let expected: Vec<[u8; 4]> = (0..21 * 3).map(|index| [7, index / 21 * 20 + 5, index % 21 * 4 + 1, 255]).collect();
    assert_eq!(gpu.download::<[u8; 4]>(&to), expected);
}

#[test]
fn a_clear_reaches_every_layer_of_a_wide_image() {
    let gpu = gpu();
    let image = gpu.image(ImageInfo { layers: 3, ..ImageInfo::texture(Format::R16G16B16_UNORM, 300, 200) });
    gpu.run(|cmd| cmd.clear(&image, [1.0, 0.5, 0.0, 1.0]));
    assert_eq!(gpu.download::<[u16; 3]>(&image), vec![[65535, 32768, 0]; 300 * 200 * 3]);
}
