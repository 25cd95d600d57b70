"""Learned representations: a file per method."""
