"""Machinery that is not about trees: compiling, threads, R's random generator and its 80-bit sums."""
