"""pyrpart's own model files."""
