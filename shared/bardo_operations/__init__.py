"""What an owner can ask and do. The command line, HTTP, MCP and the terminal UI all call these functions."""
