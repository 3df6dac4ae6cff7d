"""Runs the plain CUDA kernels of `peers.cu`."""

import math
from pathlib import Path
from typing import Any

import cupy
import torch

from peer.timing import Tensor

# The kernels run in blocks of this many threads.
BLOCK_THREADS = 256
KERNELS = cupy.RawModule(code=(Path(__file__).parent.parent / "peers.cu").read_text())


def kernel_argument(argument: Tensor | int) -> Any:
    """Returns a tensor as its address, and a count as an `unsigned`."""
    if isinstance(argument, int):
        return cupy.uint32(argument)
    return cupy.uint64(argument.data_ptr())


def launch(name: str, output: Tensor, *arguments: Tensor | int) -> Tensor:
    """Runs a kernel of `peers.cu` with one thread for each element of `output`, and returns `output`."""
    values = tuple(kernel_argument(argument) for argument in arguments)
    blocks = math.ceil(output.numel() / BLOCK_THREADS)
    with cupy.cuda.Stream.from_external(torch.cuda.current_stream()):
        KERNELS.get_function(name)((blocks,), (BLOCK_THREADS,), values)
    return output
