"""How a report is written as HTML, Word or Markdown."""
