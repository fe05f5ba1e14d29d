"""Affect. It only subscribes: no other service knows of it."""
