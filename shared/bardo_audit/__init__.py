"""Checks a history against itself, explains deaths, and replays the past. It only ever reads."""
