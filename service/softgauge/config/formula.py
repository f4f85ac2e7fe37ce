"""A tag's `formula`: arithmetic on other tags. It is parsed into array operations, and never run as code."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any

import numpy as np

from softgauge_connectors.settings import suggest
from softgauge_models.arrays import Floats

MAX_LENGTH = 500

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_OF_ONE: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "ln": np.log,
    "log10": np.log10,
}
_OF_MANY: dict[str, Callable[..., Any]] = {
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
}

Step = str | float | tuple[Callable[..., Any], int]
"""A tag, a number, or an operation and how many of the values before it that it takes."""


@dataclass(frozen=True)
class Formula:
    steps: tuple[Step, ...]
    """In reverse Polish order."""

    @property
    def tags(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(step for step in self.steps if isinstance(step, str)))

    def evaluate(self, values: Mapping[str, Floats]) -> Floats:
        """Give NaN wherever a tag is NaN or any step has no finite result, as after a division by zero."""
        stack: list[Any] = []
        sound: Any = True
        with np.errstate(all="ignore"):
            for step in self.steps:
                if isinstance(step, tuple):
                    operation, count = step
                    stack[-count:] = [operation(*stack[-count:])]
                else:
                    stack.append(values[step] if isinstance(step, str) else step)
                sound = sound & np.isfinite(stack[-1])
        return np.where(sound, stack[0], np.nan)

    def shape(self, name: Callable[[str], Any]) -> list[Any]:
        """Describe it in JSON's types, whatever its spacing, and with each tag as `name` gives it."""
        known = {operation: str(getattr(key, "__name__", key)) for key, operation in _ALL.items()}
        return [
            [known[s[0]], s[1]] if isinstance(s, tuple) else name(s) if isinstance(s, str) else s
            for s in self.steps
        ]


_ALL: dict[Any, Callable[..., Any]] = {**_OPERATORS, **_OF_ONE, **_OF_MANY}


@cache
def parse_formula(text: str) -> Formula:
    """Raise ValueError, in one line, unless it is arithmetic on at least one tag."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"is over {MAX_LENGTH} characters; split it into several tags")
    try:
        tree = ast.parse(text.replace("\n", " ").strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ValueError(
            "is not arithmetic; check the brackets, and put a tag with an odd name in 'quotes'"
        ) from None
    steps, waiting = [], [tree.body]
    while waiting:
        step, operands = _step(waiting.pop())
        steps.append(step)
        waiting += operands
    formula = Formula(tuple(reversed(steps)))
    if not formula.tags:
        raise ValueError("names no tag")
    return formula


def _step(node: ast.expr) -> tuple[Step, list[ast.expr]]:
    match node:
        case ast.Name(id=tag) | ast.Constant(value=str(tag)):
            return tag, []
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool) and number < 1e300:
            return float(number), []
        case ast.BinOp(op=operator) if type(operator) in _OPERATORS:
            return (_OPERATORS[type(operator)], 2), [node.left, node.right]
        case ast.UnaryOp(op=operator) if type(operator) in _OPERATORS:
            return (_OPERATORS[type(operator)], 1), [node.operand]
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            if name not in _OF_ONE | _OF_MANY:
                raise ValueError(f"there is no function {name!r}; {suggest(name, _OF_ONE | _OF_MANY)}")
            if not arguments or (len(arguments) == 1) != (name in _OF_ONE):
                raise ValueError(f"{name} takes {'one value' if name in _OF_ONE else 'two or more values'}")
            return (_ALL[name], len(arguments)), arguments
    raise ValueError(
        f"may hold only tags, numbers, + - * / **, brackets and {', '.join(_OF_ONE | _OF_MANY)}; "
        "put a tag with an odd name in 'quotes'"
    )
