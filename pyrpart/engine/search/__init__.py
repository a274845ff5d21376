"""Finding a node's best splits and their surrogates. Start with ``primary.py``."""
