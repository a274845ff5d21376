"""The report on a fit: what it measures and says, and how it is written as HTML, Word or Markdown."""
