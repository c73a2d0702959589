"""wgpu-py: a tiled matrix product, against numpy."""

import os

os.environ.update(CRANEPIPE_COMPAT="conformant", WGPU_BACKEND_TYPE="Vulkan")

import numpy as np
import wgpu
from harness import fastest, report, timed

SIZE = 512
SHADER = f"const N = {SIZE}u;" + """
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
var<workgroup> tile_a: array<array<f32, 16>, 16>;
var<workgroup> tile_b: array<array<f32, 16>, 16>;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) local: vec3u) {
    var sum = 0.0;
    for (var tile = 0u; tile < N; tile += 16u) {
        tile_a[local.y][local.x] = a[id.y * N + tile + local.x];
        tile_b[local.y][local.x] = b[(tile + local.y) * N + id.x];
        workgroupBarrier();
        for (var k = 0u; k < 16u; k++) {
            sum += tile_a[local.y][k] * tile_b[k][local.x];
        }
        workgroupBarrier();
    }
    c[id.y * N + id.x] = sum;
}
"""

adapter = wgpu.gpu.request_adapter_sync()
device = adapter.request_device_sync()
a, b, c = np.random.default_rng(1).standard_normal((3, SIZE, SIZE), dtype=np.float32)
buffers = [device.create_buffer_with_data(data=matrix, usage="STORAGE|COPY_SRC") for matrix in (a, b, c)]


def build():
    pipeline = device.create_compute_pipeline(layout="auto", compute={"module": device.create_shader_module(code=SHADER)})
    entries = [{"binding": index, "resource": {"buffer": buffer}} for index, buffer in enumerate(buffers)]
    return pipeline, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)


def multiply():
    encoder = device.create_command_encoder()
    compute = encoder.begin_compute_pass()
    compute.set_pipeline(pipeline)
    compute.set_bind_group(0, bindings)
    compute.dispatch_workgroups(SIZE // 16, SIZE // 16)
    compute.end()
    device.queue.submit([encoder.finish()])
    return np.frombuffer(device.queue.read_buffer(buffers[2]), np.float32).reshape(SIZE, SIZE)


(pipeline, bindings), building = timed(build)
product, first = timed(multiply)
np.testing.assert_allclose(product, a @ b, atol=1e-3)
report(adapter.info["device"], building + first, fastest(multiply))
