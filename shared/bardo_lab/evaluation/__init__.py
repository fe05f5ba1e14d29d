"""Paired experiments on whether mortality, affect and memory pay."""
