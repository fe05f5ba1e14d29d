"""Released import paths that have moved. Each module re-exports its names from their present home."""
