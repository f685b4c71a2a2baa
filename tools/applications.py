"""Times whole applications on gencore beside PyTorch's own kernels. Needs torchvision and a GPU.

python tools/applications.py [newton-schulz] [resnet-bfloat16] [resnet-float32] [resnet-errors]
"""

import copy
import runpy
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import torch
from torchvision.models import resnet50

import gencore.torch

BATCH = 128
ROUNDS = 6


def captured(work: Callable[[], object]) -> Any:
    """The work as a CUDA graph, after runs that compile, search and allocate."""
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(2):
            work()
    with torch.cuda.graph(graph, stream=stream):
        work()
    return graph


def times(contenders: dict[str, Callable[[], object]]) -> str:
    """Median times of replays in turn, in alternating order. The first contender is gencore."""
    graphs = {name: captured(work) for name, work in contenders.items()}
    spans: dict[str, list[float]] = {name: [] for name in graphs}
    for number in range(ROUNDS):
        for name in reversed(graphs) if number % 2 else graphs:
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            graphs[name].replay()  # The clock settles to this contender's power.
            start.record()
            graphs[name].replay()
            end.record()
            end.synchronize()
            spans[name].append(start.elapsed_time(end))
    (_, ours), *peers = ((name, median(each)) for name, each in spans.items())
    others = (f"{name} {ms:.2f} ms ({ms / ours:.2f}x)" for name, ms in peers)
    return ", ".join([f"gencore {ours:.2f} ms", *others])


def newton_schulz() -> Iterator[str]:
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "newton_schulz.py"))
    a, b, c = (example[name] for name in "ABC")

    def iterate_with_addmm(x: Any) -> Any:
        gram = x @ x.mT
        return torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)

    x = torch.randn(4096, 4096, dtype=torch.bfloat16, device="cuda")
    iterations = {
        "gencore": example["iterate"],
        "matmul": example["iterate_with_matmul"],
        "addmm": iterate_with_addmm,
    }
    yield times({n: partial(example["orthogonalize"], x, each) for n, each in iterations.items()})


def resnets() -> dict[str, Any]:
    with torch.device("cuda"):
        original = resnet50().to(memory_format=torch.channels_last)
    for name, parameter in original.named_parameters():
        if name.endswith("bn3.weight"):  # At 1, rounding swamps the gradient.
            torch.nn.init.constant_(parameter, 0.1)
    return {"gencore": gencore.torch.convert(copy.deepcopy(original)), "cuDNN": original}


def batch(size: int) -> tuple[Any, Any]:
    images = torch.randn(size, 224, 224, 3, device="cuda").permute(0, 3, 1, 2)
    return images, torch.randint(1000, (size,), device="cuda")


def backward(model: Any, images: Any, labels: Any, dtype: Any) -> Any:
    """Returns the loss. bfloat16 is autocast's."""
    model.zero_grad()
    with torch.autocast("cuda", torch.bfloat16, dtype == torch.bfloat16, cache_enabled=False):
        loss = torch.nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    return loss.detach()


def resnet_step(dtype: Any) -> Iterator[str]:
    """A channels-last step of SGD with momentum."""
    torch.backends.cudnn.benchmark = True
    images, labels = batch(BATCH)

    def step(model: Any, optimizer: Any) -> None:
        backward(model, images, labels, dtype)
        optimizer.step()

    sgd = partial(torch.optim.SGD, lr=1e-3, momentum=0.9)
    yield times(
        {n: partial(step, model, sgd(model.parameters())) for n, model in resnets().items()}
    )


def resnet_errors() -> Iterator[str]:
    """Relative errors of the loss and of the whole gradient, against PyTorch in float64."""
    torch.backends.cudnn.benchmark = False
    models, (images, labels) = resnets(), batch(8)

    def outcome(model: Any, images: Any, dtype: Any) -> tuple[Any, Any]:
        loss = backward(model, images, labels, dtype)
        return loss, torch.cat([parameter.grad.flatten() for parameter in model.parameters()])

    exact = outcome(copy.deepcopy(models["cuDNN"]).double(), images.double(), torch.float64)
    for dtype in (torch.float32, torch.bfloat16):
        for name, model in models.items():
            pairs = zip(outcome(model, images, dtype), exact, strict=True)
            loss, gradient = (float((got - wide).norm() / wide.norm()) for got, wide in pairs)
            yield f"{name} in {dtype}: loss {loss:.1e}, gradient {gradient:.1e}"


APPLICATIONS: dict[str, Callable[[], Iterator[str]]] = {
    "newton-schulz": newton_schulz,
    "resnet-bfloat16": partial(resnet_step, torch.bfloat16),
    "resnet-float32": partial(resnet_step, torch.float32),
    "resnet-errors": resnet_errors,
}

if __name__ == "__main__":
    if set(sys.argv[1:]) - set(APPLICATIONS):
        sys.exit(__doc__)
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    for chosen in sys.argv[1:] or APPLICATIONS:
        for line in APPLICATIONS[chosen]():
            print(f"{chosen}: {line}", flush=True)
