"""Times ONNX models from inputs on the host to outputs there: ours, ONNX Runtime's and PyTorch's.

    pip install onnxruntime-webgpu torch torchvision transformers onnx onnxscript
    python3 benches/onnx_peers.py TOOL FOLDER [MODEL]...

TOOL is a release build of `crates/onnx-tool`, and FOLDER is where the models are exported to.
Every side's output is checked against that of ONNX Runtime on the CPU.
"""

import argparse
import copy
import json
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch

import onnx_models
from peer.timing import PRECISIONS, repeat_for

Array = Any

WEBGPU = "WebGpuExecutionProvider"
BATCHES = (1, 32)
RUNS = 41
WARM_UP_SECONDS = 0.5
# These bound the greatest error, as a share of the largest output. Rounding to 11 bits adds up
# over the layers of a network with random weights.
MAX_ERROR = 1e-4
MAX_ROUNDED_ERROR = 5e-2


def saved(folder: Path, kind: str) -> Array:
    """Returns the input or the output of the run whose batch is 1."""
    return onnx.numpy_helper.to_array(onnx.load_tensor(folder / "test_data_set_1" / f"{kind}_0.pb"))


def require_within(error: float, is_rounded: bool, side: str) -> None:
    if not error <= (MAX_ROUNDED_ERROR if is_rounded else MAX_ERROR):
        raise ValueError(f"{side} is off by {error:.1e}")


def milliseconds(run: Callable[[], Array], expected: Array, is_rounded: bool, side: str) -> float:
    error = np.abs(run() - expected).max() / np.abs(expected).max()
    require_within(error, is_rounded, side)
    repeat_for(WARM_UP_SECONDS, run)
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def export(name: str, folder: Path) -> onnx_models.Export:
    """Saves a model in f32 and in f16. The outputs of the first are the reference of both."""
    model = onnx_models.build(name)
    if not (folder / name).exists():
        onnx_models.save_model(model, folder / name / "model.onnx", opset=None)
        onnx_models.save_runs(folder / name, model.runs)
        halved = copy.deepcopy(model)
        halved.module.half()
        halved.runs = [{key: value.half() for key, value in run.items()} for run in model.runs]
        onnx_models.save_model(halved, folder / f"{name}-f16" / "model.onnx", opset=None)
        shutil.copytree(folder / name / "test_data_set_1", folder / f"{name}-f16" / "test_data_set_0")
    return model


def time_ours(tool: Path, folder: Path, batch: int, mode: str) -> dict[str, float]:
    if mode == "f16":
        arguments = [f"{folder}-f16"]
    else:
        arguments = [str(folder), f"--precision={mode}"]
    command = [str(tool), "time", f"--batch={batch}", *arguments]
    report: dict[str, float] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    require_within(report["error"], mode in ("reduced", "f16"), f"our {mode}")
    return report


def time_webgpu(folder: Path, images: Array, expected: Array) -> float:
    session = onnxruntime.InferenceSession(folder / "model.onnx", providers=[WEBGPU])
    # Without an adapter it takes the CPU, and only prints a notice.
    if session.get_providers()[0] != WEBGPU:
        raise RuntimeError(f"ONNX Runtime runs on {session.get_providers()}, not on WebGPU")
    return milliseconds(lambda: session.run(None, {"images": images})[0], expected, False, "WebGPU")


def time_pytorch(module: torch.nn.Module, images: Array, expected: Array, name: str) -> float:
    precision = PRECISIONS[name]
    precision.select()
    layout = torch.channels_last if name == "f16" else torch.contiguous_format
    on_gpu = copy.deepcopy(module).to("cuda", precision.dtype, memory_format=layout)
    on_host = torch.from_numpy(images).to(precision.dtype)

    def run() -> Array:
        return on_gpu(on_host.cuda()).cpu().numpy()

    with torch.inference_mode():
        return milliseconds(run, expected, name != "fp32", f"PyTorch in {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", default=["mobilenetv2", "resnet18", "vit"])
    options = parser.parse_args()
    torch.backends.cudnn.benchmark = True
    for name in options.models:
        module = export(name, options.folder).module
        folder = options.folder / name
        for batch in BATCHES:
            images = saved(folder, "input").repeat(batch, axis=0)
            expected = saved(folder, "output")
            modes = ("exact", "split", "reduced", "f16")
            ours = {mode: time_ours(options.tool, folder, batch, mode) for mode in modes}
            peers = {"WebGPU": time_webgpu(folder, images, expected)}
            peers |= {precision: time_pytorch(module, images, expected, precision) for precision in PRECISIONS}
            cells = [f"{mode} {report['ms']:.2f} ({report['error']:.0e})" for mode, report in ours.items()]
            cells += [f"{peer} {peer_time:.2f}" for peer, peer_time in peers.items()]
            ratio = peers["WebGPU"] / ours["exact"]["ms"]
            print(f"{name}, batch {batch}, in ms: {'; '.join(cells)}; WebGPU over exact {ratio:.2f}")
            print(f"  exact: {ours['exact']}", flush=True)


if __name__ == "__main__":
    main()
