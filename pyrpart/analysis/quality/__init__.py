"""How well a tree predicts: its training rows, held-out rows or new data."""
