"""How a scripted step looks on the wire, in each of three model APIs and each CLI's names for its tools."""

import json
import time
import uuid


def _id(prefix):
    return prefix + uuid.uuid4().hex[:20]


def offered_tools(body):
    """Tool names in a request. Codex may declare tools inside `input`, and in namespaces."""
    tools = list(body.get("tools") or [])
    if isinstance(body.get("input"), list):
        for item in body["input"]:
            tools += item.get("tools") or []
    names = []
    for tool in tools:
        if tool.get("type") == "namespace":
            names += [f"{tool['name']}.{t.get('name')}" for t in tool.get("tools", [])]
        else:
            names.append(tool.get("name") or tool.get("function", {}).get("name") or tool.get("type"))
    return names


def tool_call(step, body, api):
    """(name, input) for a step in the calling CLI's dialect; a str input is a free-form call."""
    names = [n.removeprefix("functions.") for n in offered_tools(body)]
    if "tool" in step:
        return step["tool"], step.get("input", {})
    pi = any(n in names for n in ("bash", "read", "write"))
    codex = api == "responses" and not pi
    code_mode = codex and "exec" in names and "exec_command" not in names

    def codex_call(name, arg):  # newer Codex models reach tools only through a JavaScript tool
        return ("exec", f"text(await tools.{name}({json.dumps(arg)}))") if code_mode else (name, arg)

    if "shell" in step:
        if codex:
            return codex_call("exec_command", {"cmd": step["shell"], **step.get("input", {})})
        return "bash" if pi else "Bash", {"command": step["shell"], **step.get("input", {})}
    if "write" in step:
        path, content = step["write"], step.get("content", "")
        if codex:
            added = "".join(f"+{line}\n" for line in content.splitlines())
            patch = f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n"
            if code_mode or "apply_patch" in names:
                return codex_call("apply_patch", patch)
            return "exec_command", {"cmd": f"apply_patch <<'PATCH'\n{patch}PATCH"}
        if pi:
            return "write", {"path": path, "content": content}
        return "Write", {"file_path": path, "content": content}
    return None


def anthropic(step, body, call, tokens_in, tokens_out):
    if call:
        block = {"type": "tool_use", "id": _id("toolu_"), "name": call[0], "input": call[1]}
        empty, delta = {**block, "input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block = {"type": "text", "text": step.get("text", "")}
        empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
    stop = step.get("stop") or ("tool_use" if call else "end_turn")
    usage = {
        "input_tokens": tokens_in,
        "output_tokens": tokens_out,
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": 0,
    }
    whole = {
        "id": _id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": body.get("model"),
        "content": [block],
        "stop_reason": stop,
        "stop_sequence": None,
        "usage": usage,
    }
    events = [
        {
            "type": "message_start",
            "message": {**whole, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}},
        },
        {"type": "content_block_start", "index": 0, "content_block": empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": stop, "stop_sequence": None},
            "usage": {"output_tokens": tokens_out},
        },
        {"type": "message_stop"},
    ]
    if "stream_error" in step:
        events[1:] = [{"type": "error", "error": step["stream_error"]}]
    return whole, events


def responses(step, body, call, tokens_in, tokens_out):
    if call and isinstance(call[1], str):
        item = {
            "type": "custom_tool_call",
            "id": _id("ctc_"),
            "call_id": _id("call_"),
            "name": call[0],
            "input": call[1],
        }
    elif call:
        item = {
            "type": "function_call",
            "id": _id("fc_"),
            "call_id": _id("call_"),
            "name": call[0],
            "arguments": json.dumps(call[1]),
        }
    else:
        item = {
            "type": "message",
            "id": _id("msg_"),
            "role": "assistant",
            "content": [{"type": "output_text", "text": step.get("text", ""), "annotations": []}],
        }
    item["status"] = "completed"
    if "namespace" in step:
        item["namespace"] = step["namespace"]
    whole = {
        "id": _id("resp_"),
        "object": "response",
        "model": body.get("model"),
        "status": "completed",
        "output": [item],
        "usage": {
            "input_tokens": tokens_in,
            "output_tokens": tokens_out,
            "total_tokens": tokens_in + tokens_out,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }
    started = {**whole, "status": "in_progress", "output": [], "usage": None}
    events = [
        {"type": "response.created", "response": started},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]
    if step.get("stop") == "max_tokens":
        whole.update(status="incomplete", incomplete_details={"reason": "max_output_tokens"})
        events[-1]["type"] = "response.incomplete"
    if "stream_error" in step:
        events[1:] = [
            {"type": "response.failed", "response": {**started, "status": "failed", "error": step["stream_error"]}}
        ]
    return whole, events


def chat(step, body, call, tokens_in, tokens_out):
    message = {"role": "assistant", "content": None if call else step.get("text", "")}
    if call:
        message["tool_calls"] = [
            {
                "index": 0,
                "id": _id("call_"),
                "type": "function",
                "function": {"name": call[0], "arguments": json.dumps(call[1])},
            }
        ]
    finish = "length" if step.get("stop") == "max_tokens" else "tool_calls" if call else "stop"
    usage = {"prompt_tokens": tokens_in, "completion_tokens": tokens_out, "total_tokens": tokens_in + tokens_out}
    base = {"id": _id("chatcmpl-"), "created": int(time.time()), "model": body.get("model")}
    whole = {
        **base,
        "object": "chat.completion",
        "usage": usage,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
    }
    base["object"] = "chat.completion.chunk"
    events = [
        {**base, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**base, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage},
    ]
    if "stream_error" in step:
        events = [{"error": step["stream_error"]}]
    return whole, events


APIS = {"/messages": anthropic, "/responses": responses, "/chat/completions": chat}
