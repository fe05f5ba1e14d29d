"""The reference golem, and the worlds that it lives in. It knows Bardo only through the public client."""
