"""Spending a labeling budget: which rows to ask about, and what the answers show."""

# What `check` lists by default. It stands here so that `--help` can show it without numerical libraries.
MIN_DOUBT = 0.25
