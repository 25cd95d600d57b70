"""Saved models: their file, what they hold, and how they label new rows."""
