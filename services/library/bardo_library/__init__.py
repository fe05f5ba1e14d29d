"""Knowledge that outlives golems: what comes in, what it is worth, and who is given it."""
