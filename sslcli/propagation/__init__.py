"""Inference on a graph."""
