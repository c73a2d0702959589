"""FFmpeg: Vulkan filters and libplacebo, against lavapipe's picture; the FFV1 encoder, against its lossless input."""

import os
import re

from harness import CACHE, output_of, report, timed

os.environ["CRANEPIPE_COMPAT"] = "plainqueue"

FFMPEG = [CACHE / "clients/ffmpeg/bin/ffmpeg", "-hide_banner", "-nostdin", "-y"]
VULKAN = ["-v", "verbose", "-init_hw_device", "vulkan=vk:0", "-filter_hw_device", "vk"]
SOURCE = ["-f", "lavfi", "-i", "testsrc2=size=640x384"]
FILTERS = (
    "format=rgba,hwupload,gblur_vulkan,hflip_vulkan,scale_vulkan=w=480:h=270,"
    "libplacebo=w=800:h=450,hwdownload,format=rgba"
)


def filtered(frames, *output):
    return output_of(*FFMPEG, *VULKAN, *SOURCE, "-vf", FILTERS, "-frames:v", str(frames), *output)


def checksum(*source):
    return output_of(*FFMPEG, "-v", "error", *source, "-frames:v", "2", "-pix_fmt", "yuv420p", "-f", "md5", "-")


printed, cold = timed(lambda: filtered(1, "picture.png"))
_, long = timed(lambda: filtered(31, "-f", "null", "-"))
encoding = ["-vf", "format=yuv420p,hwupload", "-frames:v", "2", "-c:v", "ffv1_vulkan", "-level", "3", "-coder", "1", "lossless.mkv"]
output_of(*FFMPEG, *VULKAN, *SOURCE, *encoding)
assert checksum("-i", "lossless.mkv") == checksum(*SOURCE)
report(re.search(r"Device \d+ selected: (.*)", printed)[1], cold, (long - cold) / 30)
