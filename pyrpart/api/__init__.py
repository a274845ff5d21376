"""What users call first: ``rpart``, the fit that it returns, and the opening of saved fits."""
