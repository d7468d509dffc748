"""The OpenAI Responses API, for Codex."""

import json
import shlex

from tests.support.models.script import Call, Read, Request, Say, Shell, Write

_ERRORS = {401: "invalid_api_key", 429: "rate_limit_exceeded"}


def serves(path):
    return path.endswith("/responses")


def read(path, body):
    items = body["input"]
    return Request(
        api="openai",
        model=body["model"],
        prompt="\n".join(_text(item["content"]) for item in items if item.get("role") == "user" or "recipient" in item),
        tools=[name for holder in (body, *items) for name in _tools(holder)],
        results=[_text(item["output"]) for item in items if item.get("type", "").endswith("_call_output")],
        streamed=body.get("stream", False),
    )


def error(status, message):
    code = "usage_limit_reached" if "usage limit" in message else _ERRORS.get(status, "server_error")
    return {"error": {"type": code, "code": code, "message": message}}


def whole(request, step, bill, serial):
    if isinstance(step, Say):
        text = {"type": "output_text", "text": step.text, "annotations": []}
        item = {"type": "message", "role": "assistant", "content": [text]}
    else:
        item = {"call_id": f"call_{serial}"} | _call(request, step)
    return {
        "object": "response",
        "id": f"resp_{serial}",
        "model": request.model,
        "status": "completed",
        "output": [{"id": f"item_{serial}", "status": "completed"} | item],
        "usage": {
            "input_tokens": bill.tokens.input,
            "input_tokens_details": {"cached_tokens": bill.cache_read},
            "output_tokens": bill.tokens.output,
            "output_tokens_details": {"reasoning_tokens": bill.reasoning},
            "total_tokens": sum(bill.tokens),
        },
    }


def events(request, step, bill, serial):
    response = whole(request, step, bill, serial)
    yield {"type": "response.created", "response": response | {"status": "in_progress", "output": [], "usage": None}}
    yield {"type": "response.output_item.done", "output_index": 0, "item": response["output"][0]}
    yield {"type": "response.completed", "response": response}


def _call(request, step):
    match step:
        case Call(name, arguments, namespace):
            return {"type": "function_call", "name": name, "namespace": namespace, "arguments": json.dumps(arguments)}
        case Shell(command):
            name, argument = "exec_command", {"cmd": command, "login": False, "yield_time_ms": 30_000}
        case Read(path):
            return _call(request, Shell(f"cat {shlex.quote(path)}"))
        case Write(path, content):
            added = [f"+{line}" for line in content.splitlines()]
            name = "apply_patch"
            argument = "\n".join(["*** Begin Patch", f"*** Add File: {path}", *added, "*** End Patch", ""])
    if "exec_command" not in request.tools:  # For some models Codex offers one tool, which runs JavaScript.
        name, argument = "exec", f"text(await tools.{name}({json.dumps(argument)}))"
    if isinstance(argument, str):
        return {"type": "custom_tool_call", "name": name, "input": argument}
    return {"type": "function_call", "name": name, "arguments": json.dumps(argument)}


def _tools(holder):
    for tool in holder.get("tools") or []:
        yield from _tools(tool) if "tools" in tool else [tool.get("name", tool["type"])]


def _text(content):
    return (
        content
        if isinstance(content, str)
        else "\n".join(part.get("text") or part.get("encrypted_content", "") for part in content)
    )
