"""Spending a labeling budget: which rows to ask about, and what the answers show."""

# These stand here so that `--help` can show them without numerical libraries.
STRATEGIES = ("auto", "cover", "margin", "random")
MIN_DOUBT = 0.25  # what `check` lists by default
