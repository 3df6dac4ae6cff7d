"""Checks and times a peer, by the method of `wgsure bench`."""

import functools
import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

Tensor = Any
Timings = dict[str, float]
REPEATS = 11
# A timed run aims for this length, with at most this many calls.
RUN_MICROSECONDS = 5e3
MAX_CALLS_PER_RUN = 100
# An idle GPU reaches its highest clock within this time.
LONGEST_RISE_SECONDS = 1
# Once the clock is high, a row runs for this long before it is timed.
WARM_UP_SECONDS = 0.05
# A call that is timed on the host has fewer runs, if they have taken this long.
MAX_HOST_SECONDS = 0.5


class Precision(NamedTuple):
    """How PyTorch computes."""

    dtype: Any
    allows_tf32: bool
    # A result with a larger error, as a share of its norm, was not computed in this precision.
    max_error: float

    def select(self) -> None:
        torch.backends.cuda.matmul.allow_tf32 = self.allows_tf32
        torch.backends.cudnn.allow_tf32 = self.allows_tf32


PRECISIONS = {
    "fp32": Precision(torch.float32, allows_tf32=False, max_error=1e-4),
    "TF32": Precision(torch.float32, allows_tf32=True, max_error=3e-3),
    "f16": Precision(torch.float16, allows_tf32=False, max_error=3e-3),
}


def random(*shape: int) -> Tensor:
    """Returns values from -1 to 1."""
    return torch.rand(shape, device="cuda") * 2 - 1


def require_close(actual: Tensor, expected: Tensor, max_error: float) -> None:
    error = (actual.double() - expected).norm()
    # The test is written so that a NaN fails it.
    if not error <= max_error * expected.norm():
        raise ValueError(f"a peer is off by {error / expected.norm():.1e}, where {max_error} is allowed")


def repeat_for(seconds: float, work: Callable[[], Any]) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() <= end:
        work()
        torch.cuda.synchronize()


@functools.cache
def raise_clock() -> None:
    """Brings the clock up, once for the whole run: it stays high while a CUDA context is open."""
    square = random(2048, 2048)
    repeat_for(LONGEST_RISE_SECONDS, lambda: square @ square)


def replay_microseconds(work: Callable[[], Tensor], calls: int, repeats: int, warm_up_seconds: float) -> float:
    """Returns the median time of one call, over `repeats` replays of a graph that holds `calls` of them."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(calls):
            work()
    graph.replay()
    repeat_for(warm_up_seconds, graph.replay)
    times = []
    for _ in range(repeats):
        start = torch.cuda.Event(enable_timing=True)
        end = torch.cuda.Event(enable_timing=True)
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1e3 / calls)
    return float(statistics.median(times))


def timed(work: Callable[[], Tensor], expected: Tensor, precision: str = "fp32") -> float:
    """Checks `work`, and times it from a CUDA graph. `expected` is the start of the result along its first axis."""
    require_close(work()[: len(expected)], expected, PRECISIONS[precision].max_error)
    raise_clock()
    one_call = replay_microseconds(work, calls=1, repeats=1, warm_up_seconds=0)
    calls = max(1, min(MAX_CALLS_PER_RUN, int(RUN_MICROSECONDS / one_call)))
    return replay_microseconds(work, calls, REPEATS, WARM_UP_SECONDS)


def timed_on_host(work: Callable[[], Any], check: Callable[[Any], None]) -> float:
    """Times `work`, which starts and ends on the host, by the wall clock. `check` gets its first result."""
    raise_clock()
    check(work())
    times: list[float] = []
    while len(times) < REPEATS and sum(times) < MAX_HOST_SECONDS:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        del result
    return statistics.median_high(times) * 1e6
