"""slangpy: an automatically differentiated kernel, against the derivative by hand."""

import numpy as np
import slangpy as spy
from harness import fastest, report, timed

COUNT = 1 << 20
SHADER = """
[Differentiable]
float wave(float x) { return sin(3 * x) * exp(-x * x); }

[shader("compute")] [numthreads(64, 1, 1)]
void main(uint3 id: SV_DispatchThreadID, StructuredBuffer<float> x, RWStructuredBuffer<float> slope) {
    slope[id.x] = fwd_diff(wave)(diffPair(x[id.x], 1.0)).d;
}
"""

device = spy.Device(type=spy.DeviceType.vulkan)
x = np.linspace(-1, 1, COUNT, dtype=np.float32)
usage = spy.BufferUsage.shader_resource | spy.BufferUsage.unordered_access
inputs, slopes = (device.create_buffer(data=x, usage=usage) for _ in range(2))
module = device.load_module_from_source("wave", SHADER)
kernel = device.create_compute_kernel(device.link_program([module], [module.entry_point("main")]))


def differentiate():
    kernel.dispatch(thread_count=[COUNT, 1, 1], x=inputs, slope=slopes)
    return slopes.to_numpy().view(np.float32)


result, cold = timed(differentiate)
np.testing.assert_allclose(result, (3 * np.cos(3 * x) - 2 * x * np.sin(3 * x)) * np.exp(-x * x), atol=3e-3)
report(device.info.adapter_name, cold, fastest(differentiate))
