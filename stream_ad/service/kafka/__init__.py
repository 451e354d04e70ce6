"""Readings and answers in from Kafka, and committed rows out to it."""
