//! Living in someone else's process: its threads, its floating-point mode and its limits.

use ash::vk;
use cranepipe_client::{Binding, Gpu};

use crate::support::{compute_shader, gpu, in_child, listening_gpu};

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

/// A figure of this process, in the units of `/proc/self/status`.
fn status(name: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

/// Lets the address space grow by this many bytes at most.
fn allow_growth(bytes: u64) {
    let limit = libc::rlimit { rlim_cur: (status("VmSize") << 10) + bytes, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the pointer is to a live `rlimit`.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
}

#[test]
fn sixteen_threads_with_small_stacks_create_record_and_submit_at_once() {
    let (gpu, code) = (gpu(), summing_shader());
    std::thread::scope(|scope| {
        for _ in 0..16 {
            let thread = std::thread::Builder::new().stack_size(256 << 10);
            thread.spawn_scoped(scope, || (0..4).for_each(|_| assert_sums(&gpu, &code))).unwrap();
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
    in_child(&[], || {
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

/// Makes every later request for executable memory fail, as a hardened service's policy does.
fn ban_executable_memory() {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};
    let step = |code: u32, k: u32, jt, jf| libc::sock_filter { code: code as u16, jt, jf, k };
    let protection = std::mem::offset_of!(libc::seccomp_data, args) + 2 * size_of::<u64>();
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, std::mem::offset_of!(libc::seccomp_data, nr) as u32, 0, 0),
        step(BPF_JMP | BPF_JEQ, libc::SYS_mprotect as u32, 1, 0),
        step(BPF_JMP | BPF_JEQ, libc::SYS_mmap as u32, 0, 3),
        step(BPF_LD | BPF_W | BPF_ABS, protection as u32, 0, 0),
        step(BPF_JMP | BPF_JSET, libc::PROT_EXEC as u32, 0, 1),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0),
    ];
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the program is live, and the kernel copies it.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1u64, 0u64, 0u64, 0u64), 0);
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, u64::from(libc::SECCOMP_MODE_FILTER), &program), 0);
    }
}

#[test]
fn a_ban_on_executable_memory_fails_the_pipeline_and_spares_the_device() {
    in_child(&[], || {
        let (gpu, code) = (listening_gpu(), summing_shader());
        ban_executable_memory();
        assert_eq!(gpu.try_compute(&code, &[], |info| info).err(), Some(vk::Result::ERROR_OUT_OF_HOST_MEMORY));
        assert!(gpu.take_messages().iter().any(|message| message.text.contains("no executable memory")));
        let buffer = gpu.buffer(&[0u32]);
        gpu.run(|cmd| cmd.fill(&buffer, 3));
        assert_eq!(buffer.read::<u32>(), [3]);
    });
}
