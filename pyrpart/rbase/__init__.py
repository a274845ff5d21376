"""The parts of base R that results and printouts depend on: formatting, sums and random numbers."""
