"""A reduction whose order of merges depends on the number of items alone.

Floating-point sums change with their order. Merging only siblings of one binary tree gives the same bytes however
the items are shared out among threads or partitions.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Generic, TypeVar

R = TypeVar("R")


@dataclass(frozen=True)
class Subtree(Generic[R]):
    """The merged value of `span` items from position `start`."""

    start: int
    span: int
    value: R


def merge_siblings(subtrees: Iterable[Subtree[R]], merge: Callable[[R, R], R]) -> list[Subtree[R]]:
    """Merge consecutive subtrees as far as the tree allows, holding a logarithmic number at a time."""
    stack: list[Subtree[R]] = []
    for right in subtrees:
        while stack and stack[-1].span == right.span and stack[-1].start % (2 * right.span) == 0:
            left = stack.pop()
            right = Subtree(left.start, 2 * left.span, merge(left.value, right.value))
        stack.append(right)
    return stack


def merge_all(subtrees: Iterable[Subtree[R]], merge: Callable[[R, R], R]) -> R:
    return reduce(merge, (subtree.value for subtree in merge_siblings(subtrees, merge)))
