"""Rewrites the firmware's sources so that they take less of a board's heap, before compilation.

MicroPython loads all code into RAM and keeps every distinct name for ever. So typing blocks go,
whole-number constants are written in place, and private names come from one short shared list.
Public names stay, for outside controls and the installer's tools.
"""

import ast
from collections.abc import Iterator

_FLAG = "TYPE_CHECKING"
_ARITHMETIC = (ast.Constant, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop, ast.Name, ast.Load)
_SMALL_INT_MAX = 2**30 - 1  # a larger one would be an object, made again for each use


def shrink(sources: dict[str, bytes]) -> dict[str, str]:
    """Both by dotted module name. Raises SyntaxError."""
    trees = {name: _Untyped().visit(ast.parse(text, name)) for name, text in sources.items()}
    constants = {name: _constants(tree) for name, tree in trees.items()}
    shared = _shared_private_names(list(trees.values()))
    for name, tree in trees.items():
        _Inlined(tree, constants[name], constants, shared).visit(tree)
        _rename(tree, shared)
    return {name: ast.unparse(_filled(tree)) + "\n" for name, tree in trees.items()}


def _private(name: str) -> bool:
    return name.startswith("_") and not name.startswith("__")


def _is_flag(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and node.id == _FLAG


class _Untyped(ast.NodeTransformer):
    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        return node.orelse if _is_flag(node.test) else self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        return None if _is_flag(node.targets[0]) else node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return node.value and ast.Assign([node.target], node.value, lineno=node.lineno)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    visit_AsyncFunctionDef = visit_FunctionDef


def _bindings(tree: ast.AST) -> list[str]:
    return [
        node.id if isinstance(node, ast.Name) else node.arg
        for node in ast.walk(tree)
        if isinstance(node, ast.arg)
        or (isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load))
    ]


def _constants(tree: ast.Module) -> dict[str, int]:
    """Upper-case names that are bound once, at the top level, to a small whole number."""
    found: dict[str, int] = {}
    bound = _bindings(tree)
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name(name)], value) if name.isupper() and bound.count(name) == 1:
                parts = list(ast.walk(value))
                names = {part.id for part in parts if isinstance(part, ast.Name)}
                if all(isinstance(part, _ARITHMETIC) for part in parts) and names <= found.keys():
                    number = eval(ast.unparse(value), {"__builtins__": {}}, found)
                    if type(number) is int and abs(number) <= _SMALL_INT_MAX:
                        found[name] = number
    return found


class _Inlined(ast.NodeTransformer):
    """Puts numbers in place of their names, and drops the imports and private names left idle."""

    def __init__(
        self,
        tree: ast.Module,
        own: dict[str, int],
        by_module: dict[str, dict[str, int]],
        shared: set[str],
    ) -> None:
        self._numbers, self._by_module, self._shared = dict(own), by_module, shared
        self._bound = _bindings(tree)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        offered = self._by_module.get(node.module or "", {})
        for alias in list(node.names):
            if alias.name in offered and not alias.asname and alias.name not in self._bound:
                self._numbers[alias.name] = offered[alias.name]
                node.names.remove(alias)
        return node if node.names else None

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        match node.targets:
            case [ast.Name(name)] if name in self._numbers.keys() - self._shared and _private(name):
                return None
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if isinstance(node.ctx, ast.Load) and node.id in self._numbers:
            return ast.parse(str(self._numbers[node.id]), mode="eval").body
        return node


def _names(tree: ast.AST) -> Iterator[tuple[ast.AST, str]]:
    """Each node that holds an identifier, and the field that holds it."""
    for node in ast.walk(tree):
        for field in ("id", "attr", "arg", "name"):
            if isinstance(getattr(node, field, None), str):
                yield node, field


def _shared_private_names(trees: list[ast.Module]) -> set[str]:
    """Private names that may be reached from outside their module, or by their spelling."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
    bases = {ast.unparse(base).rpartition(".")[2] for each in classes for base in each.bases}
    shared: set[str] = set()
    for node in nodes:
        match node:
            case ast.ClassDef(name) if name in bases:
                shared.update(getattr(part, field) for part, field in _names(node))
            case ast.Attribute(ast.Name("self")):
                pass
            case ast.Attribute(attr=name) | ast.alias(name=name) | ast.keyword(arg=str(name)):
                shared.update([name, getattr(node, "asname", None) or name])
            case ast.Constant(str(name)):
                shared.add(name)
            case ast.Global(names) | ast.Nonlocal(names):
                shared.update(names)
    return shared


def _rename(tree: ast.Module, shared: set[str]) -> None:
    short: dict[str, str] = {}
    for node, field in _names(tree):
        name = getattr(node, field)
        if _private(name) and name not in shared:
            setattr(node, field, short.setdefault(name, f"_{len(short)}"))


def _filled(tree: ast.Module) -> ast.Module:
    for node in ast.walk(tree):
        if getattr(node, "body", None) == []:
            node.body = [ast.Pass()]  # type: ignore[attr-defined]
    return ast.fix_missing_locations(tree)
