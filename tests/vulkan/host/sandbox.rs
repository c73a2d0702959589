//! A process under a seccomp filter.

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};

use super::*;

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
