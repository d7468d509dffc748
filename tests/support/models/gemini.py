"""The Gemini API, for Gemini CLI."""

import json

from tests.support.models.script import Call, Read, Request, Say, Shell, Write

_ERRORS = {401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED"}


def serves(path):
    return path.endswith((":generateContent", ":streamGenerateContent"))


def read(path, body):
    model, method = path.rpartition("/")[2].split(":")
    said = [part for content in body["contents"] if content["role"] == "user" for part in content["parts"]]
    return Request(
        api="gemini",
        model=model,
        prompt="\n".join(part["text"] for part in said if "text" in part),
        tools=[tool["name"] for group in body.get("tools", []) for tool in group.get("functionDeclarations", [])],
        results=[json.dumps(part["functionResponse"]["response"]) for part in said if "functionResponse" in part],
        streamed=method.startswith("stream"),
    )


def error(status, message):
    return {"error": {"code": status, "status": _ERRORS.get(status, "INTERNAL"), "message": message}}


def whole(request, step, bill, serial):
    match step:
        case Say(text):
            part = {"text": text}
        case Call(name, arguments):
            part = {"functionCall": {"name": name, "args": arguments}}
        case Shell(command):
            part = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
        case Read(path):
            part = {"functionCall": {"name": "read_file", "args": {"file_path": path}}}
        case Write(path, content):
            part = {"functionCall": {"name": "write_file", "args": {"file_path": path, "content": content}}}
    return {
        "responseId": f"reply-{serial}",
        "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": bill.tokens.input,
            "cachedContentTokenCount": bill.cache_read,
            "candidatesTokenCount": bill.visible,
            "thoughtsTokenCount": bill.reasoning,
            "totalTokenCount": sum(bill.tokens),
        },
    }


def events(request, step, bill, serial):
    yield whole(request, step, bill, serial)
