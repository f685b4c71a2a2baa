"""Convolutions to launches."""
