"""Held-out scores and calibration, shared by every method."""
