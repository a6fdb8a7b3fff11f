"""The README and the manual: their examples run, their links lead somewhere, and they are whole."""

import argparse
import inspect
import re
import shlex
import shutil
from pathlib import Path

import pytest

from docs import reference
from pycongeal.cli import _parser, main

ROOT = Path(__file__).parents[1]
PATTERNS = "README.md", "docs/**/*.md", "examples/*/README.md"
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for pattern in PATTERNS
    for path in sorted(ROOT.glob(pattern))
}
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# The `test` extra does not install these, so an example that imports one may skip.
PEERS = "ants", "open3d", "pystackreg"
SAMPLE = "examples/digits/threes.tif"


def fenced(page, language):
    return [body for kind, body in FENCE.findall(PAGES[page]) if kind == language]


def commands(page):
    """The arguments of each call of the command in a page's shell blocks."""
    script = "".join(fenced(page, "sh")).replace("\\\n", "").replace("[options]", "")
    calls = (shlex.split(call, comments=True) for call in re.split(r"\n|&&", script))
    return [words[1:] for words in calls if words and Path(words[0]).name == "pycongeal"]


def links(page):
    """Each file of the repository that a page links to, and the anchor in it."""
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", FENCE.sub("", PAGES[page])):
        name, _, anchor = link.partition("#")
        path = (ROOT / page).parent / name if name else ROOT / page
        yield path.resolve().relative_to(ROOT.resolve()).as_posix(), anchor


def anchors(page):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", PAGES[page]), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "example",
    [
        pytest.param(example, id=f"{page}-{number}")
        for page in PAGES
        for number, example in enumerate(fenced(page, "python"))
    ],
)
def test_python_example(example, monkeypatch):
    """One that starts with its imports is whole, and runs. Any other is an outline."""
    code = compile(example, "example", "exec")
    for peer in PEERS:
        if re.search(rf"^(import|from) {peer}\b", example, re.MULTILINE):
            pytest.importorskip(peer)
    if example.startswith("import "):
        monkeypatch.chdir(ROOT)
        exec(code, {})


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_commands_parse_and_those_on_the_sample_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for arguments in commands(page):
        _parser().parse_args(arguments)
        if SAMPLE in arguments:
            assert main(arguments) == 0, arguments


def test_links_lead_somewhere():
    broken = [
        (page, path, anchor)
        for page in PAGES
        for path, anchor in links(page)
        if not (ROOT / path).exists() or (anchor and anchor not in anchors(path))
    ]
    assert not broken


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    def files(pattern):
        return {path.relative_to(ROOT).as_posix() for path in ROOT.glob(pattern)}

    assert files("docs/*.md") <= {path for path, _ in links("README.md")}
    linked = {path for page in PAGES for path, _ in links(page)}
    assert files("docs/images/*") | files("docs/benchmarks/*") <= linked


def test_the_readme_quotes_the_benchmarks():
    section = PAGES["README.md"].split("## Speed and accuracy")[1].split("\n## ")[0]
    rows = re.findall(r"^\|.*", section, re.MULTILINE)
    assert rows
    assert [row for row in rows if row not in PAGES["docs/benchmarks.md"]] == []


def test_every_option_of_the_command_is_in_the_manual():
    (verbs,) = (one for one in _parser()._actions if isinstance(one, argparse._SubParsersAction))
    mentioned = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", "".join(PAGES.values()))) | {"--help"}
    missing = [
        (verb, action.option_strings)
        for verb, parser in verbs.choices.items()
        for action in parser._actions
        if action.option_strings and mentioned.isdisjoint(action.option_strings)
    ]
    assert not missing


def test_the_reference_is_current():
    assert PAGES["docs/api.md"] == reference.text(), "run: python -m docs.reference"


@pytest.mark.parametrize(("prefix", "module"), reference.MODULES.items())
def test_the_reference_has_every_public_name_and_parameter(prefix, module):
    sections = dict(part.split("\n", 1) for part in PAGES["docs/api.md"].split("\n## ")[1:])
    for name in module.__all__:
        thing = getattr(module, name)
        if inspect.ismodule(thing):
            assert thing in reference.MODULES.values()
            continue
        rows = re.findall(r"^\| `(.*?)`", sections[prefix + name], re.MULTILINE)
        if rows and inspect.isfunction(thing):
            assert set(", ".join(rows).split(", ")) == set(inspect.signature(thing).parameters)
