"""Write api.md from the signatures and docstrings: python -m docs.reference."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import pycongeal as pc

PAGE = Path(__file__).with_name("api.md")
MODULES = {"": pc, "points.": pc.points, "io.": pc.io}
HEAD = """\
# API reference

<!-- Written by `python -m docs.reference`. Change the docstrings, not this page. -->

Every name is in `pycongeal`, and follows the [conventions](conventions.md)."""
# The sections of numpydoc that list terms, each with an indented meaning.
LISTS = {"Parameters": "Parameter", "Attributes": "Attribute"}
TERMS = ("Returns", "Raises", "Warns")


def public(module) -> dict[str, object]:
    found = {name: getattr(module, name) for name in module.__all__}
    functions = {name: one for name, one in found.items() if inspect.isfunction(one)}
    return functions | {name: one for name, one in found.items() if inspect.isclass(one)}


def members(cls: type) -> dict[str, object]:
    """The methods and properties that this package gives a class."""
    ours = [base for base in cls.__mro__[::-1] if base.__module__.startswith("pycongeal")]
    return {
        name: getattr(cls, name)
        for base in ours
        for name, member in vars(base).items()
        if not name.startswith("_") or name == "__call__"
        if inspect.isfunction(member) or isinstance(member, property | classmethod)
    }


def call(name: str, function) -> str:
    """The signature without annotations, since the docstring gives the types in words."""
    parameters = inspect.signature(function).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]
    return name + str(inspect.Signature(bare)).replace("'", '"')


def prose(text: str) -> str:
    return re.sub(r"\s+", " ", re.sub(r"\.\. \[\d+\] | \[\d+\]_", "", text)).replace("``", "`")


def entries(body: str) -> Iterator[tuple[str, str, str]]:
    """Each term of a section, with its type and its meaning."""
    for entry in re.split(r"\n(?=\S)", body):
        term, _, meaning = entry.partition("\n")
        name, _, kind = term.partition(" : ")
        yield name, prose(kind), prose(meaning).strip()


def blocks(docstring: str) -> Iterator[str]:
    summary, *sections = re.split(r"\n\n(\w[\w ]*)\n-{3,}\n", docstring)
    yield from map(prose, summary.split("\n\n"))
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title in LISTS:
            rows = [
                (f"`{name}`", kind, meaning.replace("|", r"\|"))
                for name, kind, meaning in entries(body)
            ]
            table = [(LISTS[title], "Type", "Meaning"), ("---",) * 3, *rows]
            yield "\n".join(f"| {' | '.join(row)} |" for row in table)
        elif title in (*TERMS, "See Also"):
            for term in entries(body):
                yield f"**{title}** {': '.join(filter(None, term))}"
        elif title == "Examples":
            yield f"```pycon\n{body}\n```"
        else:
            yield f"**{title}.** {prose(body)}"


def fenced(signature: str) -> str:
    return "```text\n" + textwrap.fill(signature, 100, subsequent_indent="    ") + "\n```"


def describe(name: str, thing) -> Iterator[str]:
    yield f"## {name}"
    docstring = inspect.getdoc(thing)
    # A class that documents no parameters is a result, which users do not construct.
    if inspect.isfunction(thing) or "\nParameters\n" in docstring:
        yield fenced(call(name, thing))
    yield from blocks(docstring)
    for short, member in members(thing).items() if inspect.isclass(thing) else ():
        label = short if isinstance(member, property) else call(short, member)
        summary, *rest = blocks(inspect.getdoc(member))
        yield from (f"**`{thing.__name__}.{label}`** {summary}", *rest)


def text() -> str:
    index, sections = [], []
    for prefix, module in MODULES.items():
        names = {prefix + name: thing for name, thing in public(module).items()}
        links = (f"[{name}](#{name.replace('.', '').lower()})" for name in names)
        index.append(f"- {', '.join(links)}")
        sections += [block for name, thing in names.items() for block in describe(name, thing)]
    return "\n\n".join([HEAD, "\n".join(index), *sections]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(text(), "utf-8")
