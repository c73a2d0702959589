//! Living in someone else's process: its threads, its floating-point mode and its limits.

mod memory;
mod sandbox;

use ash::vk;
use cranepipe_client::{Binding, Gpu, Graphics, ImageInfo, Targets, shader};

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
