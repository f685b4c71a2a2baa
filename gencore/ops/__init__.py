"""Validated problems, graph nodes and the pointwise table: what to compute, not how."""
