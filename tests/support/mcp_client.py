"""The SDK's client of a real `pawl mcp`, for tests that are not asynchronous."""

from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.support.lab import PAWL


class Tools:
    def __init__(self, portal, client):
        self._portal = portal
        self._client = client

    def listed(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def use(self, tool, **arguments):
        return self._text(tool, arguments, is_error=False)

    def refusal(self, tool, **arguments):
        return self._text(tool, arguments, is_error=True)

    def _text(self, tool, arguments, *, is_error):
        reply = self._portal.call(self._client.call_tool, tool, arguments)
        [content] = reply.content
        assert reply.is_error == is_error, content.text
        return content.text


@contextmanager
def tools_in(lab, cwd=None, **variables):
    server = StdioServerParameters(command=str(PAWL), args=["mcp"], env=lab.env | variables, cwd=cwd or lab.repo)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield Tools(portal, client)
