"""vulkaninfo describes the device, and vkcube presents to an X window."""

from harness import only_device, output_of, report, timed

device = only_device()
printed, cold = timed(lambda: output_of("vkcube", "--c", "1"))
assert device in printed, printed
_, long = timed(lambda: output_of("vkcube", "--c", "301"))
report(device, cold, (long - cold) / 300)
