"""Scores that evaluation tools give to LLM agents, and the files in which those tools export them."""
