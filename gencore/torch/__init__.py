"""gencore's operations as PyTorch's own: with gradients, autocast and `torch.compile`."""

from gencore.torch.convolution import conv1d, conv2d, conv3d
from gencore.torch.layers import Conv1d, Conv2d, Conv3d, Linear, convert
from gencore.torch.matrices import linear, matmul, syrk

__all__ = [
    "Conv1d",
    "Conv2d",
    "Conv3d",
    "Linear",
    "conv1d",
    "conv2d",
    "conv3d",
    "convert",
    "linear",
    "matmul",
    "syrk",
]
