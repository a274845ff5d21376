"""A node's rows in each predictor's order, over which sums round exactly as they do in R."""
