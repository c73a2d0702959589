"""piglit over Zink: no test of a random sample fails that passes over lavapipe. PIGLIT_SEED picks the sample."""

import ast
import gzip
import os
import random
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

from harness import LAVAPIPE_MANIFEST, LAVAPIPE_SETTINGS, ZINK_SETTINGS, output_of, report, timed

SAMPLE_PER_PROFILE = 150
TIMEOUT_SECONDS = 120
PIGLIT = next(Path("/usr/lib").glob("*/piglit"))

os.environ.update(ZINK_SETTINGS, PIGLIT_PLATFORM="glx", PIGLIT_SOURCE_DIR=str(PIGLIT))


def sample(profile):
    with gzip.open(PIGLIT / f"tests/{profile}.xml.gz") as file:
        options = ElementTree.parse(file).findall("Test/option[@name='command']")
    commands = [ast.literal_eval(option.get("value")) for option in options]
    commands = [[str(PIGLIT / "bin" / program), *arguments, "-auto", "-fbo"] for program, *arguments in commands]
    installed = [command for command in commands if os.path.exists(command[0])]
    return random.Random(os.environ.get("PIGLIT_SEED", "1")).sample(installed, SAMPLE_PER_PROFILE)


def outcome(command, settings=None):
    environment = {**os.environ, **(settings or {})}
    try:
        done = subprocess.run(command, cwd=PIGLIT, env=environment, capture_output=True, timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        return "timeout"
    verdicts = re.findall(rb'PIGLIT: \{"result": "(\w+)"', done.stdout)
    return verdicts[-1].decode() if verdicts and done.returncode >= 0 else "crash"


commands = [*sample("quick_gl"), *sample("quick_shader")]
with ThreadPoolExecutor(os.cpu_count()) as pool:
    outcomes, seconds = timed(lambda: list(pool.map(outcome, commands)))
print({each: outcomes.count(each) for each in set(outcomes)})
on_lavapipe = {"VK_DRIVER_FILES": str(LAVAPIPE_MANIFEST), **LAVAPIPE_SETTINGS}
others = [(ours, command) for ours, command in zip(outcomes, commands) if ours != "pass"]
lost = [f"{ours}: {' '.join(command)}" for ours, command in others if outcome(command, on_lavapipe) == "pass"]
assert not lost, "\n".join(["These pass only on lavapipe:", *lost])
report(re.search(r"renderer string: (zink.*)", output_of("glxinfo", "-B"))[1], seconds)
