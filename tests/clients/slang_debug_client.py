"""slangpy with debug information: the bounds checker reports in the terms of the Slang source."""

import os
import re
from pathlib import Path

from harness import report

os.environ.update(CRANEPIPE_CHECK="bounds", CRANEPIPE_LOG="logs")

import slangpy as spy  # noqa: E402

SHADER = """struct Particle { float4 position; float4 velocity; }

[shader("compute")] [numthreads(16, 1, 1)]
void main(uint3 id: SV_DispatchThreadID, RWStructuredBuffer<Particle> particles) {
    particles[id.x].velocity = float4(1);
}
"""

for level in [spy.SlangDebugInfoLevel.minimal, spy.SlangDebugInfoLevel.maximal]:
    device = spy.Device(type=spy.DeviceType.vulkan, compiler_options={"debug_info": level})
    particles = device.create_buffer(size=15 * 32, usage=spy.BufferUsage.unordered_access)
    module = device.load_module_from_source("drift", SHADER, "drift.slang")
    kernel = device.create_compute_kernel(device.link_program([module], [module.entry_point("main")]))
    kernel.dispatch(thread_count=[16, 1, 1], particles=particles)
    device.wait()

if device.info.adapter_name.startswith("Cranepipe"):
    logs = "".join(path.read_text() for path in Path("logs").iterdir())
    expected = r"drift.slang:\d: out-of-bounds buffer write to \S*particles\[15\].velocity: index 15, size 15"
    assert len(re.findall(expected, logs)) == 2, logs
    assert "| particles[id.x].velocity = float4(1);" in logs, logs
report(device.info.adapter_name)
