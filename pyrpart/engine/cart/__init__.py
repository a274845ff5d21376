"""CART as rpart does it, in the order of Therneau and Atkinson's long introduction.

=====================  ===========================================================================
``grower``             The loop over the nodes, and each node's value and risk
``stopping``           ``minsplit``, ``maxdepth`` and ``cp``
``best_split``         The primary split and its competitors, across the predictors, with costs
``numeric_splits``     The best cut of one number, within ``minbucket``
``factor_splits``      The best division of one factor's levels
``forced_splits``      Splits that are set by hand
``surrogates``         Which surrogates a split gets
``agreement``          One predictor's best surrogate, and its adjusted agreement
``missing_values``     Sending rows by the primary split, the surrogates and the majority rule
``complexity``         Each node's complexity, and pruning as the tree grows
``cp_sequence``        The nested subtrees of the cp table
``xval``               Cross-validation: the folds, ``xerror`` and ``xstd``
=====================  ===========================================================================
"""
