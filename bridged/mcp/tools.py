"""The table of MCP tools. `install` reads it too, so nothing here imports the SDK, which is slow to load."""

from bridged.mcp import feedback, imports, memories, search, status

_LISTED = (
    *(status.memory_bridge_status, imports.memory_import_claude),
    *(search.memory_search_unified, search.memory_read, search.memory_related),
    *(memories.agentdb_pattern_store, memories.agentdb_reflexion_store, memories.agentdb_skill_create),
    *(memories.memory_lessons, feedback.memory_feedback),
)
TOOLS = {tool.name: tool for tool in _LISTED}
