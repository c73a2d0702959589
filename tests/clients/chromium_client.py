"""Chromium: three.js renders through WebGL and ANGLE."""

import json
import os
import re
import shutil
from base64 import b64decode
from pathlib import Path

from harness import CACHE, FOLDER, output_of, report

FLAGS = """--enable-gpu --use-angle=vulkan --ignore-gpu-blocklist --disable-vulkan-surface --headless --no-first-run
--disable-quic --disable-background-networking --disable-component-update --disable-sync --disable-gpu-watchdog
--allow-file-access-from-files --user-data-dir=profile --dump-dom""".split()

Path("three").symlink_to(CACHE / "clients/node/node_modules/three/build")
for name in "chromium.html", "scene.mjs":
    shutil.copy(FOLDER / name, name)
as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
page = output_of("chromium", *FLAGS, *as_root, Path("chromium.html").resolve().as_uri())
body = re.search(r"<body>(\{.*\})", page)
assert body, page
result = json.loads(body[1])
Path("picture.png").write_bytes(b64decode(result.pop("picture").split(",")[1]))
report(**result)
