"""`bardo access`: keys, tokens and certificates."""
