"""A clade over HTTP and MCP, and the owner's dashboard."""
