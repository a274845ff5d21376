"""Times pyrpart beside its peers: ``python -m benchmarks``."""
