"""ncnn: a small convolutional network, against ncnn's own CPU path. It opens the library itself, with no loader."""

import json
import os
from pathlib import Path

manifest = Path(os.environ["VK_DRIVER_FILES"])
os.environ["NCNN_VULKAN_DRIVER"] = str(manifest.parent / json.loads(manifest.read_text())["ICD"]["library_path"])

import ncnn
import numpy as np
from harness import fastest, report, timed

NETWORK = """7767517
7 7
Input input 0 1 input
Convolution stem 1 1 input a 0=32 1=3 4=1 5=1 6=864 9=1
Convolution wide 1 1 a b 0=32 1=3 4=1 5=1 6=9216 9=1
ConvolutionDepthWise depth 1 1 b c 0=32 1=3 3=2 4=1 5=1 6=288 7=32 9=1
Convolution point 1 1 c d 0=64 1=1 5=1 6=2048 9=1
Pooling pool 1 1 d e 0=1 4=1
InnerProduct classes 1 1 e output 0=16 1=1 2=1024
"""
WEIGHTS_AND_BIASES = [(864, 32), (9216, 32), (288, 32), (2048, 64), (1024, 16)]
FLOAT32_TAG = bytes(4)

random = np.random.default_rng(1)
image = random.random((3, 96, 96), dtype=np.float32)
layers = [random.standard_normal(sum(counts), dtype=np.float32) / 6 for counts in WEIGHTS_AND_BIASES]
Path("network.param").write_text(NETWORK)
Path("network.bin").write_bytes(b"".join(FLOAT32_TAG + layer.tobytes() for layer in layers))


def load(vulkan):
    network = ncnn.Net()
    network.opt.use_vulkan_compute = vulkan
    if vulkan:
        network.set_vulkan_device(0)
    assert network.load_param("network.param") == network.load_model("network.bin") == 0
    assert network.opt.use_vulkan_compute == vulkan
    return network


def infer(network):
    with network.create_extractor() as extractor:
        extractor.input("input", ncnn.Mat(image).clone())
        status, output = extractor.extract("output")
        assert status == 0
        return np.array(output)


network, loading = timed(lambda: load(vulkan=True))
result, first = timed(lambda: infer(network))
expected = infer(load(vulkan=False))
# The Vulkan path computes in 16-bit floats.
np.testing.assert_allclose(result, expected, atol=0.03 * abs(expected).max())
report(ncnn.get_gpu_info(0).device_name(), loading + first, fastest(lambda: infer(network)))
network.clear()
