"""Scores each tick against its outcome and a naive forecaster, and notices decline."""
