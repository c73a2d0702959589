struct Boid { position: vec2f, velocity: vec2f }
@group(0) @binding(0) var<storage, read> before: array<Boid>;
@group(0) @binding(1) var<storage, read_write> after: array<Boid>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var me = before[id.x];
    var center = vec2f();
    var heading = vec2f();
    var away = vec2f();
    var neighbours = 0u;
    for (var i = 0u; i < arrayLength(&before); i++) {
        if (i == id.x) { continue; }
        let other = before[i];
        let gap = distance(other.position, me.position);
        if (gap < 0.1) { center += other.position; heading += other.velocity; neighbours++; }
        if (gap < 0.025) { away -= other.position - me.position; }
    }
    if (neighbours > 0u) {
        me.velocity += (center / f32(neighbours) - me.position) * 0.02 + heading / f32(neighbours) * 0.005;
    }
    me.velocity += away * 0.05;
    me.velocity = normalize(me.velocity) * min(length(me.velocity), 0.1);
    after[id.x] = Boid(me.position + me.velocity * 0.04, me.velocity);
}
