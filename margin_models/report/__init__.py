"""From a study's rows to the terminal, CSV, LaTeX, figures and a page."""
