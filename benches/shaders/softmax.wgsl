const COLUMNS = 1000u;
@group(0) @binding(0) var<storage, read> logits: array<f32>;
@group(0) @binding(1) var<storage, read_write> result: array<f32>;
var<workgroup> partial: array<f32, 64>;

fn combine(id: u32, value: f32, largest: bool) -> f32 {
    workgroupBarrier();
    partial[id] = value;
    for (var stride = 32u; stride > 0u; stride /= 2u) {
        workgroupBarrier();
        if (id < stride) {
            let other = partial[id + stride];
            partial[id] = select(partial[id] + other, max(partial[id], other), largest);
        }
    }
    workgroupBarrier();
    return partial[0];
}

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) id: u32) {
    let row = group.x * COLUMNS;
    var top = -1e30;
    for (var i = id; i < COLUMNS; i += 64u) { top = max(top, logits[row + i]); }
    top = combine(id, top, true);
    var sum = 0.0;
    for (var i = id; i < COLUMNS; i += 64u) { sum += exp(logits[row + i] - top); }
    sum = combine(id, sum, false);
    for (var i = id; i < COLUMNS; i += 64u) { result[row + i] = exp(logits[row + i] - top) / sum; }
}
