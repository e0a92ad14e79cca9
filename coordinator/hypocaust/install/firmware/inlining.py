"""Writes a private method that is called from one place into that place.

A method takes some 70 bytes of a board's heap besides its code, so without this, splitting a long
one for the reader's sake would have a price.
"""

import ast
from collections import Counter

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef, ast.comprehension)
_UNMOVABLE = (*_SCOPES, ast.Yield, ast.YieldFrom, ast.Global, ast.Nonlocal, ast.ExceptHandler)
_OTHER_BINDERS = (ast.Import, ast.ImportFrom, ast.Match)
_NO_HOST = (*_SCOPES[:-1], ast.Global, ast.Nonlocal, ast.Match)


def inline_methods(tree: ast.Module, shared: set[str]) -> None:
    """`shared` are the private names that may be reached from outside their class."""
    uses = Counter(node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute))
    uses.update(name.id for name in _names(tree))  # as in `size = property(_size)`
    for owner in [node for node in tree.body if isinstance(node, ast.ClassDef)]:
        for method in _methods(owner):
            name = method.name
            private = name.startswith("_") and not name.startswith("__") and name not in shared
            if private and uses[name] == 1 and _movable(method):
                for caller in _methods(owner):
                    if caller is not method and _write_into(caller, method):
                        owner.body.remove(method)


def _methods(owner: ast.ClassDef) -> list[ast.FunctionDef]:
    """Not those that wait, since they would hold on to what was moved into them."""
    return [
        node
        for node in owner.body
        if isinstance(node, ast.FunctionDef)
        and not node.decorator_list
        and not any(isinstance(part, ast.Yield | ast.YieldFrom) for part in ast.walk(node))
    ]


def _movable(method: ast.FunctionDef) -> bool:
    """Its parameters are plain, every name in it is its own or global, and it runs to its end."""
    args = method.args
    inner = [node for statement in method.body for node in ast.walk(statement)]
    returns = [node for node in inner if isinstance(node, ast.Return)]
    return (
        not (args.vararg or args.kwarg or args.kwonlyargs or args.posonlyargs)
        and not any(isinstance(node, _UNMOVABLE + _OTHER_BINDERS) for node in inner)
        and returns in ([], method.body[-1:])
    )


def _names(node: ast.AST) -> list[ast.Name]:
    return [part for part in ast.walk(node) if isinstance(part, ast.Name)]


def _assigned(function: ast.FunctionDef) -> set[str]:
    return {name.id for name in _names(function) if not isinstance(name.ctx, ast.Load)}


def _locals(function: ast.FunctionDef) -> set[str]:
    bound = _assigned(function)
    for node in ast.walk(function):
        match node:
            case ast.arg(name) | ast.ExceptHandler(name=str(name)):
                bound.add(name)
            case ast.alias(name, other):
                bound.add(other or name.partition(".")[0])
    return bound


def _write_into(caller: ast.FunctionDef, method: ast.FunctionDef) -> bool:
    """Only where the call is all that its statement evaluates, so the order cannot change."""
    globals_ = {name.id for name in _names(method)} - _locals(method)
    inner = [node for statement in caller.body for node in ast.walk(statement)]
    taken = globals_ | set(_renamed(method).values())
    if taken & _locals(caller) or any(isinstance(node, _NO_HOST) for node in inner):
        return False
    loops = [node.target for node in inner if isinstance(node, ast.comprehension)]
    own = _locals(caller) - {name.id for target in loops for name in _names(target)}
    blocks = [getattr(n, part, None) for n in (caller, *inner) for part in ("body", "orelse")]
    for block in [each for each in blocks if isinstance(each, list)]:
        for at, statement in enumerate(block):
            match statement:
                case (
                    ast.Expr(ast.Call(ast.Attribute(ast.Name("self") as self, name), args, []))
                    | ast.Return(ast.Call(ast.Attribute(ast.Name("self") as self, name), args, []))
                    | ast.Assign(
                        _, ast.Call(ast.Attribute(ast.Name("self") as self, name), args, [])
                    )
                ) if name == method.name and _fits(method, [self, *args]):
                    block[at : at + 1] = _moved(method, [self, *args], statement, own)
                    return True
    return False


def _fits(method: ast.FunctionDef, args: list[ast.expr]) -> bool:
    parts = [part for arg in args for part in ast.walk(arg)]
    plain = not any(isinstance(part, ast.Starred | ast.NamedExpr) for part in parts)
    return plain and len(args) == len(method.args.args)


def _renamed(method: ast.FunctionDef) -> dict[str, str]:
    return {name: f"{name}_in{method.name}" for name in _locals(method)}


def _moved(
    method: ast.FunctionDef,
    args: list[ast.expr],
    call: ast.Expr | ast.Return | ast.Assign,
    callers: set[str],
) -> list[ast.stmt]:
    """The method's statements, under names of their own, to stand in place of the call."""
    new = _renamed(method)
    statements: list[ast.stmt] = []
    for parameter, arg in zip(method.args.args, args, strict=True):
        if (
            isinstance(arg, ast.Name)
            and arg.id in callers
            and parameter.arg not in _assigned(method)
        ):
            new[parameter.arg] = arg.id
        else:
            statements.append(
                ast.Assign([ast.Name(new[parameter.arg], ast.Store())], arg, lineno=0)
            )
    for name in _names(method):
        name.id = new.get(name.id, name.id)
    statements += method.body
    last, call.value = statements[-1], ast.Constant(None)
    if isinstance(last, ast.Return):
        statements.pop()
        call.value = last.value or call.value
    return [*statements, call]
