"""The fitted model: flat arrays, with pruning and prediction."""
