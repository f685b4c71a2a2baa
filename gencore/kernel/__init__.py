"""Kernels and their launches as plain data."""
