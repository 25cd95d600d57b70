"""A table's pictures: which cells name them, and decoding them."""
