//! Transfers, and the cost of calls that do almost nothing.

use std::cell::Cell;
use std::rc::Rc;

use ash::vk::{self, Format};
use cranepipe_client::Binding::{Sampled, Storage};
use cranepipe_client::{Buffer, Gpu, Graphics, Image, ImageInfo, Options, Pipeline, Recorder, Targets, loader};
use cranepipe_display::Window;

use crate::workload::{Bench, Case, Group, Workload, expect_equal, glsl, random_words, workloads};

/// A step of a brief call repeats it this often, so its milliseconds are one call's microseconds.
const REPEATS: u32 = 1000;

pub fn workloads() -> Vec<Workload> {
    let calls = workloads![Group::Overhead; create_device, submit_x1000, dispatch_x1000, draw_x1000, record_x1000, update_x1000, update_set_x1000];
    [workloads![Group::Transfer; copy_buffer, fill_buffer, clear_image, clear_smaller_image, upload_image, read_image, present], calls].concat()
}

fn words(b: &Bench) -> usize {
    b.size(64 * 64, 4096 * 4096)
}

fn image(b: &Bench) -> Image {
    image_of(b, words(b))
}

fn image_of(b: &Bench, texels: usize) -> Image {
    let side = texels.isqrt() as u32;
    b.gpu.image(ImageInfo::texture(Format::R8G8B8A8_UNORM, side, side))
}

fn copy_buffer(b: &Bench) -> Case<'_> {
    let data = random_words(1, words(b));
    let (from, to) = (b.gpu.buffer(&data), b.gpu.zeroed_buffer(4 * words(b)));
    b.case(|cmd| cmd.copy(&from, &to)).bytes(2 * to.size).check(move || expect_equal(to.read(), |i| data[i]))
}

fn fill_buffer(b: &Bench) -> Case<'_> {
    let to = b.gpu.zeroed_buffer(4 * words(b));
    b.case(|cmd| cmd.fill(&to, 0x0102_0304)).bytes(to.size).check(move || expect_equal(to.read(), |_| 0x0102_0304u32))
}

fn clear_image(b: &Bench) -> Case<'_> {
    clear(b, words(b))
}

/// It fits in a large cache.
fn clear_smaller_image(b: &Bench) -> Case<'_> {
    clear(b, words(b) / 4)
}

fn clear(b: &Bench, texels: usize) -> Case<'_> {
    let image = image_of(b, texels);
    let case = b.case(|cmd| cmd.clear(&image, [1.0, 0.0, 0.2, 1.0])).bytes(4 * texels);
    case.check(move || expect_equal(b.gpu.download(&image), |_| [255u8, 0, 51, 255]))
}

fn upload_image(b: &Bench) -> Case<'_> {
    let (data, image) = (random_words(1, words(b)), image(b));
    let from = b.gpu.buffer(&data);
    let case = b.case(|cmd| cmd.copy_to_image(&from, &image)).bytes(2 * from.size);
    case.check(move || expect_equal(b.gpu.download(&image), |i| data[i]))
}

fn read_image(b: &Bench) -> Case<'_> {
    let (data, image, to) = (random_words(1, words(b)), image(b), b.gpu.zeroed_buffer(4 * words(b)));
    b.gpu.run(|cmd| cmd.copy_to_image(&b.gpu.buffer(&data), &image));
    b.case(|cmd| cmd.copy_from_image(&image, &to))
        .bytes(2 * to.size)
        .check(move || expect_equal(to.read(), |i| data[i]))
}

/// Clears a swapchain's image and shows it in an X window, whose server copies it.
fn present(b: &Bench) -> Case<'_> {
    let pixel = |blue: u8| 0xff_0000 | u32::from(blue);
    let extent = vk::Extent2D { width: 1920, height: 1080 };
    let window = Rc::new(Window::new(&[], extent));
    // The swapchain must go before its window does.
    let shown = (window.swapchain(&b.gpu), window.clone());
    let blue = Rc::new(Cell::new(0u8));
    let all =
        vk::ImageSubresourceRange::default().aspect_mask(vk::ImageAspectFlags::COLOR).level_count(1).layer_count(1);
    let last_blue = blue.clone();
    let step = move || {
        let (swapchain, window) = &shown;
        blue.set(blue.get().wrapping_add(1));
        let color = vk::ClearColorValue { float32: [1.0, 0.0, f32::from(blue.get()) / 255.0, 1.0] };
        // SAFETY: the image is acquired.
        let clear = |cmd: &Recorder, image| unsafe {
            b.gpu.device.cmd_clear_color_image(cmd.handle, image, vk::ImageLayout::GENERAL, &color, &[all]);
        };
        swapchain.show(clear).expect("cannot present");
        // A driver may show the frame from a thread of its own.
        assert!((0..10_000).any(|_| window.corner(1, 1) == [pixel(blue.get())]), "the frame is never shown");
    };
    let bytes = 3 * 4 * extent.width * extent.height;
    Case::new(step).bytes(bytes as usize).check(move || expect_equal(window.pixels(), |_| pixel(last_blue.get())))
}

fn create_device(_: &Bench) -> Case<'_> {
    Case::new(|| drop(Gpu::new(loader(), Options::default())))
}

fn repeat(case: Case) -> Case {
    Case { step: Box::new(move || (0..REPEATS).for_each(|_| (case.step)())), ..case }
}

fn submit_x1000(b: &Bench) -> Case<'_> {
    repeat(b.case(|_| {}))
}

fn dispatch_x1000(b: &Bench) -> Case<'_> {
    let data = b.gpu.zeroed_buffer(256);
    let add = b.compute(&glsl!("increment".comp), &[Storage(&data)]);
    let case = b.case(|cmd| {
        cmd.fill(&data, 0);
        cmd.push(&add, &[7u32]);
        cmd.dispatch(&add, [1; 3]);
    });
    repeat(case).check(move || expect_equal(data.read(), |_| 7u32))
}

fn draw_x1000(b: &Bench) -> Case<'_> {
    let frame = b.gpu.image(ImageInfo::target(Format::R8G8B8A8_UNORM, 16, 16));
    let pipeline = b.graphics(&Graphics::new(&glsl!("screen".vert), &glsl!("gradient".frag)), &[]);
    let case = b.case(|cmd| {
        cmd.render(Targets::cleared(&[&frame], None), || {
            cmd.bind(&pipeline);
            cmd.draw(3, 1);
        });
    });
    repeat(case).frame(frame)
}

fn record_x1000(b: &Bench) -> Case<'_> {
    let data = b.gpu.zeroed_buffer(256);
    let (add, commands) = (b.compute(&glsl!("increment".comp), &[Storage(&data)]), b.gpu.record(|_| {}));
    let case = Case::new(move || {
        b.gpu.record_again(&commands, |cmd| {
            for _ in 0..REPEATS {
                cmd.push(&add, &[1u32]);
                cmd.dispatch(&add, [1; 3]);
            }
        });
    });
    case.check(move || {
        b.gpu.submit(&commands);
        expect_equal(data.read(), |_| REPEATS)
    })
}

fn update_x1000(b: &Bench) -> Case<'_> {
    let (first, second) = (b.gpu.zeroed_buffer(256), b.gpu.zeroed_buffer(256));
    let add = b.compute(&glsl!("increment".comp), &[Storage(&first)]);
    // Filling in the structures would take longer than the call.
    let update = move || {
        let buffers = [vk::DescriptorBufferInfo { buffer: second.handle, offset: 0, range: vk::WHOLE_SIZE }];
        let write = vk::WriteDescriptorSet::default().descriptor_type(vk::DescriptorType::STORAGE_BUFFER);
        let writes = [write.dst_set(add.set).buffer_info(&buffers)];
        // SAFETY: the set is not in use, and its first binding is a storage buffer.
        (0..REPEATS).for_each(|_| unsafe { b.gpu.device.update_descriptor_sets(&writes, &[]) });
    };
    Case::new(update).check(move || written_through(b, &add, second))
}

/// Each call writes a whole set of three buffers and two textures.
fn update_set_x1000(b: &Bench) -> Case<'_> {
    let (first, second) = (b.gpu.zeroed_buffer(256), b.gpu.zeroed_buffer(256));
    let (image, sampler) = (image_of(b, 16), b.gpu.sampler(vk::SamplerAddressMode::REPEAT));
    let bindings =
        [Storage(&first), Storage(&first), Storage(&first), Sampled(&image, sampler), Sampled(&image, sampler)];
    let add = b.compute(&glsl!("increment".comp), &bindings);
    let update = move || {
        let buffers = [vk::DescriptorBufferInfo { buffer: second.handle, offset: 0, range: vk::WHOLE_SIZE }];
        let images =
            [vk::DescriptorImageInfo { sampler, image_view: image.view, image_layout: vk::ImageLayout::GENERAL }];
        let write = |binding, kind| {
            vk::WriteDescriptorSet::default().dst_set(add.set).dst_binding(binding).descriptor_type(kind)
        };
        let writes = [0, 1, 2, 3, 4].map(|binding| match binding {
            ..3 => write(binding, vk::DescriptorType::STORAGE_BUFFER).buffer_info(&buffers),
            _ => write(binding, vk::DescriptorType::COMBINED_IMAGE_SAMPLER).image_info(&images),
        });
        // SAFETY: the set is not in use, and its bindings are of these types.
        (0..REPEATS).for_each(|_| unsafe { b.gpu.device.update_descriptor_sets(&writes, &[]) });
    };
    Case::new(update).check(move || written_through(b, &add, second))
}

fn written_through(b: &Bench, add: &Pipeline, buffer: Buffer) -> Vec<u32> {
    b.gpu.run(|cmd| {
        cmd.push(add, &[7u32]);
        cmd.dispatch(add, [1; 3]);
    });
    expect_equal(buffer.read(), |_| 7u32)
}
