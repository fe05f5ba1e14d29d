"""The standard judge. `judge.py` is the place to start reading."""
