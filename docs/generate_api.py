"""Write docs/reference/api.md from the package's docstrings: `python docs/generate_api.py`."""

import ast
import dataclasses
import inspect
import itertools
import re
import sys
import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin

import planner
from planner import commands
from planner.cli.spelling import as_typed
from planner.commands.declaration import Option, options_of

PAGE = Path(__file__).parent / "reference" / "api.md"

SUPPORTED = {
    "Calibrator": "method cases base_rate by predict",
    "Evaluation": "problem plan expected_saving expected_savings expected_cost reviewed shortfall "
    "fits fault",
    "Plan": "analyst_of blocked alerts priority gap is_reviewed from_reviews",
    "Problem": "table analysts probability costs may_block day scenario",
    "Scenario": "override resolved",
}
"""The members that users may rely on, of the classes that also have members for our own use."""

_OPENING = """\
# API reference

<!-- Generated from the docstrings. To update it, run: python docs/generate_api.py -->

Every function is in the `planner` package. Each command is also a subcommand of `planner`, and
returns a frozen [`Result`](#result). Bad input raises [`InputError`](#inputerror).
A command's table lists its own parameters. The others are [shared](#shared-parameters).
A field's key in `summary` is its name, unless another is given.
"""


class Member(NamedTuple):
    name: str
    annotation: str
    """As the source writes it."""
    doc: str


def public(kind: Callable[[object], bool]) -> list[Any]:
    return list(filter(kind, (getattr(planner, name) for name in dir(planner))))


def documented_parameters(function: Callable[..., Any]) -> dict[str, str]:
    """The entries under `Args:` in its docstring."""
    section = re.search(r"^Args:\n((?: .*\n?)+)", inspect.getdoc(function) or "", re.MULTILINE)
    entries = re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", section[1] if section else "", re.M)
    return {name: _one_line(text) for name, text in entries}


def members(kind: type) -> list[Member]:
    """Its own fields and properties. A field's docstring is found only in the source."""
    found = []
    [tree] = ast.parse(textwrap.dedent(inspect.getsource(kind))).body
    assert isinstance(tree, ast.ClassDef)
    for node, following in itertools.pairwise([*tree.body, None]):
        match node, following:
            case ast.AnnAssign(ast.Name(name), annotation), ast.Expr(ast.Constant(str(doc))):
                found.append(Member(name, ast.unparse(annotation), doc))
            case ast.AnnAssign(ast.Name(name), annotation), _:
                found.append(Member(name, ast.unparse(annotation), ""))
            case ast.FunctionDef(name, returns=ast.expr() as returns) as method, _:
                doc = ast.get_docstring(method) or ""
                if doc and not callable(getattr(kind, name)):
                    found.append(Member(name, ast.unparse(returns), doc))
    return [member for member in found if _is_supported(kind, member.name)]


def methods(kind: type) -> list[Callable[..., Any]]:
    """Those of a class that `planner` exports."""
    if kind not in public(inspect.isclass):
        return []
    own = (getattr(kind, name) for name in vars(kind) if _is_supported(kind, name))
    found = [each for each in own if inspect.isfunction(each) or inspect.ismethod(each)]
    return [method for method in found if method.__name__ != "read_from"]


def _is_supported(kind: type, name: str) -> bool:
    return name[0] != "_" and name in SUPPORTED.get(kind.__name__, name).split()


def page() -> str:
    declared = list(map(commands.function, commands.names()))
    others = [function for function in public(inspect.isfunction) if function not in declared]
    takers = defaultdict(list)
    for function in declared:
        for parameter, option in options_of(function):
            takers[parameter.name, option].append(function)
    shared = {key: functions for key, functions in takers.items() if len(functions) > 1}
    returned = [kind for function in (*declared, *others) if (kind := _returned(function))]
    types = _with_nested([planner.Result, *returned, *public(inspect.isclass)])
    parts = [
        _OPENING,
        "## Commands",
        *(part for function in declared for part in _command(function, shared)),
        "## Shared parameters",
        _table(("parameter", "command line", "meaning"), sorted(_shared_rows(shared))),
        "## Other functions",
        *(part for each in others for part in (f"### planner.{each.__name__}", *_function(each))),
        "## Types",
        *(part for kind in types for part in _type(kind, types)),
    ]
    return "\n\n".join(part.strip() for part in parts if part) + "\n"


def _command(function: Any, shared: dict[tuple[str, Option], Any]) -> Iterator[str]:
    yield f"### planner.{function.__name__}"
    yield from _heading(function, function.__name__)
    own = [(each.name, option) for each, option in options_of(function)]
    rows = [_option_row(function, *each) for each in own if each not in shared]
    yield _table(("parameter", "command line", "meaning"), rows)


def _shared_rows(shared: dict[tuple[str, Option], list[Any]]) -> Iterator[tuple[str, str, str]]:
    """A name with several meanings says which commands have each."""
    meanings = Counter(name for name, _ in shared)
    for (name, option), functions in shared.items():
        parameter, flag, meaning = _option_row(functions[0], name, option)
        where = f"In {', '.join(f'`{function.__name__}`' for function in functions)}. "
        yield parameter, flag, where * (meanings[name] > 1) + meaning


def _option_row(function: Any, name: str, option: Option) -> tuple[str, str, str]:
    flag = "" if option.metavar is None else f"`{as_typed(function, name, None)}`"
    return f"`{name}`", flag, f"{option.help} {option.in_python}"


def _function(function: Any, owner: str = "") -> Iterator[str]:
    yield from _heading(function, owner + function.__name__)
    rows = [(f"`{name}`", text) for name, text in documented_parameters(function).items()]
    yield _table(("parameter", "meaning"), rows)


def _heading(function: Any, name: str) -> Iterator[str]:
    """Its call without the types, what it returns, and its docstring without the parameters."""
    signature = inspect.signature(function)
    bare = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    kind = _returned(function)
    yield f"`{name}{inspect.Signature(bare)}`" + (f" → {_link(kind.__name__)}" if kind else "")
    doc = re.sub(r"^Args:\n( .*\n?)+\n?", "", inspect.getdoc(function) or "", flags=re.M)
    yield doc.replace("\n    ", "\n")


def _returned(function: Any) -> type | None:
    """A command names its result in quotes, since its declaration may import nothing heavy."""
    kind = inspect.signature(function).return_annotation
    if isinstance(kind, str):
        source = inspect.getsource(sys.modules[function.__module__])
        home = re.search(rf"from (planner\S+) import .*\b{re.escape(kind)}\b", source)
        kind = home and getattr(__import__(home[1], fromlist=[kind]), kind)
    return kind if _is_ours(kind) else None


def _is_ours(kind: object) -> bool:
    return inspect.isclass(kind) and kind.__module__.startswith("planner.")


def _is_record(kind: Any) -> bool:
    return _is_ours(kind) and (dataclasses.is_dataclass(kind) or issubclass(kind, tuple))


def _with_nested(kinds: Iterable[type]) -> list[type]:
    """Each type once, followed by the records that it is made of."""
    found: list[type] = []

    def add(kind: type) -> None:
        if kind in found:
            return
        found.append(kind)
        scope = vars(sys.modules[kind.__module__])
        shown = (each for each in members(kind) if not _metadata(kind, each.name).get("hidden"))
        names = [name for each in shown for name in re.findall(r"\w+", each.annotation)]
        for part in filter(_is_record, [*kind.__bases__, *(scope[n] for n in names if n in scope)]):
            if part not in public(inspect.isclass):
                add(part)

    for kind in kinds:
        add(kind)
    return found


def _metadata(kind: type, name: str) -> dict[str, Any]:
    field = getattr(kind, "__dataclass_fields__", {}).get(name)
    return dict(field.metadata) if field else {}


def _type(kind: type, types: list[type]) -> Iterator[str]:
    is_main = kind in public(inspect.isclass) or issubclass(kind, planner.Result)
    yield f"{'###' if is_main else '####'} {kind.__name__}"
    # Without a docstring of its own, a dataclass has its signature for one.
    doc = inspect.cleandoc(kind.__doc__ or "")
    doc = "" if doc.startswith(f"{kind.__name__}(") else doc
    bases = [_link(base.__name__) for base in kind.__bases__ if base in types]
    yield doc + (f" It also has the fields of {' and '.join(bases)}." if bases else "")
    names = {each.__name__ for each in types}
    yield _table(("field", "type", "meaning"), [_field_row(kind, m, names) for m in members(kind)])
    for method in methods(kind):
        yield from _function(method, f"{kind.__name__}.")


def _field_row(kind: type, member: Member, linked: set[str]) -> tuple[str, str, str]:
    scope, how = vars(sys.modules[kind.__module__]), _metadata(kind, member.name)

    def spelt(name: re.Match[str]) -> str:
        if get_origin(alias := scope.get(name[0])) is Literal:
            return " or ".join(map(repr, get_args(alias)))
        return _link(name[0]) if name[0] in linked else name[0]

    text = re.sub(r"Literal\[(.*?)\]", lambda m: m[1].replace(", ", " or "), member.annotation)
    text = text.replace("pd.", "").replace(" | ", " or ").replace("[", r"\[")
    key = f" In `summary`: `{how['key']}`." if "key" in how else ""
    inline = " In `summary`, its fields stand in its place." if how.get("inline") else ""
    return f"`{member.name}`", re.sub(r"\w+", spelt, text), member.doc + key + inline


def _link(name: str) -> str:
    return f"[{name}](#{name.lower()})"


def _table(headers: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    if not (rows := list(rows)):
        return ""
    lines = (
        " | ".join(_one_line(cell).replace("|", r"\|") for cell in row)
        for row in (headers, ("---",) * len(headers), *rows)
    )
    return "\n".join(f"| {line} |" for line in lines)


def _one_line(text: str) -> str:
    return " ".join(text.split())


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
