"""vkd3d: the Direct3D 12 triangle demo, read back from the X server."""

import re
import subprocess
import time
from pathlib import Path

from harness import report, timed
from PIL import ImageGrab

DEADLINE_SECONDS = 60


def await_triangle(demo):
    deadline = time.monotonic() + DEADLINE_SECONDS
    while demo.poll() is None and time.monotonic() < deadline:
        screen = ImageGrab.grab()
        if screen.getcolors(maxcolors=1000) is None:
            return screen
        time.sleep(0.01)
    raise AssertionError("the demo drew no shaded triangle")


with subprocess.Popen(["env", "VKD3D_DEBUG=trace", "vkd3d-triangle"], stderr=open("trace.txt", "w")) as demo:
    try:
        _, cold = timed(lambda: await_triangle(demo))
        ImageGrab.grab().save("picture.png")
    finally:
        demo.kill()
report(re.search(r"Device name: (.*)", Path("trace.txt").read_text())[1], cold)
