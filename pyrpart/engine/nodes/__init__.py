"""Keeping track of a growing tree: its memory, and the rows of each node in R's order."""
