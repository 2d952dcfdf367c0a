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
_DELIMITER = re.compile(r"<(?=\s*/?\s*data\b)", re.IGNORECASE)


class _Compiled(jinja2.FileSystemBytecodeCache):
    """By name, since every run has its own copy of the same templates. Jinja checks that the source still matches."""

    def get_cache_key(self, name: str, filename: str | None = None) -> str:
        return super().get_cache_key(f"{__version__} {jinja2.__version__} {name}")

    def load_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(
            Exception
        ):  # a damaged file can raise anything, and is compiled again
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(OSError):
            private_dir(Path(self.directory))
            super().dump_bytecode(bucket)


class Templates:
    def __init__(self, *folders: Path, cache: Path | None = None) -> None:
        """Search `folders` first, then the bundled templates. `cache` is a folder for compiled ones."""
        self._folders = [*folders, bundled("prompts")]
        self._environment = ImmutableSandboxedEnvironment(
            loader=jinja2.FileSystemLoader(self._folders, encoding="utf-8-sig"),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            bytecode_cache=_Compiled(str(cache)) if cache else None,
        )
        self._environment.filters |= {"data": as_data, "clip": clip, "one_line": one_line}

    def render(self, name: str, /, **variables: object) -> str:
        try:
            return plain(self._environment.get_template(name).render(variables)).strip() + "\n"
        except (
            jinja2.TemplateError,
            UnicodeError,
            TypeError,
            ArithmeticError,
            RecursionError,
        ) as error:
            raise _broken(name, error) from error

    def freeze(self, target: Path) -> None:
        """Copy every template to `target`, where no later edit or upgrade changes it."""
        for folder in filter(Path.is_dir, self._folders[:-1]):
            for name in (path.relative_to(folder).as_posix() for path in folder.rglob("*.j2")):
                try:
                    self._environment.get_template(name)
                except (jinja2.TemplateError, UnicodeError) as error:
                    raise _broken(name, error) from error
        for folder in filter(Path.is_dir, reversed(self._folders)):
            for source in folder.rglob("*.j2"):
                copy = target / source.relative_to(folder)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, copy)


def as_data(text: str, label: str) -> str:
    """Mark `text` as quoted material that cannot close its own quotation."""
    name = one_line(label, 120).translate(str.maketrans('"<>', "'()"))
    return f'<data name="{name}">\n{_DELIMITER.sub("&lt;", text.rstrip())}\n</data>'


def _broken(name: str, error: Exception) -> Invalid:
    where = (
        f"{error.name}, line {error.lineno}"
        if isinstance(error, jinja2.TemplateSyntaxError)
        else name
    )
    return Invalid(
        f"The prompt template {where} does not render: {error}.",
        f"Mend or remove your override in {OVERRIDES}/, and start with --fresh if a run has frozen it.",
    )
