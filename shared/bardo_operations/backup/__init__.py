"""Encrypted backups of the Library."""
