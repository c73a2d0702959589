"""Runs each client in a folder of its own, on Cranepipe and on the peers. scripts/clients sets the stage for it."""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from harness import FOLDER, LAVAPIPE_MANIFEST, LAVAPIPE_SETTINGS
from PIL import Image

ROOT = FOLDER.parent.parent
CLIENTS = sorted(path.stem.removesuffix("_client") for path in FOLDER.glob("*_client.py"))
QUICK_CLIENTS = ["tools", "wgpu"]
TIMEOUT_SECONDS = 600
# Drivers may differ on the edges of triangles and in the last bits of filtering.
CHANNEL_TOLERANCE = 8
DIFFERING_PIXEL_SHARE = 0.01


@dataclass
class Driver:
    name: str
    device: str
    manifest: Path
    settings: dict = field(default_factory=dict)


LAVAPIPE = Driver("lavapipe", "llvmpipe", LAVAPIPE_MANIFEST, LAVAPIPE_SETTINGS)
PEERS = [
    LAVAPIPE,
    Driver("lavapipe-512", "llvmpipe", LAVAPIPE_MANIFEST, {**LAVAPIPE_SETTINGS, "LP_NATIVE_VECTOR_WIDTH": "512"}),
    Driver("SwiftShader", "SwiftShader", Path("/usr/lib/chromium/vk_swiftshader_icd.json")),
]


class Failure(Exception):
    pass


def run(client, driver, output):
    """The client's report, and the folder with its log and picture."""
    folder = output / client / driver.name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    settings = {"VK_DRIVER_FILES": str(driver.manifest), "MESA_SHADER_CACHE_DISABLE": "true", **driver.settings}
    with open(folder / "log.txt", "w") as log:
        command, environment = [sys.executable, FOLDER / f"{client}_client.py"], {**os.environ, **settings}
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True)
    try:
        process.wait(TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise Failure(f"timed out, see {log.name}") from None
    finally:
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
    if process.returncode != 0:
        raise Failure(f"exit status {process.returncode}, see {log.name}")
    report = json.loads((folder / "report.json").read_text())
    if driver.device not in report["device"]:
        raise Failure(f"ran on {report['device']}")
    return report, folder


def compare_pictures(picture, reference):
    ours, theirs = (np.asarray(Image.open(path).convert("RGB"), dtype=int) for path in (picture, reference))
    if theirs.std(axis=(0, 1)).max() < 5:
        raise Failure(f"{reference} is blank")
    share = (abs(ours - theirs).max(axis=2) > CHANNEL_TOLERANCE).mean()
    if share > DIFFERING_PIXEL_SHARE:
        raise Failure(f"{share:.1%} of {picture} differs from {reference}")


def times(report):
    return " / ".join(f"{1000 * report[key]:.1f}" if report[key] else "-" for key in ("cold", "steady"))


def check(client, driver, peers, output):
    """One row of the table."""
    report, folder = run(client, driver, output)
    row = [times(report)]
    for peer in peers:
        try:
            row.append(times(run(client, peer, output)[0]))
        except Failure:
            row.append("fails")
    if (folder / "picture.png").exists():
        reference = output / client / LAVAPIPE.name / "picture.png"
        if not peers:
            run(client, LAVAPIPE, output)
        compare_pictures(folder / "picture.png", reference)
    return row


def main():
    parser = argparse.ArgumentParser(prog="scripts/clients")
    parser.add_argument("clients", nargs="*", help=f"any of {', '.join(CLIENTS)} (default: all)")
    parser.add_argument("--quick", action="store_true", help=f"only {' and '.join(QUICK_CLIENTS)}")
    parser.add_argument("--peers", action="store_true", help="time the peers too")
    parser.add_argument("--driver", type=Path, default=ROOT / "vk_icd.json", metavar="MANIFEST")
    parser.add_argument("--output", type=Path, default=ROOT / "target/clients", metavar="FOLDER")
    arguments = parser.parse_args()
    if unknown := set(arguments.clients) - set(CLIENTS):
        parser.error(f"no such client: {', '.join(unknown)}")
    driver = Driver("Cranepipe", "Cranepipe", arguments.driver.resolve())
    peers = PEERS if arguments.peers else []
    print("| Client (cold / steady, ms) |", " | ".join(each.name for each in [driver, *peers]), "|")
    print("|---|" + "--:|" * (1 + len(peers)))
    failed = False
    for client in arguments.clients or (QUICK_CLIENTS if arguments.quick else CLIENTS):
        try:
            row = check(client, driver, peers, arguments.output.resolve())
        except (Failure, FileNotFoundError) as failure:
            row, failed = [f"FAILED: {failure}"], True
        print("|", client, "|", " | ".join(row), "|", flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main())
