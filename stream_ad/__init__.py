"""Anomaly detection for the water and energy meters of a chain of stores."""
