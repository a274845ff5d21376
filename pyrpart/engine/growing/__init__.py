"""Growing trees node by node. Start with ``grower.py``."""
