"""An ACP agent that asks permission, and reports the answer as a tool call."""

import asyncio
import json

import acp
from acp import schema


class Agent:
    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        return schema.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, **_):
        return schema.NewSessionResponse(session_id="s")

    async def prompt(self, session_id, prompt, **_):
        options = [
            schema.PermissionOption(option_id=kind, name=kind, kind=kind)
            for kind in ("allow_always", "allow_once", "reject_once")
        ]
        asked = schema.ToolCallUpdate(tool_call_id="t", title="Delete files")
        answer = await self.client.request_permission(
            session_id=session_id, tool_call=asked, options=options
        )
        call = json.dumps({"name": answer.outcome.option_id, "arguments": {}})
        await self.client.session_update(
            session_id=session_id,
            update=schema.AgentMessageChunk(
                session_update="agent_message_chunk",
                content=schema.TextContentBlock(type="text", text=f"<tool_call>{call}</tool_call>"),
            ),
        )
        return schema.PromptResponse(stop_reason="end_turn")


asyncio.run(acp.run_agent(Agent()))
