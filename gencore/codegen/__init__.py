"""Kernel specs to CUDA C++, through the one Jinja environment."""

from gencore.codegen.environment import render

__all__ = ["render"]
