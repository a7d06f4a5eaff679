"""mcp."""

import gc

from bridged.cli.command import command


@command("mcp")
def mcp() -> None:
    """Serve the MCP tools on stdin and stdout, for an agent."""
    # Every session starts one of these. The SDK defines hundreds of models as it loads, and we use a dozen.
    gc.disable()
    import pydantic

    pydantic.BaseModel.model_config["defer_build"] = True
    from bridged.mcp.server import serve

    gc.freeze()
    gc.enable()
    serve()
