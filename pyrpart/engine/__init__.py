"""Arrays in, arrays out: row orders, split search, growth, routing and cross-validation."""
