"""Timing, the search for the best configuration, and the store of winners."""
