"""Starts and runs the roles."""
