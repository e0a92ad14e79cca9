"""Rewrites the firmware's sources so that they take less of a board's heap, before compilation.

MicroPython loads all code into RAM and keeps every distinct name for ever. So typing blocks and
`__slots__` go, constants and methods with one caller are written in place, private names come from
one short shared list, and the modules that a package lists under LINKED are joined. Public names
stay, for outside controls and the installer's tools, except in the modules that a package lists
under SEALED.
"""

import ast
from collections import Counter
from collections.abc import Iterator
from typing import Any

from hypocaust.install.firmware.inlining import inline_methods
from hypocaust.install.firmware.linker import link
from hypocaust.install.firmware.name_order import put_common_names_first
from hypocaust.install.firmware.rom_names import borrow_names
from hypocaust.install.firmware.sealing import seal
from hypocaust.install.firmware.texts import Packer, words

_FLAG = "TYPE_CHECKING"
_LINKED = "LINKED"
_SEALED = "SEALED"
_PASSING = "PASSING"
_ARITHMETIC = (
    ast.Constant,
    ast.BinOp,
    ast.UnaryOp,
    ast.operator,
    ast.unaryop,
    ast.Name,
    ast.expr_context,
)
_BINDERS = (ast.arg, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Nonlocal)
_NUMBERS = (int, float)
_MOST = 2**30 - 1  # a larger whole number would be an object, made again for each use

Constants = dict[str, float | str]


def shrink(sources: dict[str, bytes]) -> dict[str, str]:
    """Both by dotted module name. Raises SyntaxError."""
    trees = {name: _Untyped().visit(ast.parse(text, name)) for name, text in sources.items()}
    groups = {
        f"{name}.{host}": [f"{name}.{member}" for member in members]
        for name, tree in trees.items()
        for host, members in dict(_take(_LINKED, tree)).items()
    }
    sealed = {f"{name}.{each}" for name, tree in trees.items() for each in _take(_SEALED, tree)}
    passing = {f"{name}.{each}" for name, tree in trees.items() for each in _take(_PASSING, tree)}
    linked = {member for members in groups.values() for member in members}
    for tree in trees.values():
        tree.body = [each for statement in tree.body for each in _one_by_one(statement)]
    plain = {name: _constants(tree, {}) for name, tree in trees.items()}
    constants = {name: _constants(tree, plain) for name, tree in trees.items()}
    shared = _shared_private_names(list(trees.values()))
    for name, tree in trees.items():
        _Direct(tree, constants, linked).visit(tree)
        _Inlined(tree, constants[name], constants, shared).visit(tree)
        inline_methods(tree, shared)
        _rename(tree, shared)
    seal(trees, sealed)
    nodes = [node for tree in trees.values() for node in ast.walk(tree)]
    keywords = {node.arg for node in nodes if isinstance(node, ast.keyword)}
    for name, tree in trees.items():
        _rename_parameters(tree, keywords, name in sealed)
    _drop_idle_imports(trees)
    for host, members in groups.items():
        link(trees, host, members, sealed)
    spelt = Counter(word for tree in trees.values() for word in words(tree))
    for name, tree in trees.items():
        Packer().pack(tree, {word for word in words(tree) if spelt[word] == 1 and name in passing})
    borrow_names(list(trees.values()))
    for tree in trees.values():
        put_common_names_first(tree)
    return {name: ast.unparse(_filled(tree)) + "\n" for name, tree in trees.items()}


def _take(name: str, tree: ast.Module) -> Any:
    """Remove a package's instruction to this build, and return its value."""
    for statement in tree.body:
        if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == name:
            tree.body.remove(statement)
            return ast.literal_eval(statement.value)
    return ()


def _private(name: str) -> bool:
    return name.startswith("_") and not name.startswith("__")


def _is_flag(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and node.id == _FLAG


class _Untyped(ast.NodeTransformer):
    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        return node.orelse if _is_flag(node.test) else self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        # Slots make CPython quicker over a fleet of controllers. MicroPython ignores them.
        return None if ast.unparse(node.targets[0]) in (_FLAG, "__slots__") else node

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


def _one_by_one(statement: ast.stmt) -> list[ast.stmt]:
    """`A, B = 1, 2` as two statements, so that each may be found to be a constant."""
    match statement:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values) as whole):
            read = {node.id for node in ast.walk(whole) if isinstance(node, ast.Name)}
            if _is_arithmetic(*values, *targets) and read.isdisjoint(_bindings(statement)):
                return [
                    ast.copy_location(ast.Assign([target], value), statement)
                    for target, value in zip(targets, values, strict=True)
                ]
    return [statement]


def _is_arithmetic(*nodes: ast.AST) -> bool:
    return all(isinstance(part, _ARITHMETIC) for node in nodes for part in ast.walk(node))


def _constants(tree: ast.Module, by_module: dict[str, Constants]) -> Constants:
    """Upper-case names that are bound once, at the top level, to a small number or a text."""
    found: Constants = {}
    imported: Constants = {}
    bound = _bindings(tree)
    for statement in tree.body:
        match statement:
            case ast.ImportFrom(module, aliases):
                for alias in aliases:
                    name = alias.asname or alias.name
                    imported.pop(name, None)
                    if alias.name in by_module.get(module or "", {}) and name not in bound:
                        imported[name] = by_module[module or ""][alias.name]
            case ast.Assign([ast.Name(name)], value) if name.isupper() and bound.count(name) == 1:
                names = {part.id for part in ast.walk(value) if isinstance(part, ast.Name)}
                if _is_arithmetic(value) and names <= (scope := imported | found).keys():
                    known = eval(ast.unparse(value), {"__builtins__": {}}, scope)
                    if type(known) is str or (type(known) in _NUMBERS and abs(known) <= _MOST):
                        found[name] = known
    return found


class _Direct(ast.NodeTransformer):
    """Turns `module.name` into an import of that name, if it is a constant or a linked module's."""

    def __init__(self, tree: ast.Module, constants: dict[str, Constants], linked: set[str]) -> None:
        self._tree, self._constants, self._linked = tree, constants, linked
        self._direct: dict[tuple[str, str], str] = {}

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        imports: list[ast.stmt] = []
        for alias in node.names:
            module, name = f"{node.module}.{alias.name}", alias.asname or alias.name
            uses = self._attributes(name) if module in self._constants else []
            direct = {a for a in uses if module in self._linked or a in self._constants[module]}
            self._direct |= {(name, attr): f"{name}__{attr}" for attr in direct}
            if direct:
                names = [ast.alias(attr, self._direct[name, attr]) for attr in sorted(direct)]
                imports.append(ast.ImportFrom(module, names, 0))
            if not direct or direct != set(uses):
                imports.append(ast.ImportFrom(node.module, [alias], node.level))
        return imports

    def _attributes(self, name: str) -> list[str]:
        """What is read from a module, if that is all that is ever done with its name."""
        nodes = list(ast.walk(self._tree))
        read = [
            node.attr
            for node in nodes
            if isinstance(node, ast.Attribute)
            and isinstance(node.ctx, ast.Load)
            and getattr(node.value, "id", "") == name
        ]
        mentions = sum(name in (getattr(n, "id", ""), getattr(n, "arg", "")) for n in nodes)
        return read if len(read) == mentions else []

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        name = self._direct.get((getattr(node.value, "id", ""), node.attr))
        return ast.Name(name, ast.Load()) if name else self.generic_visit(node)


def _drop_idle_imports(trees: dict[str, ast.Module]) -> None:
    """Classes that were imported only to name a type."""
    for tree in trees.values():
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        for node in [each for each in tree.body if isinstance(each, ast.ImportFrom)]:
            source = trees[node.module].body if node.module in trees else []
            idle = {each.name for each in source if isinstance(each, ast.ClassDef)} - used
            node.names = [alias for alias in node.names if alias.asname or alias.name not in idle]
            if not node.names:
                tree.body.remove(node)


class _Inlined(ast.NodeTransformer):
    """Puts constants in place of their names, and drops the imports and private names left idle."""

    def __init__(
        self,
        tree: ast.Module,
        own: Constants,
        by_module: dict[str, Constants],
        shared: set[str],
    ) -> None:
        self._known, self._by_module, self._shared = dict(own), by_module, shared
        self._bound = _bindings(tree)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        offered = self._by_module.get(node.module or "", {})
        for alias in list(node.names):
            name = alias.asname or alias.name  # "X as X" hands X on to other modules
            if alias.name in offered and alias.asname != alias.name and name not in self._bound:
                self._known[name] = offered[alias.name]
                node.names.remove(alias)
        return node if node.names else None

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        match node.targets:
            case [ast.Name(name)] if name in self._known.keys() - self._shared and _private(name):
                return None
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if isinstance(node.ctx, ast.Load) and node.id in self._known:
            return ast.parse(repr(self._known[node.id]), mode="eval").body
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


def _rename_parameters(tree: ast.Module, keywords: set[str | None], sealed: bool) -> None:
    """Those of private functions and of sealed modules, unless some call might name them."""
    for function in ast.walk(tree):
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            inner = [node for statement in function.body for node in ast.walk(statement)]
            closed = sealed or _private(function.name)
            if closed and not any(isinstance(node, _BINDERS) for node in inner):
                args = [arg for arg in function.args.args if arg.arg not in {"self", *keywords}]
                short = {arg.arg: f"_p{number}" for number, arg in enumerate(args)}
                for arg in args:
                    arg.arg = short[arg.arg]
                for node in inner:
                    if isinstance(node, ast.Name):
                        node.id = short.get(node.id, node.id)


def _filled(tree: ast.Module) -> ast.Module:
    for node in ast.walk(tree):
        if getattr(node, "body", None) == []:
            node.body = [ast.Pass()]  # type: ignore[attr-defined]
    return ast.fix_missing_locations(tree)
