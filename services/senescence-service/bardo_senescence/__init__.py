"""Stages, vitality, the three clocks, and death."""
