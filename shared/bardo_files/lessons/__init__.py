"""Reads and writes files of lessons: JSON, CSV, Markdown and signed bundles."""
