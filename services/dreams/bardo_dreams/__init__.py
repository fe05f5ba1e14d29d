"""Dreams. They replay a golem's record to find where it is reliably wrong or right."""
