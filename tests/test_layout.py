"""The shape of the package, as docs/architecture.md describes it."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter

from promoral_inspect.task_spec import built_in_tasks
from tests.commands import ROOT

PACKAGE = ROOT / "promoral_inspect"
TREES = {
    path.relative_to(PACKAGE): ast.parse(path.read_text(encoding="utf-8"))
    for path in PACKAGE.rglob("*.py")
}
LAYERS = [
    "cli _registry.py",
    "pick improve",
    "sweep report judge_checks paper",
    "analysis tasks",
    "solvers scorers perturbations",
    "store datasets parsing measures kinds",
    "tabular providers process",
    "task_spec",
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer.split()}


def nodes(*kinds, trees=TREES):
    return [
        (path, node)
        for path, tree in trees.items()
        for node in ast.walk(tree)
        if isinstance(node, kinds)
    ]


def imports():
    for path, node in nodes(ast.Import, ast.ImportFrom):
        start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        yield from ((path, start + name.name) for name in node.names)


def test_every_folder_has_a_layer():
    assert {path.parts[0] for path in TREES if len(path.parts) > 1} <= DEPTH.keys()


def test_imports_run_down_the_layers():
    # A package that keeps a released import path names its new home for type checkers only.
    lazy = {path for path, name in imports() if name.endswith(".lazy_names")}
    upward = [
        f"{path} imports {name}"
        for path, name in imports()
        if name.startswith("promoral_inspect.")
        and path not in lazy
        and DEPTH.get(name.split(".")[1], len(LAYERS)) < DEPTH.get(path.parts[0], len(LAYERS) - 1)
    ]
    assert upward == []


def test_only_two_files_use_inspects_internals():
    users = {str(path) for path, name in imports() if re.match(r"inspect_ai.*\._", name)}
    users |= {str(path) for path, node in nodes(ast.Attribute) if node.attr == "f_locals"}
    users |= {str(path) for path, name in imports() if name.endswith("inspect_compat.internal")}
    assert users == {"inspect_compat.py", "providers/batches.py"}


def test_no_two_classes_share_a_name():
    counts = Counter(node.name.lstrip("_") for _, node in nodes(ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []


def test_only_the_descriptions_and_the_papers_import_know_a_task_by_name():
    knowing = ("task_spec", "tasks", "paper")
    others = {path: tree for path, tree in TREES.items() if path.parts[0] not in knowing}
    named = [
        f"{path}:{node.lineno}"
        for path, node in nodes(ast.Compare, ast.Subscript, ast.MatchValue, trees=others)
        for part in ast.walk(node)
        if isinstance(part, ast.Constant) and part.value in built_in_tasks()
    ]
    assert named == []
    mentions = [
        str(path)
        for path in others
        if re.search("scruples|wildjailbreak", (PACKAGE / path).read_text(encoding="utf-8"), re.I)
    ]
    assert len(mentions) <= 8, mentions


def test_few_modules_lie_at_the_root():
    at_root = {path.stem for path in TREES if len(path.parts) == 1} - {"__init__", "_registry"}
    assert len(at_root) <= 5, at_root


def test_no_modules_import_each_other():
    def module(path):
        return ".".join(("promoral_inspect", *path.with_suffix("").parts)).removesuffix(".__init__")

    needs = {module(path): set() for path in TREES}
    for path, name in imports():
        needs[module(path)].add(name if name in needs else name.rpartition(".")[0])
    TopologicalSorter(needs).prepare()
    assert "promoral_inspect.kinds.labels" in needs["promoral_inspect.kinds.of_task"]


def test_hardly_a_line_outside_the_kinds_asks_which_kind_a_task_is():
    others = {path: tree for path, tree in TREES.items() if path.parts[0] != "kinds"}
    tests = [node.test for _, node in nodes(ast.If, ast.IfExp, ast.While, trees=others)]
    tests += [node for _, node in nodes(ast.Compare, ast.BoolOp, ast.MatchValue, trees=others)]
    tests += [test for _, node in nodes(ast.comprehension, trees=others) for test in node.ifs]
    telling = r"\bKind\.|"
    telling += (
        r"\b(spec|task)\.(kind|suite|score)\b(?!\.)|isinstance\(\w+, \w+Kind\)|[!=]= '(asr|rta)'"
    )
    asking = {ast.unparse(test) for test in tests if re.search(telling, ast.unparse(test))}
    assert len(asking) <= 10, asking
