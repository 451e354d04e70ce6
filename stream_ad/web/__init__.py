"""The JSON API, and the analyst's console on top of it."""
