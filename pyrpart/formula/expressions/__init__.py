"""R's expressions: parsed, evaluated over a fixed list of functions, and frozen for new data."""
