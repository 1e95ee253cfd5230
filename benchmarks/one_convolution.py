"""Time one layer of ResNet-50 through CuPy 13's cuDNN module. docs/faster.md runs this with and without plans."""

import time

import cupy
import cupy.cudnn

_CALLS = 5000


def main() -> None:
    x = cupy.ones((1, 64, 56, 56), cupy.float32)
    w = cupy.ones((64, 64, 3, 3), cupy.float32)
    y = cupy.empty_like(x)

    def seconds_for_a_call() -> float:
        start = time.perf_counter()
        for _ in range(_CALLS):
            cupy.cudnn.convolution_forward(
                x, w, None, y, (1, 1), (1, 1), (1, 1), 1, auto_tune=False, tensor_core="auto"
            )
        cupy.cuda.Device().synchronize()
        return (time.perf_counter() - start) / _CALLS

    seconds_for_a_call()  # The first calls load cuDNN and choose a plan.
    print(f"{seconds_for_a_call() * 1e6:.0f} µs for each convolution")


if __name__ == "__main__":
    main()
