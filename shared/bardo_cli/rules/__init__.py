"""`bardo rules`: learning rules from a file, and what an owner does with them."""
