"""Evidence from outside the labels: how reliable each source of guesses is, and its fusion with the blend."""
