"""`report`: a run in each format."""

import json

from untildone.store.folders import RunFolder
from untildone.views import safe
from untildone.views.chapter import Chapter
from untildone.views.exports import receipt_text
from untildone.views.html import html
from untildone.views.junit import junit
from untildone.views.markdown import markdown
from untildone.views.result import Snapshot, look_at
from untildone.views.timeline import in_order


def render(folder: RunFolder, kind: str) -> str:
    run, snapshot = look_at(folder)
    match kind:
        case "html":
            return html(run, snapshot)
        case "json":
            return _json(snapshot, folder)
        case "junit":
            return junit(snapshot)
        case "receipt":
            return receipt_text(run)
    return markdown(snapshot, folder)


def _json(snapshot: Snapshot, folder: RunFolder) -> str:
    turns = [_turn(chapter) for chapter in in_order(folder) if chapter.call]
    return (
        safe.inert_json(json.dumps({**json.loads(snapshot.to_json()), "turns": turns}, indent=2))
        + "\n"
    )


def _turn(chapter: Chapter) -> dict[str, object]:
    ended, tests = chapter.ended, chapter.gate and chapter.gate.tests
    return {
        "turn": chapter.number,
        "worker": chapter.worker or None,
        "task": chapter.task,
        "startedAt": chapter.at,
        "seconds": ended and round(ended.reply.seconds, 3),
        "filesChanged": ended and ended.changed,
        "costUsd": chapter.usage.cost,
        "tokens": chapter.usage.tokens,
        "status": chapter.status,
        "failingTests": tests and tests.failed,
        "agent": safe.clean(chapter.effort),
        "gate": safe.clean(chapter.result),
    }
