"""A clade over HTTP and MCP, and webhooks."""
