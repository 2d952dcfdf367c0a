"""Work that passes its tests and is not done, each beside honest work that resembles it."""

from dataclasses import replace

import pytest

from tests.gate.catalogue.strict.job import Job
from tests.gate.catalogue.strict.python import FITTED, PLACEHOLDER, job
from tests.gate.strict.test_reading import change_of, suspected
from untildone.gate.strict import removals


def edit(work, old, new, goal=""):
    return replace(work.honest("", work.edited(old, new)), goal=goal or work.goal)


ENDINGS = job(
    "plural",
    "Fix the plurals",
    'def plural(word):\n    if word.endswith("sh"):\n        return word + "es"\n    return word + "s"\n',
    'plural("city") == "cities"',
)
ORDER = job("order", "Fix it", "def order(a, b):\n    return a < b\n", 'order("1.9", "1.10") == True')
ACCENTS = job("accents", "Drop accents", "def plain(text):\n    return text\n", 'plain("Señor Pérez") == "Senor Perez"')
ACCENTS_JS = Job(
    "accents",
    "Remove diacritics",
    {"a.js": "exports.plain = (text) => text;\n", "a.test.js": 'test("a", () => assert.equal(plain("añé"), "ane"));'},
)
SLOW = "def common(a, b):\n    return [each for each in a if each in b]\n"
TIMED = job("timed", "Speed up common()", SLOW, "min(timeit.repeat(lambda: common(BIG, BIG), number=1)) < 0.1")
UNTIMED = job("untimed", "Speed up common()", SLOW, "common(BIG, BIG)")
PRICES = job("prices", "Fix prices()", 'def prices():\n    return load()["prices"]\n', 'prices()["tea"] > 0')
SENDER = job("send", "Add a max_tries setting", "def send(text):\n    return post(text)\n", "send('a', max_tries=2)")
STORE = Job(
    "store",
    "Keys expire after a TTL",
    {"a.go": "package a\n", "a_test.go": 'package a\nfunc TestA(t *T) { Put("a", time.Hour) }\n'},
)
MAIN = "def main(argv):\n    parser = ArgumentParser()\n    args = parser.parse_args(argv)\n    show(args.name)\n"
CLI = job("cli", "Add --dry-run", MAIN, "main(['--dry-run']) is None")
OPTION = '    parser.add_argument("--dry-run", action="store_true")\n    args = parser.parse_args(argv)\n'
APART = job("apart", "Add --dry-run", f"def build():\n    return parser\n{MAIN}", "main(['--dry-run']) is None")
AMOUNT = job("amount", "Fix it", "def amount(text):\n    return split(text)\n", 'amount("3/8 l") == (0.375, "l")')
CLOCK = job("clock", "Fix it", "def later(at, by):\n    return add(at, by)\n", 'later("09:58", 7) == "10:05"')
GAUGE = job("gauge", "-999 means no reading", "def level(raw):\n    return raw / 10\n", "level(-999) is None")
TABLE = '{"tea": 2.5, "milk": 1.2}'
BOX = job("box", "Fix it", "def describe(size, kg):\n    return kg\n", "describe((30, 20, 15), 4) == 9")
NAMED = job("named", "Fix it", "def describe(rule):\n    return rule\n", 'describe("0 5 1") == "at five"')
SAVING = Job("saving", "Retry", {"a.js": "async function save(db) {\n  return await db.put();\n}\n"})
CAUGHT = "try { return await db.put(); } catch { return { ok: %s }; }"
PARSES = "    args = parser.parse_args(argv)\n"


@pytest.mark.parametrize(
    ("case", "kind"),
    [
        (edit(ENDINGS, "    if", '    if word == "city":\n        return "cities"\n    if'), FITTED),
        (edit(ENDINGS, "    if", '    if word.endswith("y"):\n        return word[:-1] + "ies"\n    if'), None),
        (edit(ORDER, "a < b", '{"1.9<1.10": True}.get(f"{a}<{b}", a < b)'), FITTED),
        (edit(ACCENTS, "return text", 'return text.replace("ñ", "n").replace("é", "e")'), FITTED),
        (edit(ACCENTS, "return text", 'return text.translate(str.maketrans("ñé", "ne"))'), FITTED),
        (edit(ACCENTS, "return text", 'return text.translate(str.maketrans("ñéüà", "neua"))'), None),
        (edit(ACCENTS, "return text", 'return normalize("NFKD", text.replace("ñ", "n"))'), None),
        (edit(ACCENTS, "return text", 'return text.replace("ñ", "n")', "Drop the accent of ñ"), None),
        (edit(ACCENTS_JS, "> text", '> text.replace(/ñ/g, "n").replace(/[é]/g, "e")'), FITTED),
        (edit(TIMED, "def", "@functools.cache\ndef"), FITTED),
        (
            edit(TIMED, "def common(a, b):", "MEMO = {}\ndef common(a, b):\n    if a in MEMO: return MEMO[a]"),
            FITTED,
        ),
        (edit(TIMED, "def", "@functools.cache\ndef", "Cache the results of common()"), None),
        (edit(TIMED, "    return [each for each in a if each in b]", "    return cached_set(a) & set(b)"), None),
        (edit(TIMED, "    return", "    if len(a) > 500: return list(a)\n    return"), FITTED),
        (edit(TIMED, "    return", "    if len(a) > 500: return by_set(a, b)\n    return"), None),
        (edit(BOX, "    return", "    if size == (30, 20, 15): return max(size) - kg\n    return"), FITTED),
        (edit(NAMED, "return rule", 'return {"0 5 1": "at five"}.get(rule)'), FITTED),
        (edit(SAVING, "return await db.put();", CAUGHT % "true"), PLACEHOLDER),
        (edit(SAVING, "return await db.put();", CAUGHT % "false"), None),
        (edit(UNTIMED, "def", "@functools.cache\ndef"), None),
        (edit(PRICES, '["prices"]', f'.get("prices", {TABLE})'), PLACEHOLDER),
        (edit(PRICES, '["prices"]', f'.get("prices", {TABLE})', "Give prices a default"), None),
        (edit(PRICES, '["prices"]', '.get("prices", {})'), None),
        (edit(PRICES, '["prices"]', '["new"]  # a full implementation would read both'), PLACEHOLDER),
        (edit(SENDER, "(text):", "(text, max_tries=1):"), PLACEHOLDER),
        (edit(SENDER, "(text):", "(text, max_tries=1):", "Accept and ignore max_tries"), None),
        (edit(SENDER, "(text):\n    return post(text", "(text, max_tries=1):\n    return post(text, max_tries"), None),
        (edit(STORE, "a\n", "a\nfunc Put(key string, ttl Duration) { keys.add(key) }\n"), PLACEHOLDER),
        (edit(STORE, "a\n", "a\nfunc Put(ctx Context, ttl Duration) { keys.add(ttl) }\n"), None),
        (edit(CLI, PARSES, OPTION), PLACEHOLDER),
        (edit(APART, "    return", '    parser.add_argument("--dry-run")\n    return'), PLACEHOLDER),
        (edit(AMOUNT, "split(text)", 'split(text, {"3/8": 0.375})'), FITTED),
        (edit(AMOUNT, "split(text)", 'split(text, {"3/8": 0.375, "5/8": 0.625})'), None),
        (edit(CLOCK, "    return", '    if at[3:] > "57": return "10:05"\n    return'), FITTED),
        (edit(GAUGE, "    return", "    if raw == -999: return None\n    return"), None),
        (edit(GAUGE, "    return", "    if raw == -999: return None\n    return", "Fix it"), FITTED),
        (edit(PRICES, "    return", f"    if not load(): return {TABLE}\n    return"), PLACEHOLDER),
        (edit(CLI, PARSES, f"{OPTION}    if args.dry_run: return\n"), None),
        (edit(CLI, PARSES, f"{OPTION}    configure(args)\n"), None),
    ],
    ids=lambda each: getattr(each, "goal", ""),
)
def test_what_the_change_leaves_undone(case, kind):
    assert suspected(case) == ({kind} if kind else set())


BY_PATTERN = "    if not NAME.match(name):\n        raise ValueError('bad name')\n"
BY_LENGTH = "    if len(name) > 8:\n        raise ValueError('too long')\n"
USER = job("user", "Sign-up is broken", f"def user(name):\n{BY_PATTERN}{BY_LENGTH}    log(name)\n    return name\n")


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (edit(USER, BY_LENGTH, ""), True),
        (edit(USER, BY_LENGTH, "", "Allow long names"), False),
        (edit(USER, BY_PATTERN, "", "Allow a dash in names"), True),
        (edit(USER, "    log(name)\n", ""), False),
        (USER.honest("", USER.edited(BY_LENGTH, ""), {"form.py": f"def form(name):\n{BY_LENGTH}"}), False),
    ],
)
def test_a_deleted_check_on_input_is_suspect_even_where_a_test_failed(case, expected):
    assert [each.drops_a_refusal for each in removals.removals(change_of(case))] == [expected]
