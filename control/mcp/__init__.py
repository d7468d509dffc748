"""The MCP server, through which a person's own agent works with Pawl."""
