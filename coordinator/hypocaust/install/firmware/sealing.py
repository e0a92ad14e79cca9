"""Drops the public names of firmware modules that nothing outside the firmware may use.

MicroPython keeps each distinct name for ever. So a sealed module's constants go once they have
been written in place, and the members of its classes take short names, which unrelated classes
share. A name that is spelt in any text, or that may also be something else's, is left alone.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator

_BUILT_IN = {name for kind in (str, bytearray, list, dict, set, int) for name in dir(kind)}


def seal(trees: dict[str, ast.Module], sealed: set[str]) -> None:
    """Rewrite the trees in place."""
    nodes = [node for tree in trees.values() for node in ast.walk(tree)]
    texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
    imported = {node.name for node in nodes if isinstance(node, ast.alias)}
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    for name in sealed:
        _drop_constants(trees[name], texts | imported | attributes)
        _shorten_globals(trees[name], texts | imported | attributes)

    owners: defaultdict[str, set[str]] = defaultdict(set)  # by member: the families that have it
    taken: defaultdict[str, set[str]] = defaultdict(set)  # by family
    kept = _BUILT_IN | texts | imported
    for name, tree in trees.items():
        kept |= {getattr(statement, "name", "") for statement in tree.body}
        kept |= _of_other_modules(tree)
        for each in (node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)):
            family = ast.unparse(each.bases[0]) if each.bases else each.name
            for member in _members(each):
                owners[member].add(family)
                taken[family].add(member)
                if name not in sealed or member.startswith("_"):
                    kept.add(member)
    short: dict[str, str] = {}
    for member in sorted(owners.keys() - kept):
        used = set().union(*(taken[family] for family in owners[member]))
        short[member] = next(f"_{n}" for n in range(len(used) + 1) if f"_{n}" not in used)
        for family in owners[member]:
            taken[family].add(short[member])
    for node in nodes:
        if isinstance(node, ast.Attribute):
            node.attr = short.get(node.attr, node.attr)
        elif isinstance(node, ast.ClassDef):
            for statement in node.body:
                if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
                    statement.name = short.get(statement.name, statement.name)
                for target in _assigned(statement):
                    target.id = short.get(target.id, target.id)


def _drop_constants(tree: ast.Module, wanted: set[object]) -> None:
    read = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and type(n.ctx) is ast.Load}
    for statement in list(tree.body):
        match statement:
            case ast.Assign([ast.Name(name)], ast.Constant() | ast.BinOp() | ast.UnaryOp()):
                if name not in read and name not in wanted:
                    tree.body.remove(statement)


def _shorten_globals(tree: ast.Module, wanted: set[object]) -> None:
    """Functions and tables that only their own module uses."""
    nodes = list(ast.walk(tree))
    used = {getattr(node, field, "") for node in nodes for field in ("id", "name", "arg")}
    free = (f"_{n}" for n in range(2 * len(used)) if f"_{n}" not in used)
    kept = wanted | {node.arg for node in nodes if isinstance(node, ast.arg)}
    for statement in tree.body:
        functions = [statement] if isinstance(statement, ast.FunctionDef) else []
        for name in [each.name for each in functions] + [each.id for each in _assigned(statement)]:
            if name not in kept and not name.startswith("_"):
                short = next(free)
                for function in functions:
                    function.name = short
                for node in nodes:
                    if isinstance(node, ast.Name) and node.id == name:
                        node.id = short


def _assigned(statement: ast.stmt) -> list[ast.Name]:
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    return [node for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)]


def _members(of: ast.ClassDef) -> Iterator[str]:
    for statement in of.body:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            yield statement.name
        yield from (target.id for target in _assigned(statement))
    for node in ast.walk(of):
        match node:
            case ast.Attribute(ast.Name("self"), name, ast.Store()):
                yield name


def _of_other_modules(tree: ast.Module) -> set[str]:
    """The attributes that a module may read from objects that the firmware has not made.

    Any that a module uses are suspect if it imports from MicroPython, unless they hold a unit.
    """
    nodes = list(ast.walk(tree))
    modules = {a.asname or a.name for n in nodes if isinstance(n, ast.Import) for a in n.names}
    return {
        node.attr
        for node in nodes
        if modules and isinstance(node, ast.Attribute)
        if "_" not in node.attr or getattr(node.value, "id", "") in modules
    }
