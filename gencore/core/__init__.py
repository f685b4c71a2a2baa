"""Element types, tensor descriptions and errors."""
