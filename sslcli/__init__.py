"""Semi-supervised labeling of tables."""
