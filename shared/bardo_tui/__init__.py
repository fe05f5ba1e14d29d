"""The terminal UI. Screens read and act through a `Source`, on a thread of its own."""
