"""The pages that `bardo report` writes to one file, and that the gateway serves live."""
