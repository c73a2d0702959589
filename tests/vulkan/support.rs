//! Devices, and processes with settings of their own.

use std::process::Command;

use cranepipe_client::{Binding, Gpu, Options, shader};

const CHILD_MARKER: &str = "CRANEPIPE_TEST_CHILD";

pub fn gpu_with(options: Options) -> Gpu {
    Gpu::new(cranepipe::api::in_process(), options)
}

pub fn gpu() -> Gpu {
    gpu_with(Options::default())
}

/// A device whose debug messages are kept for `take_messages`.
pub fn listening_gpu() -> Gpu {
    gpu_with(Options { messenger: true, ..Options::default() })
}

/// Compiles a compute shader, given without its `#version` line.
pub fn compute_shader(source: &str) -> Vec<u32> {
    shader::glsl("comp", &format!("#version 460\n{source}"))
}

/// Runs a compute shader that sees `data` as `uint data[]`, and returns what it leaves there.
pub fn run_on_words(source: &str, data: &[u32], groups: [u32; 3]) -> Vec<u32> {
    let gpu = gpu();
    let buffer = gpu.buffer(data);
    let code = compute_shader(&format!("layout(binding = 0) buffer Data {{ uint data[]; }};\n{source}"));
    let pipeline = gpu.compute(&code, &[Binding::Storage(&buffer)]);
    gpu.run(|cmd| cmd.dispatch(&pipeline, groups));
    buffer.read()
}

/// The driver reads its variables once, so `body` runs in a new process, which must succeed. Returns its stderr.
///
/// The child runs the calling test up to this call and exits after `body`. Earlier calls return nothing there, so
/// assert on stderr only after the last.
pub fn in_child(variables: &[(&str, &str)], body: impl FnOnce()) -> String {
    thread_local!(static CALLS: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });
    let call = CALLS.replace(CALLS.get() + 1).to_string();
    match std::env::var(CHILD_MARKER) {
        Ok(wanted) if wanted == call => {
            body();
            std::process::exit(0);
        }
        Ok(_) => return String::new(),
        Err(_) => {}
    }
    let test = std::thread::current().name().expect("tests run on named threads").to_owned();
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child
        .args([&test, "--exact", "--nocapture"])
        .env(CHILD_MARKER, call)
        .envs(variables.to_vec())
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "with {variables:?}: {}\n{stderr}", output.status);
    stderr
}

/// Runs `body` at each vector width that the CPU has, and fails if a shader loses its widening.
pub fn at_every_width(body: impl Fn()) {
    for (bits, threads) in [("128", "1"), ("256", "64"), ("512", "2")] {
        let stderr = in_child(&[("CRANEPIPE_SIMD", bits), ("CRANEPIPE_THREADS", threads)], &body);
        assert!(!stderr.contains("lost widening"), "{stderr}");
    }
}
