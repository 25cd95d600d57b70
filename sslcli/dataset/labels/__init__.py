"""The label columns: their classes, tags and gaps."""
