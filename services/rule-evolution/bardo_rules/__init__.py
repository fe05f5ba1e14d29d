"""Finds the decisions that repeat, proves them, and retires them."""
