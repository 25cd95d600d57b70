"""Several tags a row: their probabilities, which of them a row gets, and what may be claimed of that."""
