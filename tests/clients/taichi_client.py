"""Taichi: heat diffusion and a reduction, against numpy."""

import os

os.environ["TI_SKIP_VERSION_CHECK"] = "ON"

import numpy as np
import taichi as ti
from harness import fastest, only_device, report, timed

SIZE, STEPS = 512, 10

ti.init(arch=ti.vulkan, enable_fallback=False, offline_cache=False)
before, after = (ti.field(ti.f32, (SIZE, SIZE)) for _ in range(2))
start = np.random.default_rng(1).random((SIZE, SIZE), dtype=np.float32)


@ti.kernel
def diffuse(source: ti.template(), target: ti.template()):
    for i, j in source:
        across = source[(i + 1) % SIZE, j] + source[(i - 1) % SIZE, j]
        target[i, j] = 0.25 * (across + source[i, (j + 1) % SIZE] + source[i, (j - 1) % SIZE])


@ti.kernel
def count_warm() -> ti.i32:
    count = 0
    for i, j in before:
        if before[i, j] > 0.5:
            count += 1
    return count


def simulate():
    before.from_numpy(start)
    for _ in range(STEPS):
        diffuse(before, after)
        diffuse(after, before)
    return before.to_numpy(), count_warm()


(heat, warm), cold = timed(simulate)
expected = start
for _ in range(2 * STEPS):
    expected = 0.25 * sum(np.roll(expected, shift, axis) for shift in (1, -1) for axis in (0, 1))
np.testing.assert_allclose(heat, expected, atol=1e-5)
assert warm == (heat > 0.5).sum()
assert ti.lang.impl.current_cfg().arch == ti.vulkan
report(only_device(), cold, fastest(simulate))
