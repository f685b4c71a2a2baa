import copy
import pickle

import pytest
import torch
from torch import nn

import gencore as gc
import gencore.torch as gt


@pytest.fixture
def models(where):
    """A small network, and a converted copy."""
    convolution = nn.Conv2d(4, 2, (3, 2), 2, (1, 0), padding_mode="reflect")
    model = nn.Sequential(convolution, nn.Tanh(), nn.Flatten(2), nn.Linear(6, 2))
    model.to(where, torch.float64)
    return model, gt.convert(copy.deepcopy(model))


def images(where, count=2):
    return torch.randn(count, 4, 4, 6, dtype=torch.float64, device=where)


def loss_and_gradients(model, x):
    loss = model(x).square().mean()
    return loss.detach(), *torch.autograd.grad(loss, list(model.parameters()))


def test_a_converted_model_gives_the_same_loss_and_gradients(where, models):
    x = images(where)
    torch.testing.assert_close(*(loss_and_gradients(model, x) for model in models))
    with torch.inference_mode():
        torch.testing.assert_close(*(model(x) for model in models))


def test_conversion_changes_only_the_classes_of_plain_layers():
    class Custom(nn.Linear):
        pass

    layers = [nn.Linear(2, 2), nn.Conv1d(1, 1, 1), nn.Conv2d(1, 1, 1), nn.Conv3d(1, 1, 1)]
    model = nn.Sequential(nn.Sequential(*layers), Custom(2, 2))
    before = model.state_dict(keep_vars=True)
    assert gt.convert(model) is model
    after = model.state_dict(keep_vars=True)
    assert list(before) == list(after)
    assert all(before[name] is after[name] for name in before)
    assert [*map(type, model[0]), type(model[1])] == [
        gt.Linear,
        gt.Conv1d,
        gt.Conv2d,
        gt.Conv3d,
        Custom,
    ]
    restored = pickle.loads(pickle.dumps(gt.convert(model[0], precision="tf32")))
    assert {layer.precision for layer in restored} == {"tf32"}


def test_a_converted_model_can_be_traced_and_exported(where, models):
    x = images(where)
    for graph in (
        torch.fx.symbolic_trace(models[1]),
        torch.export.export(models[1], (x,)).module(),
    ):
        assert "gencore" in graph.code
        torch.testing.assert_close(graph(x), models[0](x))


def test_an_unknown_precision_converts_nothing():
    layer = nn.Linear(2, 2)
    with pytest.raises(gc.InvalidProblemError, match="precision='best' is unknown"):
        gt.convert(layer, precision="best")
    assert type(layer) is nn.Linear


def test_a_converted_model_compiles_into_one_graph_for_any_batch(where, models):
    # Inductor's own kernels for the CPU take long to build, and are not what is tested.
    backend = "aot_eager" if where == "cpu" else "inductor"
    compiled = torch.compile(models[1], fullgraph=True, dynamic=True, backend=backend)
    for count, stance in ((3, "default"), (5, "fail_on_recompile")):
        x = images(where, count)
        with torch.compiler.set_stance(stance):
            torch.testing.assert_close(*(loss_and_gradients(m, x) for m in (models[0], compiled)))


@pytest.mark.gpu
def test_a_captured_step_replays_on_new_inputs():
    model = nn.Sequential(nn.Conv2d(8, 16, 3), nn.Flatten(), nn.Linear(576, 8)).cuda()
    gt.convert(model)

    def step():
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
            return loss_and_gradients(model, x)

    x, graph = torch.zeros(4, 8, 8, 8, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = step()
    for _ in range(3):
        x.normal_()
        graph.replay()
        torch.testing.assert_close(captured, step(), rtol=0, atol=0)
