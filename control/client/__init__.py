"""Calling Pawl's API, for the commands and the MCP server. Nothing here imports Django."""
