"""IREE: a dense layer with a tanh, against numpy."""

import re
import sys
from pathlib import Path

import numpy as np
from harness import output_of, report, timed
from iree import compiler

PROGRAM = """
!matrix = tensor<256x256xf32>
func.func @layer(%x: !matrix, %weights: !matrix, %bias: !matrix) -> !matrix {
  %sum = linalg.matmul ins(%x, %weights : !matrix, !matrix) outs(%bias : !matrix) -> !matrix
  %result = math.tanh %sum : !matrix
  return %result : !matrix
}
"""
TOOLS = Path(sys.executable).parent
CALL = ["--device=vulkan", "--module=layer.vmfb", "--function=layer", *(f"--input=@{n}.npy" for n in range(3))]

Path("layer.vmfb").write_bytes(compiler.compile_str(PROGRAM, target_backends=["vulkan-spirv"]))
x, weights, bias = inputs = np.random.default_rng(1).standard_normal((3, 256, 256), dtype=np.float32) / 4
for number, matrix in enumerate(inputs):
    np.save(f"{number}.npy", matrix)

_, cold = timed(lambda: output_of(TOOLS / "iree-run-module", *CALL, "--output=@result.npy"))
np.testing.assert_allclose(np.load("result.npy"), np.tanh(x @ weights + bias), atol=1e-3)
timing = output_of(TOOLS / "iree-benchmark-module", *CALL, "--time_unit=ms")
steady = float(re.search(r"real_time\s+([\d.]+) ms", timing)[1]) / 1000
description = output_of(TOOLS / "iree-run-module", "--dump_devices=vulkan")
report(re.search("name: (.*)", description)[1], cold, steady)
