"""The `bardo library` commands, and the files that knowledge travels in."""
