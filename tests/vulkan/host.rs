//! Living in someone else's process: its threads, its floating-point mode and its limits.

use ash::vk;
use cranepipe_client::{Binding, Gpu, Graphics, ImageInfo, Targets, shader};
use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};

use crate::support::{
    COVERING_VERTEX, assert_contains, compute_shader, debug_shader, draw_once, gpu, in_child, listening_gpu, mappings,
    status, texts,
};

/// Its loop keeps it from running inside `vkQueueSubmit`.
fn summing_shader() -> Vec<u32> {
    compute_shader(
        "layout(local_size_x = 16) in;
        layout(binding = 0) buffer B { uint data[]; };
        void main() {
            uint sum = 0;
            for (uint i = 1; i <= data[gl_GlobalInvocationID.x]; i++) sum += i;
            data[gl_GlobalInvocationID.x] = sum;
        }",
    )
}

fn assert_sums(gpu: &Gpu, code: &[u32]) {
    let buffer = gpu.buffer(&[100u32; 1024]);
    let pipeline = gpu.compute(code, &[Binding::Storage(&buffer)]);
    gpu.run(|cmd| cmd.dispatch(&pipeline, [64, 1, 1]));
    assert_eq!(buffer.read::<u32>(), [5050; 1024]);
}

/// Lets the address space grow by this many bytes at most.
fn allow_growth(bytes: u64) {
    let limit = libc::rlimit { rlim_cur: (status("VmSize") << 10) + bytes, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the pointer is to a live `rlimit`.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
}

#[test]
fn sixteen_threads_with_small_stacks_create_record_and_submit_at_once() {
    let (shared, code) = (gpu(), summing_shader());
    let vertex = debug_shader("a.vert", "-g0", COVERING_VERTEX);
    let fragment = "layout(binding = 1) uniform sampler2D image; layout(location = 0) out vec4 color;
        void main() { vec2 p = gl_FragCoord.xy; color = texture(image, p) * texture(image, -p) * texture(image, p.yx); }";
    let fragment = debug_shader("a.frag", "-g0", fragment);
    let work = |gpu: &Gpu| {
        (0..3).for_each(|_| assert_sums(gpu, &code));
        let image =
            gpu.texture(ImageInfo::texture(vk::Format::R8G8B8A8_UNORM, 4, 4).with_mips(), &[0xff00_ff00u32; 16]);
        let (unused, sampler) = (gpu.zeroed_buffer(4), gpu.sampler(vk::SamplerAddressMode::REPEAT));
        let bindings = [Binding::Storage(&unused), Binding::Sampled(&image, sampler)];
        let pipeline = gpu.graphics(&Graphics::new(&vertex, &fragment), &bindings);
        let target = gpu.image(ImageInfo::target(vk::Format::R8G8B8A8_UNORM, 100, 100));
        gpu.run(|cmd| {
            cmd.render(Targets::cleared(&[&target], None), || {
                cmd.bind(&pipeline);
                cmd.draw(3, 1);
            });
        });
        assert_eq!(gpu.download::<u32>(&target), [0xff00_ff00; 100 * 100]);
    };
    std::thread::scope(|scope| {
        for number in 0..16 {
            // Devices of their own run at the same time, and share the workers and the image routines.
            let (shared, work) = (&shared, &work);
            let run = move || if number % 4 == 0 { work(&gpu()) } else { work(shared) };
            std::thread::Builder::new().stack_size(256 << 10).spawn_scoped(scope, run).unwrap();
        }
    });
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_callers_floating_point_mode_neither_matters_nor_changes() {
    /// Rounds towards zero and flushes denormals.
    const ODD_MODE: u32 = 0xffc0;
    fn replace_mode(mode: u32) -> u32 {
        let mut old = 0u32;
        // SAFETY: the mode masks every exception, and the test does no arithmetic of its own while it is set.
        unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut old, in(reg) &mode) };
        old
    }
    let code = compute_shader(
        "layout(binding = 0) buffer B { float x[]; };
        layout(constant_id = 0) const float THREE = 3.0;
        void main() { x[0] /= x[1]; x[1] = 1.0 / THREE; x[2] *= 0.5; }",
    );
    let gpu = gpu();
    let buffer = gpu.buffer(&[1.0, 3.0, f32::MIN_POSITIVE]);
    let usual = replace_mode(ODD_MODE);
    let pipeline = gpu.compute(&code, &[Binding::Storage(&buffer)]);
    gpu.run(|cmd| cmd.dispatch(&pipeline, [1; 3]));
    assert_eq!(replace_mode(usual), ODD_MODE);
    assert_eq!(buffer.read::<f32>(), [1.0 / 3.0, 1.0 / 3.0, f32::MIN_POSITIVE / 2.0]);
}

#[test]
fn work_still_runs_when_no_thread_can_start() {
    // A new thread would otherwise take the stack of one that has ended.
    in_child(&[("GLIBC_TUNABLES", "glibc.pthread.stack_cache_size=0")], || {
        // The first device's end also ends the thread that warms the compiler.
        gpu().compute(&summing_shader(), &[]);
        let (gpu, code) = (gpu(), summing_shader());
        let threads = status("Threads");
        // Less than one thread's stack.
        allow_growth(4 << 20);
        assert_sums(&gpu, &code);
        assert_eq!(status("Threads"), threads);
    });
}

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
fn geometry_past_the_process_limit_loses_the_device() {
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
        allow_growth(16 << 20);
        assert_eq!(draw_once(gpu, &pipeline, 32, 1), Err(vk::Result::ERROR_DEVICE_LOST));
        assert_contains(&texts(gpu, "ERROR").concat(), &["OUT_OF_HOST_MEMORY"]);
    });
}

#[test]
fn without_a_temporary_folder_messages_overflow_to_stderr() {
    const SIZE: u32 = 128;
    let stderr = in_child(&[("CRANEPIPE_THREADS", "2")], || {
        let source = format!("void main() {{ debugPrintfEXT(\"{}\"); }}", "x".repeat(1000));
        let (gpu, fragment) = (listening_gpu(), debug_shader("a.frag", "-g0", &source));
        let folder = tempfile::tempdir().unwrap();
        let vertex = debug_shader("a.vert", "-g0", COVERING_VERTEX);
        let pipeline = gpu.graphics(&Graphics::new(&vertex, &fragment), &[]);
        // SAFETY: no other thread reads the environment now.
        unsafe { std::env::set_var("TMPDIR", folder.path().join("missing")) };
        draw_once(&gpu, &pipeline, 3, 1).unwrap();
        let heard = texts(&gpu, "PRINTF");
        assert!(heard.concat().len() <= 4 << 20);
        heard.iter().for_each(|text| eprintln!("printf: {text}"));
    });
    let counts = ["no temporary file", "printf: "].map(|text| stderr.matches(text).count() as u32);
    assert_eq!(counts, [1, SIZE * SIZE]);
}

fn step(code: u32, k: u32, jt: u8, jf: u8) -> libc::sock_filter {
    libc::sock_filter { code: code as u16, jt, jf, k }
}

/// Puts this thread, and those that it starts, under a seccomp filter.
fn filter_calls(steps: &mut [libc::sock_filter]) {
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the program is live, and the kernel copies it.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1u64, 0u64, 0u64, 0u64), 0);
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, u64::from(libc::SECCOMP_MODE_FILTER), &program), 0);
    }
}

/// Makes every later request for executable memory fail, as a hardened service's policy does. glslang inherits the
/// ban, so compile shaders first.
fn ban_executable_memory() {
    let protection = std::mem::offset_of!(libc::seccomp_data, args) + 2 * size_of::<u64>();
    filter_calls(&mut [
        step(BPF_LD | BPF_W | BPF_ABS, std::mem::offset_of!(libc::seccomp_data, nr) as u32, 0, 0),
        step(BPF_JMP | BPF_JEQ, libc::SYS_mprotect as u32, 1, 0),
        step(BPF_JMP | BPF_JEQ, libc::SYS_mmap as u32, 0, 3),
        step(BPF_LD | BPF_W | BPF_ABS, protection as u32, 0, 0),
        step(BPF_JMP | BPF_JSET, libc::PROT_EXEC as u32, 0, 1),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0),
    ]);
}

#[test]
fn a_service_that_may_not_set_affinities_survives() {
    in_child(&[], || {
        let code = summing_shader();
        filter_calls(&mut [
            step(BPF_LD | BPF_W | BPF_ABS, std::mem::offset_of!(libc::seccomp_data, nr) as u32, 0, 0),
            step(BPF_JMP | BPF_JEQ, libc::SYS_sched_setaffinity as u32, 0, 1),
            step(BPF_RET, libc::SECCOMP_RET_KILL_PROCESS, 0, 0),
            step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0),
        ]);
        assert_sums(&gpu(), &code);
    });
}

#[test]
fn a_ban_on_executable_memory_fails_the_pipeline_and_spares_the_device() {
    in_child(&[], || {
        let (gpu, code) = (listening_gpu(), summing_shader());
        let vertex = debug_shader("a.vert", "-g0", COVERING_VERTEX);
        ban_executable_memory();
        assert_eq!(gpu.try_compute(&code, &[], |info| info).err(), Some(vk::Result::ERROR_OUT_OF_HOST_MEMORY));
        assert!(gpu.take_messages().iter().any(|message| message.text.contains("no executable memory")));
        let created = gpu.try_graphics(&Graphics::new(&vertex, &[]), &[]);
        assert_eq!(created.err(), Some(vk::Result::ERROR_OUT_OF_HOST_MEMORY));
        let buffer = gpu.buffer(&[0u32]);
        gpu.run(|cmd| cmd.fill(&buffer, 3));
        assert_eq!(buffer.read::<u32>(), [3]);
    });
}

#[test]
fn a_ban_before_the_first_use_of_a_kernel_fails_the_submission_and_spares_the_device() {
    in_child(&[], || {
        let (gpu, vertex) = (listening_gpu(), debug_shader("a.vert", "-g0", COVERING_VERTEX));
        let fragment = debug_shader("a.frag", "-g0", "layout(location = 0) out vec4 c; void main() { c = vec4(1); }");
        let reader = compute_shader(
            "layout(binding = 0) buffer B { vec4 texel; }; layout(binding = 1) uniform sampler2D image;
            void main() { texel = textureLod(image, texel.xy, 0); }",
        );
        let [from, to] = [4, 3].map(|side| gpu.image(ImageInfo::texture(vk::Format::R8G8B8A8_UNORM, side, side)));
        let (buffer, sampler) = (gpu.zeroed_buffer(16), gpu.sampler(vk::SamplerAddressMode::REPEAT));
        let compute = gpu.compute(&reader, &[Binding::Storage(&buffer), Binding::Sampled(&from, sampler)]);
        let graphics = gpu.graphics(&Graphics::new(&vertex, &fragment), &[]);
        let commands = [gpu.record(|cmd| cmd.dispatch(&compute, [1; 3])), gpu.record(|cmd| cmd.blit(&from, 0, &to, 0))];
        ban_executable_memory();
        let refused = Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY);
        assert_eq!(commands.each_ref().map(|commands| gpu.try_submit(commands)), [refused; 2]);
        assert_eq!(draw_once(&gpu, &graphics, 3, 1), refused);
        assert_contains(&texts(&gpu, "ERROR").concat(), &["no executable memory", "nothing was submitted"]);
        gpu.run(|cmd| cmd.fill(&buffer, 3));
        assert_eq!(buffer.read::<u32>(), [3; 4]);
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
fn an_image_routine_that_cannot_be_compiled_loses_only_its_own_device() {
    in_child(&[("CRANEPIPE_THREADS", "1"), ("CRANEPIPE_DEBUG", "serial")], || {
        let (gpu, other) = (listening_gpu(), gpu());
        let code = compute_shader(
            "layout(binding = 0) buffer B { vec4 texel; }; layout(binding = 1) uniform sampler2D image;
            void main() { for (int i = 0; i < 4; i++) texel += textureLod(image, texel.xy, 0)
                + textureLod(image, texel.yz, 0) + textureLod(image, texel.zw, 0); }",
        );
        let (buffer, sampler) = (gpu.zeroed_buffer(16), gpu.sampler(vk::SamplerAddressMode::REPEAT));
        let images = [vk::Format::R32_SFLOAT, vk::Format::R8_UNORM].map(|it| gpu.image(ImageInfo::texture(it, 4, 4)));
        let [first, second] = images.each_ref().map(|it| [Binding::Storage(&buffer), Binding::Sampled(it, sampler)]);
        let pipeline = gpu.compute(&code, &first);
        gpu.run(|cmd| cmd.dispatch(&pipeline, [1; 3]));
        ban_executable_memory();
        let commands = gpu.record(|cmd| cmd.dispatch(&gpu.rebind(&pipeline, &second), [1; 3]));
        assert_eq!(gpu.try_submit(&commands), Err(vk::Result::ERROR_DEVICE_LOST));
        assert_contains(&texts(&gpu, "ERROR").concat(), &["a dispatch failed", "OUT_OF_HOST_MEMORY"]);
        let buffer = other.buffer(&[0u32]);
        other.run(|cmd| cmd.fill(&buffer, 3));
        assert_eq!(buffer.read::<u32>(), [3]);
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
