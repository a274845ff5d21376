"""The arithmetic of each method. Start with ``amounts.py`` and ``interface.py``."""
