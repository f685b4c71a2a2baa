"""The public functions, and the path from a call to its launches."""
