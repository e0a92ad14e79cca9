"""Packs a firmware module's texts into one string, since each would be an object on the heap."""

import ast

_REASONS = "_r0"
_INTERNED_MAX = 10  # the compiler shares texts up to this long


def words(tree: ast.Module) -> set[str]:
    """The names and the short texts that loading a module leaves in the heap for ever."""
    texts = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)}
    short = {text for text in texts if isinstance(text, str) and len(text) <= _INTERNED_MAX}
    fields = ("id", "attr", "arg", "name")
    return short | {getattr(node, field, "") for node in ast.walk(tree) for field in fields}


class Packer(ast.NodeTransformer):
    """Cuts the long texts of `raise` statements from one string, which is one object, not many.

    So too with `lone` texts, wherever they stand, which then leave the heap with their module.
    """

    def pack(self, tree: ast.Module, lone: set[str]) -> None:
        self._all, self._lone, self._raising = "", lone, False
        self.visit(tree)
        if self._all:
            tree.body[:0] = ast.parse(f"{_REASONS} = {self._all!r}").body

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        self._raising = True
        self.generic_visit(node)
        self._raising = False
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if not isinstance(node.value, str):
            return node
        if not (self._raising and len(node.value) > _INTERNED_MAX) and node.value not in self._lone:
            return node
        if node.value not in self._all:
            self._all += node.value
        at = self._all.index(node.value)
        return ast.parse(f"{_REASONS}[{at}:{at + len(node.value)}]", mode="eval").body
