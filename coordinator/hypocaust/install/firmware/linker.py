"""Joins firmware modules that are always loaded together, since each module costs a board's heap.

A member's code goes into its host where the host first imported it, so everything runs in the same
order. The member's own file then only hands its names on, to outside controls and to the
installer's tools. The firmware itself never loads it.
"""

import ast
import builtins
import copy
from collections.abc import Iterator


def link(trees: dict[str, ast.Module], host: str, members: list[str], sealed: set[str]) -> None:
    """Rewrite the trees in place. Raises SyntaxError if the modules cannot be joined.

    In the host, the globals of sealed members take names that the heap has anyway.
    """
    if missing := sorted({host, *members} - trees.keys()):
        raise SyntaxError(f"{missing[0]} is to be linked, but is missing", (host, 1, 0, ""))
    group = _Group(trees, host, members, sealed)
    trees[host].body = group.join(host)
    for member in members:
        if member not in group.names:  # the host only named its types
            trees[host].body += group.join(member)
        kept = group.literals[member]
        names = [ast.alias(now, was) for was, now in group.names[member].items() if was[0] != "_"]
        trees[member].body = [*kept, *([ast.ImportFrom(host, names, 0)] if names else [])]
    for name, tree in trees.items():
        for node in _from_imports(tree):
            if name not in members and node.module in members:
                now = group.names[node.module]
                node.module = host
                node.names = [ast.alias(now[a.name], a.asname or a.name) for a in node.names]


def _from_imports(node: ast.AST) -> Iterator[ast.ImportFrom]:
    if isinstance(node, ast.ImportFrom):
        yield node
    for block in ("body", "orelse", "handlers", "finalbody"):
        for statement in getattr(node, block, ()):
            yield from _from_imports(statement)


def _bound(node: ast.AST) -> list[str]:
    """The names that a statement binds in its own scope."""
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.alias(name, asname):
            return [asname or name]
        case ast.Name(name, ast.Store()):
            return [name]
    return [name for child in ast.iter_child_nodes(node) for name in _bound(child)]


def local_names(tree: ast.AST) -> set[str]:
    """Every name that some function of the tree binds."""
    found: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            found.update(name for statement in node.body for name in _bound(statement))
        elif isinstance(node, ast.arg):
            found.add(node.arg)
        elif isinstance(node, ast.ExceptHandler) and node.name:
            found.add(node.name)
        elif isinstance(node, ast.comprehension):
            found.update(_bound(node.target))
    return found


def _is_literal(node: ast.expr) -> bool:
    try:
        ast.literal_eval(node)
    except ValueError:
        return False
    return True


class _Group:
    def __init__(
        self, trees: dict[str, ast.Module], host: str, members: list[str], sealed: set[str]
    ) -> None:
        self._sealed = sealed
        self.names: dict[str, dict[str, str]] = {}  # by module: what each global is called now
        self.literals: dict[str, list[ast.stmt]] = {}  # those that only outsiders can want
        self._trees, self._host, self._members = trees, host, members
        self._taken = set(dir(builtins)).union(
            _bound(ast.Module([s for s in trees[host].body if not _is_import(s)], [])),
            *(local_names(trees[name]) for name in (host, *members)),
        )
        self._foreign: dict[str, str] = {}  # what each import from outside the group is called
        self._imported = {
            (node.module, alias.name)
            for tree in trees.values()
            for node in _from_imports(tree)
            for alias in node.names
        }

    def join(self, module: str) -> list[ast.stmt]:
        """The module's statements, with those of the members that it is the first to import."""
        tree = self._trees[module]
        names = self.names[module] = {}
        literals = self.literals[module] = []
        used = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and not _bound(n)}
        joined: list[ast.stmt] = []
        own: list[ast.stmt] = []
        for statement in tree.body:
            match statement:
                case ast.ImportFrom(str(source), aliases) if source in self._members:
                    joined += [] if source in self.names else self.join(source)
                    names |= {a.asname or a.name: self.names[source][a.name] for a in aliases}
                case ast.Import() | ast.ImportFrom():
                    joined += self._import(statement, names)
                case ast.Assign([ast.Name(name)], value) if (
                    module != self._host
                    and name not in used
                    and (module, name) not in self._imported
                    and _is_literal(value)
                ):
                    literals.append(statement)
                case _:
                    for name in _bound(statement):
                        if name not in names:
                            wish = "_0" if module in self._sealed else name
                            names[name] = name if module == self._host else self._free(wish)
                    joined.append(statement)
                    own.append(statement)
        for statement in own:
            if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                statement.name = names[statement.name]
            _Renamed(module, names).visit(statement)
        for statement in own:
            if isinstance(statement, ast.Delete):
                gone = {ast.unparse(target) for target in statement.targets}
                self.names[module] = names = {k: v for k, v in names.items() if v not in gone}
        return joined

    def _import(self, node: ast.Import | ast.ImportFrom, names: dict[str, str]) -> list[ast.stmt]:
        fresh = copy.copy(node)
        fresh.names = []
        for alias in node.names:
            origin = f"{getattr(node, 'module', '')} {alias.name}"
            if origin not in self._foreign:
                self._foreign[origin] = self._free(alias.name)
                fresh.names.append(ast.alias(alias.name, self._foreign[origin]))
            names[alias.asname or alias.name] = self._foreign[origin]
        return [fresh] if fresh.names else []

    def _free(self, name: str) -> str:
        number = 0
        while name in self._taken:
            name, number = f"_{number}", number + 1
        self._taken.add(name)
        return name


def _is_import(node: ast.AST) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom)


class _Renamed(ast.NodeVisitor):
    """Renames a module's globals, and leaves alone the locals that hide them."""

    def __init__(self, module: str, names: dict[str, str]) -> None:
        self._module, self._names = module, names

    def visit_Name(self, node: ast.Name) -> None:
        node.id = self._names.get(node.id, node.id)

    def visit_Global(self, node: ast.Global) -> None:
        raise SyntaxError("a linked module cannot use global", (self._module, node.lineno, 0, ""))

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        for statement in node.body:
            if isinstance(statement, ast.Assign) and self._names.keys() & _bound(statement):
                where = (self._module, statement.lineno, 0, "")
                raise SyntaxError("a class's name hides its linked module's", where)
        self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> None:
        for outer in (node.args, *getattr(node, "decorator_list", ())):
            self.visit(outer)
        body = node.body if isinstance(node.body, list) else [node.body]
        hidden = {arg.arg for arg in ast.walk(node.args) if isinstance(arg, ast.arg)}
        for part in (part for statement in body for part in ast.walk(statement)):
            if isinstance(part, ast.alias | ast.FunctionDef | ast.AsyncFunctionDef):
                hidden.update(_bound(part))
            elif isinstance(part, ast.ExceptHandler) and part.name:
                hidden.add(part.name)
        inner = _Renamed(self._module, {k: v for k, v in self._names.items() if k not in hidden})
        for statement in body:
            inner.visit(statement)

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef
