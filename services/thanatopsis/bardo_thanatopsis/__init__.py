"""Turns a dead golem's record into a testament, whether or not its agent is still there."""
