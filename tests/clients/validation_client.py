"""The Khronos validation layer runs on top of the driver, and finds nothing to complain of."""

import re

from harness import CACHE, output_of, report

prefix = CACHE / "lavapipe"
settings = {
    "VK_LAYER_PATH": f"{prefix}/share/vulkan/explicit_layer.d",
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LOADER_DEBUG": "layer",
    "LD_LIBRARY_PATH": f"{prefix}/lib",
}
printed = output_of(prefix / "bin/vkcube", "--c", "20", env=settings)
assert re.search(r'Insert instance layer "?VK_LAYER_KHRONOS_validation', printed), printed
assert "Validation Error" not in printed, printed
report(re.search(r"Selected GPU \d+: (.*)", printed)[1])
