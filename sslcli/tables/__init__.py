"""Reading and writing tables, their labels and the columns we add."""
