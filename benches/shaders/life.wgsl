@group(0) @binding(0) var<storage, read> size: vec2u;
@group(0) @binding(1) var<storage, read> cells: array<u32>;
@group(0) @binding(2) var<storage, read_write> next: array<u32>;

fn cell(x: u32, y: u32) -> u32 {
    return cells[(y % size.y) * size.x + x % size.x];
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let low = id.xy + size - 1u;
    let around = cell(low.x, low.y) + cell(id.x, low.y) + cell(id.x + 1u, low.y) + cell(low.x, id.y)
        + cell(id.x + 1u, id.y) + cell(low.x, id.y + 1u) + cell(id.x, id.y + 1u) + cell(id.x + 1u, id.y + 1u);
    let at = id.y * size.x + id.x;
    switch around {
        case 2u: { next[at] = cells[at]; }
        case 3u: { next[at] = 1u; }
        default: { next[at] = 0u; }
    }
}
