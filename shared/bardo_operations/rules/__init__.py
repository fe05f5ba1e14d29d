"""What an owner does with rules."""
