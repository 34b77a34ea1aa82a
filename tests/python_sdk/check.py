"""Drives `refactor mcp` with the official Python SDK's client: `python check.py PATH_OF_REFACTOR`."""

import asyncio
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from jsonschema import Draft202012Validator
from mcp import Client, StdioServerParameters

SOURCE = "pub fn weigh() {}\npub fn call() {\n    weigh();\n}\n"
# How the client connects, and the protocol version that this must lead to.
MODES = {"legacy": "2025-11-25", "auto": "2026-07-28", "2026-07-28": "2026-07-28"}


async def converse(client, library):
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    for tool in tools.values():
        Draft202012Validator.check_schema(tool.input_schema)
    assert tools["find"].annotations.read_only_hint and "exec" not in tools

    refused, found = await asyncio.gather(
        client.call_tool("rename", {"symbol": "weigh", "new_name": "call"}),
        client.call_tool("refs", {"symbol": "weigh"}),
    )
    assert refused.is_error and "nothing was written" in refused.content[0].text, refused
    assert [site["line"] for site in found.structured_content["references"]] == [1, 3], found

    progress = []

    async def note(count, total, message):
        progress.append(message)

    arguments = {"symbol": "weigh", "new_name": "estimate", "verify": "compile"}
    Draft202012Validator(tools["rename"].input_schema).validate(arguments)
    renamed = await client.call_tool("rename", arguments, progress_callback=note)
    assert not renamed.is_error and progress, renamed
    assert library.read_text() == SOURCE.replace("weigh", "estimate")
    await client.call_tool("undo", {"id": renamed.structured_content["id"]})
    assert library.read_text() == SOURCE


async def main(refactor, scratch):
    root = scratch / "sample"
    library = root / "src/lib.rs"
    library.parent.mkdir(parents=True)
    library.write_text(SOURCE)
    (root / "Cargo.toml").write_text('[package]\nname = "sample"\nversion = "0.1.0"\nedition = "2021"\n')
    environment = {**os.environ, "REFACTOR_HOME": str(scratch / "home")}
    server = StdioServerParameters(command=refactor, args=["mcp"], cwd=root, env=environment)
    try:
        for mode, version in MODES.items():
            async with Client(server, mode=mode, read_timeout_seconds=240) as client:
                assert client.protocol_version == version, client.protocol_version
                await converse(client, library)
            print(f"python sdk, mode {mode}, protocol {version} ... ok")
    finally:
        subprocess.run([refactor, "stop"], cwd=root, env=environment, stdout=subprocess.DEVNULL)


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(os.path.abspath(sys.argv[1]), Path(folder)))
