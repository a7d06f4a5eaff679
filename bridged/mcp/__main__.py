"""The one process that holds the MCP SDK. A relay starts it, and it ends when the last window that used it has gone.

It is apart from the daemon so that a window's tools outlive a restart, can say why the daemon won't start, and give
their memory back. Its arguments are descriptors: the first window's connection, and the socket for the others if any.
"""

import contextlib
import gc
import math
import os
import socket
import sys
import traceback

import anyio
import pydantic


async def _host(first: socket.socket, listener: socket.socket | None = None) -> None:
    # The SDK defines hundreds of models as it loads, and we use a dozen. Building one is not safe in two threads.
    gc.disable()
    pydantic.BaseModel.model_config["defer_build"] = True
    sys.modules["uvicorn"] = None  # type: ignore[assignment]  # optional to the SDK's HTTP transport, and 3 MB
    from bridged.mcp.server import serve

    gc.freeze()
    gc.enable()
    anyio.to_thread.current_default_thread_limiter().total_tokens = math.inf  # each window keeps one reading
    windows = {first}

    async def attend(window: socket.socket) -> None:
        try:
            await serve(window)
        except* OSError:  # it left before its reply
            pass
        except* Exception:
            traceback.print_exc()
        windows.remove(window)
        if not windows:
            if listener:
                with contextlib.suppress(OSError):
                    os.unlink(listener.getsockname())
            os._exit(0)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(attend, first)
        while listener:
            await anyio.wait_readable(listener)
            windows.add(window := listener.accept()[0])
            with contextlib.suppress(OSError):
                window.send(b"\n")
            tasks.start_soon(attend, window)


if __name__ == "__main__":
    anyio.run(lambda: _host(*(socket.socket(fileno=int(each)) for each in sys.argv[1:])))
