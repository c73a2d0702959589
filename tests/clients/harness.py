"""What every client script shares. A script raises on a wrong result and ends by calling `report`."""

import json
import os
import platform
import re
import subprocess
import time
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "cranepipe"
FOLDER = Path(__file__).resolve().parent
LAVAPIPE_MANIFEST = CACHE / f"lavapipe/share/vulkan/icd.d/lvp_icd.{platform.machine()}.json"
# conda-forge's lavapipe needs newer libraries than those that Debian's programs would load first.
LAVAPIPE_LIBRARIES = ["libstdc++.so.6", "libxcb-dri3.so.0", "libxcb-present.so.0", "libdrm.so.2"]
LAVAPIPE_SETTINGS = {"LD_PRELOAD": ":".join(str(CACHE / "lavapipe/lib" / name) for name in LAVAPIPE_LIBRARIES)}
ZINK_SETTINGS = {"MESA_LOADER_DRIVER_OVERRIDE": "zink", "GALLIUM_DRIVER": "zink", "LIBGL_ALWAYS_SOFTWARE": "1"}


def timed(work):
    """The result of `work()`, and the seconds that it took."""
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start


def fastest(work, runs=5):
    return min(timed(work)[1] for _ in range(runs))


def output_of(*command, env=None):
    """Runs a program, which must succeed, and gives all that it printed."""
    environment = {**os.environ, **(env or {})}
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
    assert done.returncode == 0, f"{command[0]} exited with {done.returncode}:\n{done.stdout[-2000:]}"
    return done.stdout


def only_device():
    """The name of the one device that the loader offers."""
    (name,) = re.findall(r"deviceName\s+= (.*)", output_of("vulkaninfo"))
    return name


def report(device, cold=None, steady=None):
    """`device` is the client's own word on where it ran. A picture left in picture.png is compared with lavapipe's."""
    Path("report.json").write_text(json.dumps({"device": device, "cold": cold, "steady": steady}))
