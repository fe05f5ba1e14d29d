"""Keeps each living golem's Grimoire, where a lesson holds its standing only by being right."""
