"""The stream-ad command."""
