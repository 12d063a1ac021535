"""What is wrong with a recipe file, in the words of that file."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

PROBLEMS_SHOWN = 3


def explain(error: ValidationError, rules: Any) -> str:
    """One sentence for each of the first places in `rules` that have a problem."""
    complaints: dict[str, str] = {}
    for problem in error.errors():
        complaints.setdefault(_place(problem, rules), _complaint(problem))
    sentences = [f"{place}: {complaint}." for place, complaint in complaints.items()]
    return " ".join(sentences[:PROBLEMS_SHOWN])


def _place(problem: ErrorDetails, rules: Any) -> str:
    """The path to a problem, with list items called by their names and without pydantic's union labels."""
    steps, value = [], rules
    for step in problem["loc"]:
        if isinstance(value, Mapping) and (step in value or problem["type"] == "missing"):
            value = value.get(step)
            steps.append(str(step))
        elif isinstance(value, list | tuple) and isinstance(step, int):
            value = value[step]
            steps.append(_name_of(value) or f"item {step + 1}")
    return "In the recipe" + (", at " + " › ".join(steps) if steps else "")


def _name_of(item: Any) -> str | None:
    match item:
        case {"names": [name, *_]} | {"names": str(name)} | {"name": str(name)} if name:
            return f"“{name}”"
    return None


def _complaint(problem: ErrorDetails) -> str:
    match problem["type"]:
        case "value_error":
            return str(problem["ctx"]["error"])
        case "extra_forbidden":
            return "there is no such rule"
        case "missing":
            return "this is required"
        case "too_short" | "string_too_short":
            return "this cannot be empty"
        case "too_long":
            return f"at most {problem['ctx']['max_length']} are allowed"
        case "model_type":
            return "this should be a set of rules in braces"
        case "tuple_type":
            return "this should be a list in square brackets"
    return f"{problem['msg'].replace('Input', 'this', 1)}, not {problem['input']!r:.60}"
