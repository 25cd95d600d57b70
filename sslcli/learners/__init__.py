"""Methods that learn classes from features."""
