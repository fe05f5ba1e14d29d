"""The routes under /v1. A docstring here is an operation's description in the OpenAPI document."""
