//! A process that is at the limit of its address space.

use super::*;

#[test]
fn memory_past_the_process_limit_is_refused() {
    in_child(&[], || {
        let (gpu, code) = (gpu(), summing_shader());
        allow_growth(512 << 20);
        // SAFETY: the device is live.
        let memory =
            unsafe { gpu.device.allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(1 << 30), None) };
        assert_eq!(memory, Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
        assert_sums(&gpu, &code);
    });
}

/// Runs `body` in a process of its own, whose threads have all started and share one heap.
fn with_little_memory(body: impl FnOnce(&Gpu)) -> String {
    in_child(&[("MALLOC_ARENA_MAX", "1"), ("CRANEPIPE_THREADS", "2")], || {
        let gpu = listening_gpu();
        assert_sums(&gpu, &summing_shader());
        body(&gpu);
    })
}

#[test]
fn a_command_buffer_past_the_process_limit_fails_to_end() {
    with_little_memory(|gpu| {
        let (code, buffer, commands) = (summing_shader(), gpu.zeroed_buffer(1 << 16), gpu.record(|_| {}));
        let (device, cmd) = (&gpu.device, commands.handle);
        allow_growth(32 << 20);
        let data = vec![0; 1 << 16];
        // The arena, the list of commands, copies of the graphics state and boxes each run out in turn.
        for (kind, count) in [(0, 1000), (1, 500_000), (2, 50_000), (3, 100_000)] {
            // SAFETY: the command buffer is not pending and never runs, and the buffer holds each update.
            unsafe {
                device.begin_command_buffer(cmd, &Default::default()).unwrap();
                (0..count).for_each(|index| match kind {
                    0 => device.cmd_update_buffer(cmd, buffer.handle, 0, &data),
                    1 => device.cmd_update_buffer(cmd, buffer.handle, 0, &data[..4]),
                    2 => {
                        device.cmd_set_line_width(cmd, index as f32);
                        device.cmd_draw(cmd, 3, 1, 0, 0);
                    }
                    _ => device.cmd_begin_rendering(cmd, &Default::default()),
                });
                assert_eq!(device.end_command_buffer(cmd), Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY), "{kind}");
            }
        }
        assert_sums(gpu, &code);
    });
}

#[test]
fn many_small_command_buffers_fail_to_end_before_they_take_the_headroom() {
    with_little_memory(|gpu| {
        let (buffer, data) = (gpu.zeroed_buffer(1 << 16), vec![0; 1 << 15]);
        let all = Vec::from_iter((0..1000).map(|_| gpu.record(|_| {})));
        allow_growth(16 << 20);
        let before = status("VmRSS");
        // SAFETY: no command buffer is pending or ever runs, and the buffer holds the update.
        let failure = all.iter().find_map(|commands| unsafe {
            gpu.device.begin_command_buffer(commands.handle, &Default::default()).unwrap();
            gpu.device.cmd_update_buffer(commands.handle, buffer.handle, 0, &data);
            gpu.device.end_command_buffer(commands.handle).err()
        });
        assert_eq!(failure, Some(vk::Result::ERROR_OUT_OF_HOST_MEMORY));
        assert!(status("VmRSS") < before + (16 << 10));
    });
}

#[test]
fn a_caller_with_a_small_stack_gets_a_larger_one_from_the_headroom() {
    with_little_memory(|gpu| {
        let buffer = gpu.zeroed_buffer(4);
        // SAFETY: the command buffer is recording, and the buffer holds the word.
        let commands = gpu.record(|cmd| unsafe { gpu.device.cmd_fill_buffer(cmd.handle, buffer.handle, 0, 4, 7) });
        let submit = || {
            allow_growth(1 << 20);
            assert_eq!(gpu.try_submit(&commands), Ok(()));
        };
        std::thread::scope(|scope| _ = std::thread::Builder::new().stack_size(256 << 10).spawn_scoped(scope, submit));
        assert_eq!(buffer.read::<u32>(), [7]);
    });
}

/// Inlines to 2 to the power of `depth` calls.
fn doubling(name: &str, depth: u32) -> Vec<u32> {
    let call = |level: u32| format!("uint f{}(uint x) {{ return f{level}(f{level}(x) ^ 5); }}\n", level + 1);
    let calls: String = (0..depth).map(call).collect();
    let first = "uint f0(uint x) { return x * x + (x >> 3); }";
    debug_shader(name, "-g0", &format!("{first}\n{calls}void main() {{ data[0] = f{depth}(data[0]); }}"))
}

#[test]
fn a_shader_past_the_process_limit_is_refused() {
    with_little_memory(|gpu| {
        let private = "layout(local_size_x = 1024) in;
            void main() { uint own[65536]; own[data[0]] = 1; barrier(); data[1] = own[data[2]]; }";
        let cases = [
            (vec![0; 8 << 20], "a copy of"),
            (doubling("a.comp", 15), "the module needs"),
            (doubling("a.comp", 11), "to compile"),
            (debug_shader("a.comp", "-g0", private), "private and shared variables"),
        ];
        let (code, buffer) = (summing_shader(), gpu.zeroed_buffer(16));
        let vertex = doubling("a.vert", 11);
        allow_growth(24 << 20);
        let created = gpu.try_graphics(&Graphics::new(&vertex, &[]), &[Binding::Storage(&buffer)]);
        assert_eq!(created.err(), Some(vk::Result::ERROR_OUT_OF_HOST_MEMORY));
        for (words, cause) in &cases {
            let created = gpu.try_compute(words, &[Binding::Storage(&buffer)], |info| info);
            assert_eq!(created.err(), Some(vk::Result::ERROR_OUT_OF_HOST_MEMORY), "{cause}");
            assert_contains(&texts(gpu, "ERROR").concat(), &[cause]);
        }
        assert_sums(gpu, &code);
    });
}

#[test]
fn a_dispatch_runs_although_no_thread_can_get_scratch() {
    with_little_memory(|gpu| {
        // Each workgroup takes 64 MiB, and waits for the one before it.
        let source = "layout(local_size_x = 256) in; void main() {
            uint own[65536], group = gl_WorkGroupID.x;
            own[data[0]] = group;
            while (atomicOr(data[1], 0) != group) {}
            barrier();
            if (gl_LocalInvocationIndex == 0) atomicExchange(data[1], own[data[2]] + 1);
        }";
        let buffer = gpu.zeroed_buffer(16);
        let pipeline = gpu.compute(&debug_shader("a.comp", "-g0", source), &[Binding::Storage(&buffer)]);
        allow_growth(8 << 20);
        gpu.run(|cmd| cmd.dispatch(&pipeline, [4, 1, 1]));
        assert_eq!(buffer.read::<u32>()[1], 4);
    });
}

#[test]
fn geometry_takes_the_headroom_and_only_past_that_loses_the_device() {
    with_little_memory(|gpu| {
        let compile = |stage, source| shader::glsl(stage, &format!("#version 460\n{source}"));
        let control = "layout(vertices = 1) out; void main() {
            gl_TessLevelInner = float[](64, 64); gl_TessLevelOuter = float[](64, 64, 64, 64); }";
        let evaluation = "layout(quads, point_mode) in; void main() { gl_Position = vec4(gl_TessCoord, 1); }";
        let (control, evaluation) = (compile("tesc", control), compile("tese", evaluation));
        let vertex = compile("vert", "void main() {}");
        let fragment = compile("frag", "layout(location = 0) out vec4 color; void main() { color = vec4(1); }");
        let other_stages = &[
            (vk::ShaderStageFlags::TESSELLATION_CONTROL, &control[..]),
            (vk::ShaderStageFlags::TESSELLATION_EVALUATION, &evaluation[..]),
        ];
        let (topology, plain) = (vk::PrimitiveTopology::PATCH_LIST, Graphics::new(&vertex, &fragment));
        let pipeline = gpu.graphics(&Graphics { other_stages, topology, patch_size: 1, ..plain }, &[]);
        draw_once(gpu, &pipeline, 1, 1).unwrap();
        allow_growth(1 << 20);
        assert_eq!(draw_once(gpu, &pipeline, 8, 1), Ok(()));
        allow_growth(0);
        assert_eq!(draw_once(gpu, &pipeline, 256, 1), Err(vk::Result::ERROR_DEVICE_LOST));
        assert_contains(&texts(gpu, "ERROR").concat(), &["OUT_OF_HOST_MEMORY"]);
    });
}

#[test]
fn a_draw_that_meets_a_full_heap_is_refused_and_runs_once_there_is_room() {
    with_little_memory(|gpu| {
        let buffer = gpu.zeroed_buffer(16);
        let pipeline = gpu.graphics(&Graphics::new(&doubling("a.vert", 11), &[]), &[Binding::Storage(&buffer)]);
        allow_growth(24 << 20);
        assert_eq!(draw_once(gpu, &pipeline, 3, 1), Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY));
        allow_growth(1 << 30);
        assert_eq!(draw_once(gpu, &pipeline, 3, 1), Ok(()));
    });
}

#[test]
fn a_kernel_for_a_new_kind_of_image_is_compiled_in_the_headroom() {
    with_little_memory(|gpu| {
        let code = compute_shader(
            "layout(binding = 0) buffer B { vec4 texel; }; layout(binding = 1) uniform sampler2D image;
            void main() { texel = textureLod(image, vec2(0.5), 0); }",
        );
        let (buffer, sampler) = (gpu.zeroed_buffer(16), gpu.sampler(vk::SamplerAddressMode::REPEAT));
        let formats = [vk::Format::R32_SFLOAT, vk::Format::R8G8B8A8_UNORM];
        let images = formats.map(|format| gpu.texture(ImageInfo::texture(format, 4, 4), &[0xff00_ff00u32; 16]));
        let [first, second] = images.each_ref().map(|it| [Binding::Storage(&buffer), Binding::Sampled(it, sampler)]);
        let pipeline = gpu.compute(&code, &first);
        gpu.run(|cmd| cmd.dispatch(&pipeline, [1; 3]));
        let commands = gpu.record(|cmd| cmd.dispatch(&gpu.rebind(&pipeline, &second), [1; 3]));
        drop(listening_gpu());
        allow_growth(0);
        // What the heap holds free would otherwise be enough.
        let block = || Some(Vec::<u8>::new()).and_then(|mut it| it.try_reserve_exact(4 << 20).ok().map(|()| it));
        let _taken = [(); 64].map(|()| block());
        assert_eq!(gpu.try_submit(&commands), Ok(()));
        assert_eq!(buffer.read::<f32>(), [0.0, 1.0, 0.0, 1.0]);
    });
}

/// `PIPELINE_COUNT=100000` makes more.
#[test]
fn destroyed_pipelines_give_their_memory_back() {
    let count: u32 = std::env::var("PIPELINE_COUNT").map_or(50, |text| text.parse().unwrap());
    let report = in_child(&[("CRANEPIPE_THREADS", "2")], || {
        let (gpu, source) = (gpu(), "layout(constant_id = 0) const uint N = 0; void main() { data[0] += N; }");
        let (code, buffer) = (debug_shader("a.comp", "-g0", source), gpu.zeroed_buffer(4));
        let layout = gpu.compute(&code, &[Binding::Storage(&buffer)]).layout;
        let stage = gpu.stage(vk::ShaderStageFlags::COMPUTE, &code).unwrap();
        let create = |number: u32| {
            let (entries, data) = ([vk::SpecializationMapEntry::default().size(4)], number.to_ne_bytes());
            let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
            let info = vk::ComputePipelineCreateInfo::default().stage(stage.specialization_info(&constants));
            // SAFETY: the module and the layout are live.
            unsafe { gpu.device.create_compute_pipelines(Default::default(), &[info.layout(layout)], None) }.unwrap()[0]
        };
        let usage = || (status("VmRSS"), mappings());
        let (before, pipelines, alive) = (usage(), Vec::from_iter((0..count).map(create)), usage());
        // SAFETY: nothing uses them.
        pipelines.into_iter().for_each(|pipeline| unsafe { gpu.device.destroy_pipeline(pipeline, None) });
        let after = usage();
        eprintln!("{count} pipelines: resident KiB and mappings were {before:?}, {alive:?} alive and {after:?} after");
        assert!(after.0 <= before.0 + (32 << 10) && after.1 <= before.1 + 16);
    });
    print!("{report}");
}
