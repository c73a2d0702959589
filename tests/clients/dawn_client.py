"""Dawn under Node.js: three.js renders through WebGPU."""

import json
import shutil
from pathlib import Path

from harness import CACHE, FOLDER, output_of, report
from PIL import Image

Path("node_modules").symlink_to(CACHE / "clients/node/node_modules")
for script in "dawn.mjs", "scene.mjs":
    shutil.copy(FOLDER / script, script)
print(output_of("node", "dawn.mjs"))
Image.frombytes("RGBA", (512, 512), Path("pixels.rgba").read_bytes()).save("picture.png")
report(**json.loads(Path("result.json").read_text()))
