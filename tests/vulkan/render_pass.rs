//! Render pass objects, and queries inside rendering.

use ash::vk::{self, Format};
use cranepipe_client::{Gpu, Graphics, Image, ImageInfo, Targets, shader};

use crate::support::gpu;

const AREA: vk::Rect2D =
    vk::Rect2D { offset: vk::Offset2D { x: 0, y: 0 }, extent: vk::Extent2D { width: 2, height: 2 } };

fn color(value: u32) -> vk::ClearValue {
    vk::ClearValue { color: vk::ClearColorValue { uint32: [value; 4] } }
}

/// A pass that clears `image` and has a subpass for each view mask.
fn multiview_pass(gpu: &Gpu, image: &Image, view_masks: &[u32]) -> (vk::RenderPass, vk::Framebuffer) {
    let layout = vk::ImageLayout::GENERAL;
    let attachment = vk::AttachmentDescription2::default().format(image.info.format).final_layout(layout);
    let attachments = [attachment.samples(vk::SampleCountFlags::TYPE_1).load_op(vk::AttachmentLoadOp::CLEAR)];
    let colors = [vk::AttachmentReference2::default().layout(layout)];
    let subpass = |&mask: &u32| vk::SubpassDescription2::default().color_attachments(&colors).view_mask(mask);
    let subpasses: Vec<_> = view_masks.iter().map(subpass).collect();
    let views = [image.view];
    // SAFETY: each handle was just made on this device.
    unsafe {
        let info = vk::RenderPassCreateInfo2::default().attachments(&attachments).subpasses(&subpasses);
        let pass = gpu.own(gpu.device.create_render_pass2(&info, None).unwrap(), ash::Device::destroy_render_pass);
        let info =
            vk::FramebufferCreateInfo::default().render_pass(pass).attachments(&views).width(2).height(2).layers(1);
        (pass, gpu.own(gpu.device.create_framebuffer(&info, None).unwrap(), ash::Device::destroy_framebuffer))
    }
}

#[test]
fn each_view_is_cleared_at_its_first_use_and_no_other_time() {
    let gpu = gpu();
    let image = gpu.image(ImageInfo { layers: 3, ..ImageInfo::target(Format::R32_UINT, 2, 2) });
    let (pass, framebuffer) = multiview_pass(&gpu, &image, &[0b001, 0b101]);
    let clears = [color(5)];
    let begin = vk::RenderPassBeginInfo::default().render_pass(pass).framebuffer(framebuffer).render_area(AREA);
    let mark =
        vk::ClearAttachment { aspect_mask: vk::ImageAspectFlags::COLOR, color_attachment: 0, clear_value: color(9) };
    let corner =
        vk::ClearRect { rect: vk::Extent2D { width: 1, height: 1 }.into(), base_array_layer: 0, layer_count: 1 };
    // SAFETY: the command buffer is recording, and the handles belong to its device.
    gpu.run(|cmd| unsafe {
        cmd.clear(&image, [0.0; 4]);
        cmd.device.cmd_begin_render_pass(cmd.handle, &begin.clear_values(&clears), vk::SubpassContents::INLINE);
        cmd.device.cmd_clear_attachments(cmd.handle, &[mark], &[corner]);
        cmd.device.cmd_next_subpass(cmd.handle, vk::SubpassContents::INLINE);
        cmd.device.cmd_end_render_pass(cmd.handle);
    });
    assert_eq!(gpu.download::<u32>(&image), [9, 5, 5, 5, 0, 0, 0, 0, 5, 5, 5, 5]);
}

#[test]
fn a_clear_of_many_tiles_fills_its_rectangle_whatever_came_before() {
    use vk::PrimitiveTopology as Topology;
    let gpu = gpu();
    let vertex = shader::glsl(
        "vert",
        "#version 460\nvoid main() { gl_Position = vec4(vec2(gl_VertexIndex, gl_VertexIndex / 2) * 0.1, 0, 1); }",
    );
    let fragment =
        shader::glsl("frag", "#version 460\nlayout(location = 0) out vec4 color; void main() { color = vec4(1); }");
    let image = gpu.image(ImageInfo::target(Format::R8G8B8A8_UNORM, 512, 512));
    let clear_value = vk::ClearValue { color: vk::ClearColorValue { float32: [1.0, 0.0, 0.0, 1.0] } };
    let red = vk::ClearAttachment { aspect_mask: vk::ImageAspectFlags::COLOR, color_attachment: 0, clear_value };
    let most =
        vk::ClearRect { rect: vk::Extent2D { width: 400, height: 330 }.into(), base_array_layer: 0, layer_count: 1 };
    for (topology, vertices) in [(Topology::TRIANGLE_LIST, 0), (Topology::TRIANGLE_LIST, 3), (Topology::LINE_LIST, 2)] {
        let pipeline = gpu.graphics(&Graphics { topology, ..Graphics::new(&vertex, &fragment) }, &[]);
        gpu.run(|cmd| {
            cmd.render(Targets::cleared(&[&image], None), || {
                cmd.bind(&pipeline);
                cmd.draw(vertices, 1);
                // SAFETY: a pass with this attachment is open.
                unsafe { cmd.device.cmd_clear_attachments(cmd.handle, &[red], &[most]) };
            });
        });
        let pixels = gpu.download::<[u8; 4]>(&image);
        assert_eq!(pixels.iter().filter(|&&pixel| pixel == [255, 0, 0, 255]).count(), 400 * 330);
    }
}

#[test]
fn a_query_counts_only_the_draws_inside_it() {
    let gpu = gpu();
    let vertex = "#version 460
        void main() { gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1); }";
    let fragment = "#version 460\nlayout(location = 0) out vec4 color; void main() { color = vec4(1); }";
    let pipeline = gpu.graphics(&Graphics::new(&shader::glsl("vert", vertex), &shader::glsl("frag", fragment)), &[]);
    let image = gpu.image(ImageInfo::target(Format::R8G8B8A8_UNORM, 5, 7));
    let mut samples = [0u64; 2];
    // SAFETY: each handle was just made on this device.
    unsafe {
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::OCCLUSION).query_count(2);
        let pool = gpu.own(gpu.device.create_query_pool(&info, None).unwrap(), ash::Device::destroy_query_pool);
        gpu.device.reset_query_pool(pool, 0, 2);
        gpu.run(|cmd| {
            cmd.render(Targets::cleared(&[&image], None), || {
                cmd.bind(&pipeline);
                for query in 0..2 {
                    cmd.device.cmd_begin_query(cmd.handle, pool, query, vk::QueryControlFlags::PRECISE);
                    cmd.draw(3, query + 1);
                    cmd.device.cmd_end_query(cmd.handle, pool, query);
                    cmd.draw(3, 1);
                }
            });
        });
        gpu.device.get_query_pool_results(pool, 0, &mut samples, vk::QueryResultFlags::TYPE_64).unwrap();
    }
    assert_eq!(samples, [35, 70]);
}
