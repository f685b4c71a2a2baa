"""Integer arithmetic on sizes."""


def ceil_div(size: int, step: int) -> int:
    """How many steps cover `size`."""
    return -(-size // step)


def round_up(size: int, step: int) -> int:
    """The first multiple of `step` that is at least `size`."""
    return ceil_div(size, step) * step
