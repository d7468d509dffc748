"""The command that serves Pawl's tools to a person's own agent."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def mcp(_: Annotated[bool, typer.Option("--json", help="Changes nothing: MCP is JSON.")] = False) -> None:
    """Serve MCP on stdin and stdout, so that your own agent can see runs, propose work and do outside cards."""
    from control.cli.connection import connect_up_to_date, is_unattended
    from control.mcp.link import Link
    from control.mcp.server import build_server

    build_server(Link(connect_up_to_date, is_unattended)).run()
