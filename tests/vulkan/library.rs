//! The shared library, as the Vulkan loader and real applications meet it.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use cranepipe_client::{Gpu, Options, loader};
use cranepipe_display::Server;

use crate::support::{heap, in_child, mappings};

/// `cargo test` does not build the library, so it is built here and is never stale.
static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--lib"]).current_dir(env!("CARGO_MANIFEST_DIR"));
    output_of(cargo.args((!cfg!(debug_assertions)).then_some("--release")));
    std::env::current_exe().unwrap().parent().unwrap().with_file_name("libvulkan_cranepipe.so")
});

static MANIFEST: LazyLock<String> = LazyLock::new(|| {
    let mut manifest: serde_json::Value = serde_json::from_str(include_str!("../../vk_icd.json")).unwrap();
    manifest["ICD"]["library_path"] = LIBRARY.to_str().into();
    let path = LIBRARY.with_file_name("test_icd.json");
    let fresh = tempfile::NamedTempFile::new_in(path.parent().unwrap()).unwrap();
    serde_json::to_writer(&fresh, &manifest).unwrap();
    fresh.persist(&path).unwrap();
    path.to_str().unwrap().into()
});

/// All that a program prints. It must succeed.
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; scripts/test installs it"));
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}: {}\n{printed}", output.status);
    printed
}

fn application(name: &str) -> Command {
    let mut command = Command::new(name);
    command.env("VK_DRIVER_FILES", &*MANIFEST).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
    command
}

#[test]
fn it_exports_only_the_loaders_symbols() {
    let symbols = output_of(Command::new("nm").args(["--dynamic", "--defined-only", "-j"]).arg(&*LIBRARY));
    let expected = ["GetInstanceProcAddr", "GetPhysicalDeviceProcAddr", "NegotiateLoaderICDInterfaceVersion"];
    assert_eq!(symbols.lines().collect::<Vec<_>>(), expected.map(|name| format!("vk_icd{name}")));
}

#[test]
fn it_needs_only_the_c_runtime() {
    let headers = output_of(Command::new("objdump").arg("--private-headers").arg(&*LIBRARY));
    let needed: Vec<_> = headers.lines().filter_map(|line| Some(line.trim().strip_prefix("NEEDED")?.trim())).collect();
    let is_runtime =
        |name: &&str| ["libc.", "libm.", "libgcc_s.", "ld-linux"].iter().any(|start| name.starts_with(start));
    assert!(!needed.is_empty() && needed.iter().all(is_runtime), "{needed:?}");
}

#[test]
fn vulkaninfo_lists_the_device() {
    assert!(output_of(&mut application("vulkaninfo")).contains("= Cranepipe"));
}

#[test]
fn vkcube_runs_on_x11() {
    let (_server, display) = Server::x11(&[]);
    assert!(output_of(application("vkcube").args(["--c", "5"]).env("DISPLAY", display)).contains("Cranepipe"));
}

#[test]
fn every_frame_reaches_the_wayland_compositor() {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("wayland");
    let _server = Server::wayland(&socket);
    let mut vkcube = application("vkcube-wayland");
    let protocol = output_of(vkcube.args(["--c", "8"]).env("WAYLAND_DISPLAY", &socket).env("WAYLAND_DEBUG", "client"));
    assert_eq!(protocol.matches(".attach(wl_buffer").count(), 8, "{protocol}");
}

#[test]
fn loading_and_unloading_leaks_nothing() {
    in_child(&[("VK_DRIVER_FILES", &MANIFEST), ("VK_LOADER_LAYERS_DISABLE", "~implicit~")], || {
        let cycle = |_| {
            let gpu = Gpu::new(loader(), Options::default());
            let buffer = gpu.zeroed_buffer(4 << 20);
            gpu.run(|cmd| cmd.fill(&buffer, 7));
        };
        let count = |folder| std::fs::read_dir(folder).unwrap().count();
        (0..50).for_each(cycle);
        let before = (count("/proc/self/task"), count("/proc/self/fd"), mappings(), heap());
        (0..1000).for_each(cycle);
        // A joined thread may stay listed for a moment, and the C library keeps a few stacks and arenas for reuse.
        assert!(count("/proc/self/task") <= before.0 + 4);
        assert_eq!(count("/proc/self/fd"), before.1);
        assert!(mappings() <= before.2 + 16, "{} mappings became {}", before.2, mappings());
        assert!(heap() <= before.3 + (64 << 10), "a heap of {} bytes became {}", before.3, heap());
    });
}
