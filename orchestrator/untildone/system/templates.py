"""Prompt templates: the bundled ones, a project's overrides, and the copy that a run freezes."""

import contextlib
import re
import shutil
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket
from jinja2.sandbox import ImmutableSandboxedEnvironment

from untildone import __version__
from untildone.errors import Invalid
from untildone.system.paths import bundled, private_dir
from untildone.system.text import clip, one_line, plain

OVERRIDES = ".untildone/prompts"
_DATA_TAG = re.compile(r"<(?=\s*/?\s*data\b)", re.IGNORECASE)
_RENDER_ERRORS = (jinja2.TemplateError, UnicodeError, TypeError, ArithmeticError, RecursionError)


class _BytecodeCache(jinja2.FileSystemBytecodeCache):
    """A cache of compiled templates that all runs share, and whose failures are ignored."""

    def get_cache_key(self, name: str, filename: str | None = None) -> str:
        # Not by path, since each run has its own copy. Jinja checks that the source still matches.
        return super().get_cache_key(f"{__version__} {jinja2.__version__} {name}")

    def load_bytecode(self, bucket: Bucket) -> None:
        # A damaged file can raise anything. The template is then compiled again.
        with contextlib.suppress(Exception):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(OSError):
            private_dir(Path(self.directory))
            super().dump_bytecode(bucket)


class Templates:
    """The templates in `folders`, and then the bundled ones. `cache` is a folder for bytecode."""

    def __init__(self, *folders: Path, cache: Path | None = None) -> None:
        self._overrides = folders
        self._folders = [*folders, bundled("prompts")]
        self._environment = ImmutableSandboxedEnvironment(
            loader=jinja2.FileSystemLoader(self._folders, encoding="utf-8-sig"),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            bytecode_cache=_BytecodeCache(str(cache)) if cache else None,
        )
        self._environment.filters |= {"data": as_data, "clip": clip, "one_line": one_line}

    def render(self, name: str, /, **variables: object) -> str:
        """Return the rendered template, or raise `Invalid` if it is broken."""
        try:
            text = self._environment.get_template(name).render(variables)
        except _RENDER_ERRORS as error:
            raise _broken_template(name, error) from error
        return plain(text).strip() + "\n"

    def freeze(self, target: Path) -> None:
        """Copy every template to `target`, where no later edit or upgrade changes it."""
        self._compile_overrides()
        for folder in filter(Path.is_dir, reversed(self._folders)):
            for source in folder.rglob("*.j2"):
                copy = target / source.relative_to(folder)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, copy)

    def _compile_overrides(self) -> None:
        """Raise `Invalid` if an override has a syntax error."""
        for folder in filter(Path.is_dir, self._overrides):
            for path in folder.rglob("*.j2"):
                name = path.relative_to(folder).as_posix()
                try:
                    self._environment.get_template(name)
                except (jinja2.TemplateError, UnicodeError) as error:
                    raise _broken_template(name, error) from error


def as_data(text: str, label: str) -> str:
    """Wrap the text in a `<data>` tag that the text itself cannot close."""
    name = one_line(label, 120).translate(str.maketrans('"<>', "'()"))
    escaped = _DATA_TAG.sub("&lt;", text.rstrip())
    return f'<data name="{name}">\n{escaped}\n</data>'


def _broken_template(name: str, error: Exception) -> Invalid:
    where = name
    if isinstance(error, jinja2.TemplateSyntaxError):
        where = f"{error.name}, line {error.lineno}"
    return Invalid(
        f"The prompt template {where} does not render: {error}.",
        f"Fix or remove your override in {OVERRIDES}/, "
        "and start with --fresh if a run has frozen it.",
    )
