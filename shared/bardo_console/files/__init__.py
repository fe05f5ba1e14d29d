"""Now `bardo_files`."""
