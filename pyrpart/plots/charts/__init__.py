"""Charts about a tree: its cp table, its regions, its predictors and its analyses."""
