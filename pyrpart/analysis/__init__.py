"""From a fit to a finished report: choosing a size, judging the fit, and explaining its splits."""
