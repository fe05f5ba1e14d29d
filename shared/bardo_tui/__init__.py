"""The terminal UI. Screens draw, and reach the clade through a `Backend`, which runs on a thread of its own."""
