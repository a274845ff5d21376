"""The arithmetic of the built-in criteria. Start with ``interface.py``."""
