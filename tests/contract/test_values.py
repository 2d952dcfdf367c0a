"""Durations, decoding and the table of options."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from untildone.contract import keys, values
from untildone.contract.files import decode
from untildone.contract.model import Contract, Settings
from untildone.contract.quantity import quantity
from untildone.contract.readers.yaml_text import read_yaml
from untildone.contract.yaml_writer import as_yaml

SCRAPS = ["- [ ] a", "\n", "\r\n", "grep é f", "\u200b", "→ ✅ 🚀", "修复", "\x1b[1m", "# coding: cp1252", "'#|&*{}!"]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("1h30m", 5400), ("1m 2.5s", 62.5), ("250ms", 0.25), ("2 hours", 7200), ("1d 1 min", 86460)],
)
def test_an_option_and_a_metric_read_a_duration_alike(text, seconds):
    assert values.duration(text) == quantity(text).to("s") == seconds


@pytest.mark.parametrize("text", ["soon", "1h30", "-1s", "1.2.3", "5 months", "1" * 10 + "s"])
def test_what_is_no_duration(text):
    with pytest.raises(values.BadValue, match="must be a duration"):
        values.wait(text)


@pytest.mark.parametrize(
    ("bom", "encoding"), [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")]
)
@given(st.lists(st.sampled_from(SCRAPS), max_size=6).map("".join))
def test_unicode_is_never_misread_and_is_saved_as_it_was(bom, encoding, text):
    raw = (bom + text).encode(encoding)
    file = decode(raw, "f")
    assert (file.text, file.encode(file.text)) == (text, raw)


def test_a_contract_may_be_windows_1252(read):
    assert read("# Größe\nVerify: `grep “é” f`".encode("cp1252")).contract.verify_command == "grep “é” f"


@pytest.mark.parametrize("fast", [False, True])
@given(st.text("ab #!:'\"\\[]{}*&|,-~\né🚀", min_size=1))
def test_written_yaml_reads_back(fast, text):
    assert read_yaml(as_yaml({"goal": text, "tasks": [text]}, fast=fast), "f") == {"goal": text, "tasks": [text]}


def test_every_option_names_its_own_key_and_every_key_a_field():
    assert [key for key in keys.KEYS if key.option and keys.key_named(key.option.usage.split()[0]) is not key] == []
    fields = {*Contract.__struct_fields__, *Settings.__struct_fields__, "same_model_judge", "ready"}
    assert {key.field for key in keys.KEYS} <= fields


def test_help_imports_no_slow_library():
    argv = [sys.executable, "-X", "importtime", "-m", "untildone", "wrap", "--help"]
    imported = subprocess.run(argv, capture_output=True, text=True, check=True).stderr
    assert "untildone.contract.keys" in imported
    assert [name for name in ("msgspec", "yaml", "markdown_it", "charset_normalizer") if name in imported] == []
