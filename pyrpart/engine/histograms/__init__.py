"""The largest short cut: a node's sums by the values of each predictor, which stand in for its rows.

A result from these sums carries the most that R's rounding could differ from it. If that leaves it in
doubt, the rules in ``cart/`` go to the sorted rows.
"""
