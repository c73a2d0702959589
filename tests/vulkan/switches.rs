//! `CRANEPIPE_DEBUG`: each switch has its effect, and none changes a result.

use cranepipe_client::Binding;

use crate::support::*;

const SOURCE: &str = "layout(local_size_x = 64) in;
void main() {
    uint id = gl_GlobalInvocationID.x, early = id * 7 + 1, sum = 0;
    for (uint i = 0; i < 3; i++) sum += data[64 + (id * id * data[id] + i) % 64] * 8;
    if (id > 9) sum += (id * 7 + 1) * early;
    data[id] = sum;
}";

fn run_and_check() {
    let gpu = gpu();
    let data = gpu.buffer(&(0..128).collect::<Vec<u32>>());
    let pipeline = gpu.compute(&debug_shader("a.comp", "-g", SOURCE), &[Binding::Storage(&data)]);
    gpu.set_name(pipeline.handle, c"sums");
    gpu.run(|cmd| cmd.dispatch(&pipeline, [1; 3]));
    let sum = |id: u32| {
        (0..3).map(|i| (64 + (id * id * id + i) % 64) * 8).sum::<u32>() + u32::from(id > 9) * (id * 7 + 1).pow(2)
    };
    assert_eq!(data.read::<u32>()[..64], (0..64).map(sum).collect::<Vec<_>>());
}

fn stderr_with(flags: &str) -> String {
    in_child(&[("CRANEPIPE_DEBUG", flags)], run_and_check)
}

#[test]
fn the_optimiser_switches_each_change_the_ir() {
    let [plain, novn, noopt, nosched] = ["ir", "ir,novn", "ir,noopt", "ir,nosched"].map(stderr_with);
    assert_contains(&plain, &["IR of compute:", "data[", "a.comp:4"]);
    assert!(novn.matches("arg(1)").count() > plain.matches("arg(1)").count(), "{novn}");
    assert!(noopt.matches("loop").count() > plain.matches("loop").count(), "{noopt}");
    assert_ne!(nosched, plain);
}

#[test]
fn listings_warnings_and_help_go_to_stderr() {
    let [asm, perfwarn, help, unknown] = ["asm", "perfwarn", "help", "fast"].map(stderr_with);
    assert_contains(&asm, &["Machine code of compute:", "; a.comp:6: data[id] = sum;", "ret"]);
    assert_contains(&perfwarn, &["performance warning: a.comp:4: this load is a gather"]);
    assert_contains(&help, &["validateir ", "nosched "]);
    assert_contains(&unknown, &["ignoring \"fast\" in CRANEPIPE_DEBUG; valid values: validateir, "]);
}

#[test]
fn the_validators_say_that_they_ran() {
    for (flag, part) in
        [("validateir", "the IR is verified after each pass"), ("validatera", "register allocation is checked")]
    {
        in_child(&[("CRANEPIPE_DEBUG", flag)], || {
            run_and_check();
            let gpu = listening_gpu();
            gpu.compute(&debug_shader("a.comp", "-g", SOURCE), &[]);
            assert_contains(&texts(&gpu, "INFO").concat(), &[part]);
        });
    }
}

#[test]
fn serial_runs_workgroups_one_after_another() {
    in_child(&[("CRANEPIPE_DEBUG", "serial"), ("CRANEPIPE_THREADS", "8")], || {
        let source =
            "void main() { uint ticket = data[0]; for (uint i = 0; i < data[1] + 9; i++) data[0] = ticket + 1; }";
        assert_eq!(dispatch(&gpu(), &debug_shader("a.comp", "-g", source), 2, 60_000), [60_000, 0]);
    });
}

#[test]
fn perf_gets_symbols_named_after_the_pipeline() {
    in_child(&[("CRANEPIPE_DEBUG", "perf")], || {
        run_and_check();
        let path = format!("/tmp/perf-{}.map", std::process::id());
        let map = std::fs::read_to_string(&path).unwrap();
        std::fs::remove_file(path).unwrap();
        assert_contains(&map, &[" cranepipe pipeline 1 \"sums\" compute\n"]);
    });
}

#[test]
fn perfwarn_points_at_divergent_descriptors() {
    let source = "#extension GL_EXT_nonuniform_qualifier : require
        layout(local_size_x = 16) in; layout(binding = 0) buffer B { uint word; } many[];
        void main() { many[nonuniformEXT(gl_LocalInvocationIndex)].word = 1; }";
    let stderr = in_child(&[("CRANEPIPE_DEBUG", "perfwarn")], || {
        assert_eq!(dispatch(&gpu(), &debug_shader("a.comp", "-g", source), 1, 1), [1]);
    });
    assert_contains(&stderr, &["performance warning: a.comp:3: divergent descriptor"]);
}
