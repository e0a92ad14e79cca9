"""Gives a firmware module's most used names the first places in its table of names.

Bytecode spends one byte on each use of the table's first 128 names, and two on any other. The
compiler fills the table as it meets the names, so a statement that never runs mentions these first.
That statement is in the module's own code, which is not kept once the module has loaded.
"""

import ast
from collections import Counter

from hypocaust.install.firmware.linker import local_names
from hypocaust.install.firmware.texts import words

_SHORT_PLACES = 126  # the file's name and "<module>" come before them


def put_common_names_first(tree: ast.Module) -> None:
    """Rewrite the tree in place, if it has more names than there are short places."""
    if len(words(tree)) <= _SHORT_PLACES:
        return
    uses: Counter[str] = Counter()
    for function in _outer_functions(tree):
        local = local_names(function)  # of which bytecode keeps only the parameters' names
        for node in ast.walk(function):
            match node:
                case ast.Attribute(attr=name) | ast.arg(arg=name) | ast.FunctionDef(name):
                    uses[name] += 1
                case ast.Name(name) if name not in local:
                    uses[name] += 1
    common = "".join(f".{name}" for name, _ in uses.most_common(_SHORT_PLACES))
    tree.body[:0] = ast.parse(f"if not [0]: None{common}").body


def _outer_functions(node: ast.AST) -> list[ast.AST]:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return [node]
    return [each for child in ast.iter_child_nodes(node) for each in _outer_functions(child)]
