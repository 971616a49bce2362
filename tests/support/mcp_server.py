"""A real MCP server with one useful tool and some padding: `mcp_server.py PADDING [PORT]`."""

import sys

from mcp.server import MCPServer

server = MCPServer("sums")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


for number in range(int(sys.argv[1])):
    server.tool(name=f"pad{number}", description="Padding. " + "x" * 4000)(lambda: "nothing")

if sys.argv[2:]:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[2]))
else:
    server.run()
