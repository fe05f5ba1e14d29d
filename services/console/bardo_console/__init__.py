"""The `bardo` command."""
