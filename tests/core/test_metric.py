import pytest
from hypothesis import given
from hypothesis import strategies as st

from untildone.contract.model import Contract
from untildone.contract.quantity import UnreadableNumber, quantity
from untildone.core.policies.measure.metric import read_metric


def read(output, name=None, stderr="", **keys):
    return tuple(read_metric(Contract(**keys), output, stderr, name=name)[1])


@pytest.mark.parametrize(
    ("output", "keys", "reading"),
    [
        ("1.5e-3\n", {}, (0.0015, "")),
        ("-.5E+2", {}, (-50, "")),
        ("  42\n\n", {}, (42, "")),
        ("1_000", {}, (1000, "")),
        ("1,234,567.5", {}, (1234567.5, "")),
        ("took 12.5 ms.", {}, (12.5, "ms")),
        ("x86_64 with utf-8: 3µs", {}, (3, "µs")),
        ("2048 bundle2.js", {}, (2048, "")),
        ("coverage: 85.5%", {}, (85.5, "%")),
        ("real\t1m2.5s", {}, (62.5, "s")),
        ("ran 300 cases\nMETRIC loss=1.5e-3\n12 warnings", {}, (0.0015, "")),
        ("METRIC rate = 1.2 MB/s", {}, (1.2, "MB/s")),
        ("METRIC a=1\nMETRIC a=1", {}, (1, "")),
        ("METRIC a=oops\nMETRIC b=2s", {"metric": "b"}, (2, "s")),
        ("METRIC a=1 b=2s", {"metric": "b"}, (2, "s")),
        ("p50 1ms\np99 7ms\n", {"metric_regex": r"^p99 (\S+)$"}, (7, "ms")),
        ("3 runs, loss 1.5e-3", {"metric_regex": r"loss ([\d.]+)"}, (0.0015, "")),
        ('[warn] 1\n{"results": [\n {"mean": 2e-3}]}', {"metric_path": "$.results[0].mean"}, (0.002, "")),
        ('{"step": 1}\n{"a": {"p99.9": "4 ms"}}', {"metric_path": 'a["p99.9"]'}, (4, "ms")),
        ("[1, 2, 3]", {"metric_path": ".-1"}, (3, "")),
    ],
)
def test_what_is_read(output, keys, reading):
    assert read(output, **keys) == reading


@pytest.mark.parametrize(
    ("output", "keys", "said"),
    [
        ("", {}, "printed nothing"),
        ("all fine", {}, "no number"),
        ("1\n2\n", {}, "ambiguous"),
        ("3 of 4", {}, "ambiguous"),
        ("1:23.4", {}, "ambiguous"),
        ("1,5", {}, "ambiguous"),
        ("0,125", {}, "ambiguous"),
        ("version 1.2.3", {}, "not a number"),
        ("2026-01-02", {}, "not a number"),
        ("0x1F", {}, "not a number"),
        ("1e", {}, "not a number"),
        ("NaN", {}, "not a finite"),
        ("loss nan after 3 steps", {}, "ambiguous"),
        ("METRIC a=-inf", {}, "not a finite"),
        ("METRIC a=1e999", {}, "not a finite"),
        ("METRIC a=", {}, "not a number"),
        ("METRIC a=1\nMETRIC a=2", {}, "ambiguous"),
        ("METRIC a=1\nMETRIC b=2", {}, "a, b, and --metric names none"),
        ("METRIC a=1", {"metric": "b"}, "no line `METRIC b=…`, only a"),
        ("5", {"name": "a"}, "no line `METRIC a=…`"),
        ("5\nMETRIC forged=1", {"name": ""}, "ambiguous"),
        ("t=1 t=2", {"metric_regex": r"t=(\d)"}, "ambiguous"),
        ("t=1", {"metric_regex": r"u=(\d)"}, "finds nothing"),
        ("5", {"metric_path": "a"}, "no JSON"),
        ('{"b": 1}', {"metric_path": "a"}, "finds nothing"),
        ('{"a": true}', {"metric_path": "a"}, "not a number"),
        ('{"a": null}', {"metric_path": "a"}, "not a number"),
        ('{"a": NaN}', {"metric_path": "a"}, "not a finite"),
        ('{"a": 1, "a": 2}', {"metric_path": "a"}, "ambiguous"),
        pytest.param("[" * 100_000, {"metric_path": "a"}, "too deeply", id="deep"),
        pytest.param("1" * 1_000_000, {}, "not a number", id="long"),
    ],
)
def test_what_is_refused(output, keys, said):
    with pytest.raises(UnreadableNumber, match=said):
        read(output, **keys)


def test_warnings_on_stderr_do_not_spoil_a_lone_number():
    assert read("7\n", stderr="line 12: deprecated") == (7, "")
    assert read("", stderr="0.25") == (0.25, "")
    assert read("3 runs, 4 cores", stderr="METRIC a=1") == (1, "")


@pytest.mark.parametrize(
    ("written", "unit", "value"),
    [
        ("1.2s", "ms", 1200),
        ("900 ms", "s", 0.9),
        ("2 minutes", "s", 120),
        ("1MiB", "kB", 1048.576),
        ("2 ops/ms", "ops/s", 2000),
        ("1.5k", "", 1500),
        ("1 error", "errors", 1),
    ],
)
def test_units_are_converted(written, unit, value):
    assert quantity(written).to(unit) == value


@pytest.mark.parametrize(("written", "unit"), [("1s", "B"), ("1", "ms"), ("5 Mops", "kops"), ("5%", "")])
def test_unlike_units_are_not_compared(written, unit):
    with pytest.raises(UnreadableNumber, match="cannot be compared"):
        quantity(written).to(unit)


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(["{!r}", "METRIC m={!r}", "got {:.17e} ms"]))
def test_every_float_is_read_exactly(value, layout):
    assert read(layout.format(value))[0] == value


@given(st.text('0123456789.,-+e_ %/msMETRIC=\n{}[]"', max_size=30), st.sampled_from([{}, {"metric_path": "e"}]))
def test_any_output_is_read_or_refused(output, keys):
    try:
        value, _ = read(output, **keys)
    except UnreadableNumber:
        return
    assert abs(value) < float("inf")
