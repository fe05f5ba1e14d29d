"""Removes text from every copy that Bardo controls."""
