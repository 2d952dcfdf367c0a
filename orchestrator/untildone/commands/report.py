"""`untildone report`: a run in one of the report formats."""

from pathlib import Path

from untildone.commands.console import say
from untildone.commands.receipt import receipt_text
from untildone.commands.user_files import write_output_file
from untildone.store.folders import Project, RunFolder
from untildone.views.reports.html import html_report
from untildone.views.reports.json_report import json_report
from untildone.views.reports.junit import junit_report
from untildone.views.reports.markdown import markdown_report
from untildone.views.result import summarize


def write_report(name: str | None, kind: str, output: str | None) -> None:
    """Write a run's report to the file `output`, or to stdout."""
    document = _render(Project.around(Path.cwd()).find(name), kind)
    if output is None or output == "-":
        say(document.removesuffix("\n"))
    else:
        write_output_file(output, document)


def _render(folder: RunFolder, kind: str) -> str:
    run, summary = summarize(folder)
    match kind:
        case "html":
            return html_report(run, summary)
        case "json":
            return json_report(summary, folder)
        case "junit":
            return junit_report(summary)
        case "receipt":
            return receipt_text(run)
    return markdown_report(summary, folder)
