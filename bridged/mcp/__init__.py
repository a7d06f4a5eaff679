"""The MCP tools. Each window runs a relay, and all share one server, which is a thin client of the daemon."""
