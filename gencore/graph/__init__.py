"""Tracing, and the passes that turn a graph into stages and their memory."""
