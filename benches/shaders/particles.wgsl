struct Particle { position: vec3f, age: f32, velocity: vec3f, mass: f32 }
@group(0) @binding(0) var<storage, read> before: array<Particle>;
@group(0) @binding(1) var<storage, read_write> after: array<Particle>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if (id.x >= arrayLength(&before)) { return; }
    var particle = before[id.x];
    particle.velocity = particle.velocity * 0.99 - particle.position * 0.01;
    particle.position += particle.velocity * 0.1;
    particle.age += 0.1;
    after[id.x] = particle;
}
