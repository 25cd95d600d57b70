"""A text column as words: its tokens and n-grams, and their TF-IDF."""
