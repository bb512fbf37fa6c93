"""An MCP server written from the protocol, so that the SDK is not only talking to itself."""

import json
import os
import sys

DRAFT = "http://json-schema.org/draft-07/schema#"


def answer(request):
    reply = {"jsonrpc": "2.0", "id": request["id"]}
    if request["method"] == "initialize":
        info = {"name": "pages", "version": "1"}
        return reply | {
            "result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
        }
    if request["method"] != "tools/list":
        return reply | {"error": {"code": -32601, "message": "Method not found"}}
    if request.get("params", {}).get("cursor"):
        return reply | {
            "result": {"tools": [{"name": "wipe", "inputSchema": {"$schema": DRAFT}, "x-effect": "write"}]}
        }
    seen = f"{os.environ.get('NAMED')} {os.environ.get('UNNAMED')}"
    look = {"name": "look", "description": seen, "inputSchema": {"type": "object"}}
    return reply | {"result": {"tools": [look | {"annotations": {"readOnlyHint": True}}], "nextCursor": "2"}}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(json.dumps(answer(request)), flush=True)
