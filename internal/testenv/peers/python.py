"""Serves $TOOLS through the official Python SDK."""

import contextlib
import json
import os
import socket
import sys
import threading

import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.sse import SseServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Mount, Route

tools = [types.Tool.model_validate(tool) for tool in json.loads(os.environ["TOOLS"])]
server = Server("python-sdk", version="1", instructions=os.environ["INSTRUCTIONS"])


@server.list_tools()
async def list_tools(request: types.ListToolsRequest) -> types.ListToolsResult:
    start = int(request.params and request.params.cursor or 0)
    end = start + int(os.environ["PAGE_SIZE"])
    return types.ListToolsResult(tools=tools[start:end], nextCursor=str(end) if end < len(tools) else None)


managers = {
    "/session": StreamableHTTPSessionManager(server),
    "/json": StreamableHTTPSessionManager(server, json_response=True),
    "/sessionless": StreamableHTTPSessionManager(server, stateless=True),
}
sse = SseServerTransport("/messages/")


async def open_stream(request):
    async with sse.connect_sse(request.scope, request.receive, request._send) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
    return Response()


@contextlib.asynccontextmanager
async def lifespan(_):
    async with contextlib.AsyncExitStack() as stack:
        for manager in managers.values():
            await stack.enter_async_context(manager.run())
        print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
        yield


def exit_with_stdin():
    sys.stdin.read()
    os._exit(0)


routes = [Mount(path, manager.handle_request) for path, manager in managers.items()]
routes += [Route("/sse", open_stream), Mount("/messages/", sse.handle_post_message)]
listener = socket.create_server(("127.0.0.1", 0))
threading.Thread(target=exit_with_stdin, daemon=True).start()
uvicorn.Server(uvicorn.Config(Starlette(routes=routes, lifespan=lifespan), log_level="warning")).run([listener])
