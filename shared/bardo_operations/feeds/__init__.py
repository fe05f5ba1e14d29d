"""Logs that go on growing: the rows of a query, and a file that is being written."""
