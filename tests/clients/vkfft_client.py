"""VkFFT: a two-dimensional transform, against numpy."""

import re
from pathlib import Path

import numpy as np
from harness import CACHE, FOLDER, output_of, report

SIZE = 512
LIBRARIES = """vulkan glslang glslang-default-resource-limits MachineIndependent GenericCodeGen OGLCompiler OSDependent
SPIRV SPIRV-Tools-opt SPIRV-Tools"""

source, program = FOLDER / "vkfft.cpp", CACHE / "clients/vkfft"
if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
    # Debian's VkFFT spells out the limits of an older glslang than Debian's.
    header = Path("/usr/include/vkFFT.h").read_text()
    limits = "default_resource = *glslang_default_resource();"
    Path("vkFFT.h").write_text(re.sub(r"default_resource = \{.*?\} \};", limits, header, flags=re.DOTALL))
    options = ["-std=c++20", "-w", "-DVKFFT_BACKEND=0", "-I.", "-I/usr/include/glslang/Include"]
    libraries = ["-Wl,--start-group", *(f"-l{name}" for name in LIBRARIES.split()), "-Wl,--end-group"]
    output_of("g++", *options, source, *libraries, "-o", program)

signal = np.random.default_rng(1).standard_normal((SIZE, 2 * SIZE), dtype=np.float32).view(np.complex64)
signal.tofile("signal.bin")
device, cold, *steady = output_of(program, str(SIZE)).splitlines()[-7:]
np.testing.assert_allclose(np.fromfile("signal.bin", np.complex64).reshape(SIZE, SIZE), np.fft.fft2(signal), atol=0.5)
report(device, float(cold), min(map(float, steady)))
