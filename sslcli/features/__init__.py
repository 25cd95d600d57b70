"""From columns to float32 matrices."""
