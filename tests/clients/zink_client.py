"""Zink gives OpenGL 4.6, and glmark2 validates every scene that it has reference pixels for."""

import os
import re

from harness import ZINK_SETTINGS, output_of, report, timed

os.environ.update(ZINK_SETTINGS)

description = output_of("glxinfo", "-B")
print(description)
assert "core profile version string: 4.6" in description
validation, cold = timed(lambda: output_of("glmark2", "--validate"))
print(validation)
assert "Success" in validation and "Failure" not in validation
frame = output_of("glmark2", "--off-screen", "--benchmark", "shading:shading=phong:duration=1")
report(re.search(r"renderer string: (zink.*)", description)[1], cold, 1 / int(re.search(r"FPS: (\d+)", frame)[1]))
