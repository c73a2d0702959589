@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(0) @binding(3) var<storage, read> n: u32;
var<workgroup> tile_a: array<array<f32, 16>, 16>;
var<workgroup> tile_b: array<array<f32, 16>, 16>;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) at: vec3u) {
    var sum = 0.0;
    for (var tile = 0u; tile < (n + 15u) / 16u; tile++) {
        let k = tile * 16u + at.xy;
        tile_a[at.y][at.x] = select(0.0, a[id.y * n + k.x], id.y < n && k.x < n);
        tile_b[at.y][at.x] = select(0.0, b[k.y * n + id.x], k.y < n && id.x < n);
        workgroupBarrier();
        for (var i = 0u; i < 16u; i++) { sum += tile_a[at.y][i] * tile_b[i][at.x]; }
        workgroupBarrier();
    }
    if (id.x < n && id.y < n) { c[id.y * n + id.x] = sum; }
}
