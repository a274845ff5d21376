"""Growing and cross-validating trees: arrays in, arrays out.

docs/contributors/contributing.md has the glossary.

``cart/`` holds R's rules, and ``criteria/`` each method's arithmetic. Read those to learn what is computed.
``nodes/`` keeps track of the rows. ``histograms/`` and ``shortcuts/`` change only how long it takes.
"""
