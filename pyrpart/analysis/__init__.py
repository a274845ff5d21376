"""Questions about a fit: what size to choose, how well it predicts, and how sure its leaves are."""
