"""What gets storage in a plan, and for how long. Planning from specs needs no GPU."""

import gencore as gc


def bias_relu(a, b):
    return gc.relu(a + b.reshape(64, 1, 1))


def chain(x, w1, w2, w3, w4):
    return x @ w1 @ w2 @ w3 @ w4


a, b = gc.TensorSpec((1, 64, 112, 112), "float32"), gc.TensorSpec((64,), "float32")
print(gc.plan(bias_relu, a, b, arch="sm_90a"))  # Neither the broadcast nor the sum is stored.

square = gc.TensorSpec((2048, 2048), "bfloat16")
print(gc.plan(chain, *[square] * 5, arch="sm_90a"))  # The third product reuses the first's memory.
