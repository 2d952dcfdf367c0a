"""A scripted ACP server, for what the real ones cannot be made to do: `python acp_server.py SCRIPT_FILE`.

The script is a JSON list with a list of steps for each prompt, counted over all starts. The last one repeats.

    {"say": TEXT}, {"update": {...}}      a message chunk; any update
    {"ask": TOOL_CALL, "then": COMMAND}   a permission request; if it is refused, the prompt ends
    {"run": COMMAND}                      a command, without asking
    {"error": {...}}, {"reply": {...}}    how the prompt ends, other than by `end_turn`
    {"exit": TEXT}                        an exit with TEXT on stderr
    {"await_cancel": True}                a wait for `session/cancel`

Every message that it gets is added to $OUT/received. It can load a session unless $OUT/forget exists.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

OUT = Path(os.environ["OUT"])
OPTIONS = [{"optionId": kind, "kind": kind, "name": kind} for kind in ("allow_always", "allow_once", "reject_once")]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive():
    line = sys.stdin.readline() or sys.exit()
    with (OUT / "received").open("a") as file:
        file.write(line)
    return json.loads(line)


def update(**fields):
    send(method="session/update", params={"sessionId": "s", "update": fields})


def say(text):
    update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": text})


def run(command):
    subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)


def prompt():
    script = json.loads(Path(sys.argv[1]).read_text())
    number = (OUT / "received").read_text().count('"session/prompt"')
    for step in script[min(number, len(script)) - 1]:
        match step:
            case {"say": text}:
                say(text)
            case {"update": fields}:
                update(**fields)
            case {"ask": call}:
                params = {"sessionId": "s", "toolCall": {"toolCallId": json.dumps(call), **call}, "options": OPTIONS}
                send(id="ask", method="session/request_permission", params=params)
                if receive()["result"]["outcome"].get("optionId") != "allow_once":
                    break
                run(step.get("then", "true"))
            case {"run": command}:
                run(command)
            case {"error": error}:
                return {"error": error}
            case {"reply": result}:
                return {"result": {"stopReason": "end_turn", **result}}
            case {"exit": text}:
                sys.exit(text)
            case {"await_cancel": True}:
                assert receive()["method"] == "session/cancel"
    return {"result": {"stopReason": "end_turn"}}


def answer(method):
    if method == "initialize":
        return {"result": {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}}
    if method == "session/new":
        return {"result": {"sessionId": f"session-{os.getpid()}"}}
    if method == "session/prompt":
        return prompt()
    if (OUT / "forget").exists():
        return {"error": {"code": -32002, "message": "Resource not found"}}
    say("REPLAYED")
    return {"result": {}}


if __name__ == "__main__":
    print("A banner that is not JSON.", flush=True)
    while request := receive():
        send(id=request["id"], **answer(request["method"]))
