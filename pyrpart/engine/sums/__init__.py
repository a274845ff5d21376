"""A node's sums by the values of each predictor, which stand in for its rows unless there is a near tie."""
