"""Detectors: each gives an hour a label-free prior, and a model that labels train."""
