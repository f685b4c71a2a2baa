"""A training step of torchvision's ResNet-50, before and after `gencore.torch.convert`.

Without a GPU, set GENCORE_DEVICE=emulator: a network of two convolutions then stands in.
"""

import copy
import os

import torch
from torch import nn

import gencore.torch

torch.manual_seed(0)
if os.environ.get("GENCORE_DEVICE") == "emulator":
    stem = nn.Conv2d(3, 8, 7, stride=2, padding=3, bias=False), nn.BatchNorm2d(8), nn.ReLU()
    head = nn.Conv2d(8, 8, 3, padding=1), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 8)
    original, where, size = nn.Sequential(*stem, *head), "cpu", 12
else:
    from torchvision.models import resnet50

    original, where, size = resnet50(), "cuda", 64

# In narrower types, rounding flips ReLUs, and no two libraries' gradients agree closely.
original.to(where, torch.float64, memory_format=torch.channels_last)
converted = gencore.torch.convert(copy.deepcopy(original))
images = torch.randn(4, size, size, 3, dtype=torch.float64, device=where).permute(0, 3, 1, 2)
labels = torch.arange(4, device=where)


def step(model):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    loss = nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
    return loss.item(), [parameter.grad for parameter in model.parameters()], model.state_dict()


ours, theirs = step(converted), step(original)
torch.testing.assert_close(ours, theirs)
print(f"loss {ours[0]:.12f} with gencore, {theirs[0]:.12f} with PyTorch")
