"""The files that lessons travel in."""
