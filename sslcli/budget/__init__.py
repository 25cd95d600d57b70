"""Spending a labeling budget: which rows to ask about, and what the answers show."""
