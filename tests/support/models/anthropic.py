"""The Anthropic Messages API, for Claude Code and opencode."""

import json

from tests.support.models.script import Call, Read, Request, Say, Shell, Write

_ERRORS = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}


def serves(path):
    return path.endswith("/messages")


def read(path, body):
    said = [block for message in body["messages"] if message["role"] == "user" for block in _blocks(message["content"])]
    return Request(
        api="anthropic",
        model=body["model"],
        prompt=_text(said),
        tools=[tool["name"] for tool in body.get("tools", [])],
        results=[_text(_blocks(block.get("content", ""))) for block in said if block["type"] == "tool_result"],
        streamed=body.get("stream", False),
    )


def error(status, message):
    return {"type": "error", "error": {"type": _ERRORS.get(status, "api_error"), "message": message}}


def whole(request, step, bill, serial):
    if isinstance(step, Say):
        block, reason = {"type": "text", "text": step.text}, "end_turn"
    else:
        name, arguments = _call(request, step)
        block, reason = {"type": "tool_use", "id": f"toolu_{serial}", "name": name, "input": arguments}, "tool_use"
    return {
        "type": "message",
        "id": f"msg_{serial}",
        "role": "assistant",
        "model": request.model,
        # Claude Code repeats a reply's usage for each block, so a tool call comes with a second one.
        "content": [block] if isinstance(step, Say) else [{"type": "text", "text": "One moment."}, block],
        "stop_reason": reason,
        "stop_sequence": None,
        "usage": {
            "input_tokens": bill.fresh,
            "cache_read_input_tokens": bill.cache_read,
            "cache_creation_input_tokens": bill.cache_write,
            "output_tokens": bill.tokens.output,
        },
    }


def events(request, step, bill, serial):
    message = whole(request, step, bill, serial)
    opening = {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            blank, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            blank, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": block | blank}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
        "usage": {"output_tokens": bill.tokens.output},
    }
    yield {"type": "message_stop"}


def _call(request, step):
    """The tool is called even where it wasn't offered, as a model may do. Only Claude Code capitalises its tools."""
    claude = "Read" in request.tools
    match step:
        case Call(name, arguments):
            return name, arguments
        case Shell(command):
            return "Bash" if claude else "bash", {"command": command, "description": "Run the scripted command"}
        case Read(path):
            return ("Read", {"file_path": path}) if claude else ("read", {"filePath": path})
        case Write(path, content) if claude:
            return "Write", {"file_path": path, "content": content}
        case Write(path, content):
            return "write", {"filePath": path, "content": content}


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(blocks):
    return "\n".join(block["text"] for block in blocks if block["type"] == "text")
