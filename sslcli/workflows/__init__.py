"""What each command does: a table in, a table and a summary out."""
