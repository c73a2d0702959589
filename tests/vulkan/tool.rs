//! The `cranepipe` command's `compile` and `run`.

use std::process::Command;

use cranepipe_client::{Gpu, Options, loader};

use crate::support::*;

/// The exit code, and stdout followed by stderr.
fn cranepipe(arguments: &[&str]) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_cranepipe")).args(arguments).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

fn compile(code: &[u32], options: &[&str]) -> (i32, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytemuck::cast_slice(code)).unwrap();
    cranepipe(&[&["compile", file.path().to_str().unwrap()], options].concat())
}

#[test]
fn compile_shows_statistics_and_code_for_every_stage() {
    let passes_on = "layout(location = 0) in vec4 a; layout(location = 0) out vec4 b; void main() { b = sqrt(a); }";
    let patch = "layout(location = 0) in vec4 a[]; void main() { data[0] = uint(sqrt(a[1].x)); }";
    for (file, source, name) in [
        ("a.comp", "void main() { data[0] = uint(sqrt(data[1])); }", "compute"),
        ("a.vert", passes_on, "vertex"),
        ("a.frag", passes_on, "fragment"),
        ("a.tesc", &format!("layout(vertices = 3) out; {patch}"), "tessellation control"),
        ("a.tese", &format!("layout(triangles) in; {patch}"), "tessellation evaluation"),
        ("a.geom", &format!("layout(triangles) in; layout(points, max_vertices = 1) out; {patch}"), "geometry"),
    ] {
        let (status, output) = compile(&debug_shader(file, "-g", source), &["--emit", "ir,asm"]);
        assert_contains(&output, &[&format!("main ({name})"), "code size", "IR:", "= sqrt", &format!("; {file}:1")]);
        assert_eq!(status, 0);
    }
}

#[test]
fn compile_explains_a_truncated_module() {
    let code = debug_shader("a.comp", "-g", "void main() {}");
    let (status, output) = compile(&code[..40], &[]);
    assert_contains(&output, &["error: ", "malformed SPIR-V", "at byte 0x"]);
    assert_eq!(status, 1);
}

#[test]
fn run_passes_settings_and_the_exit_status_on() {
    let script = "echo $CRANEPIPE_DEBUG $CRANEPIPE_SIMD $CRANEPIPE_TIMEOUT; exit 3";
    let arguments = ["run", "--flags", "noopt,serial", "--simd", "128", "--timeout", "2.5", "--", "sh", "-c", script];
    assert_eq!(cranepipe(&arguments), (3, "noopt,serial 128 2.5\n".to_owned()));
    assert_contains(&cranepipe(&["run", "--check", "races", "true"]).1, &["possible values: bounds, race"]);
}

#[test]
fn run_fails_with_a_summary_if_a_checker_finds_something() {
    // The application is this test, which knows that by the tool's variable.
    if std::env::var_os("CRANEPIPE_FINDINGS").is_some() {
        let code = debug_shader("a.comp", "-g", "void main() { data[gl_WorkGroupID.x] = 1; }");
        return assert_eq!(dispatch(&Gpu::new(loader(), Options::default()), &code, 2, 5), [1, 1]);
    }
    let (test, program) = (std::thread::current().name().unwrap().to_owned(), std::env::current_exe().unwrap());
    let run = |check| cranepipe(&["run", "--check", check, "--", program.to_str().unwrap(), &test, "--exact"]);
    let [(failed, summary), (passed, clean)] = ["all", "NaN, race,"].map(run);
    assert_contains(
        &summary,
        &["found 1 problem:\n  pipeline 1: a.comp:1: out-of-bounds buffer write to data[2]", "(3 times)"],
    );
    assert_contains(&clean, &["the checkers found no problems"]);
    assert_eq!((failed, passed), (1, 0));
}

#[test]
fn the_demo_prints_and_draws() {
    let picture = tempfile::NamedTempFile::new().unwrap();
    let (status, output) = cranepipe(&["demo", "--output", picture.path().to_str().unwrap()]);
    assert_contains(&output, &["Counted 78498 primes", "primes.comp:25", "22044 primes from 0 up (8.82%)"]);
    assert_eq!(status, 0);
    let mut reader = png::Decoder::new(std::io::BufReader::new(picture)).read_info().unwrap();
    let mut pixels = vec![0; 960 * 540 * 3];
    reader.next_frame(&mut pixels).unwrap();
    let strongest_channel = |x: usize, y: usize| (0..3).max_by_key(|channel| pixels[(y * 960 + x) * 3 + channel]);
    // The orange ring, the green ball and the blue ball.
    assert_eq!([(350, 200), (830, 350), (180, 270)].map(|(x, y)| strongest_channel(x, y)), [Some(0), Some(1), Some(2)]);
}
