"""Every message that Bardo's services exchange, and the subjects that carry them."""
