"""A user's formula, checked against a list of what is allowed and written out again as SQL."""

import re

import sqlglot
from sqlglot import exp

from clustering.errors import RecipeError
from clustering.recipes.columns import Scope
from clustering.sources.table import NUMERIC

MAX_LENGTH = 2000
MAX_DEPTH = 20
MAX_OPERATIONS = 100

QUOTED = r"\"[^\"]*\"|'[^']*'"
COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In, exp.Is)
OPERATORS = (
    exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Pow, exp.Neg, exp.And, exp.Or, exp.Not, exp.Like, exp.ILike,
    exp.DPipe, exp.Case, exp.If, exp.Paren, exp.Column, exp.Identifier, exp.Literal, exp.Boolean, exp.Null,
)  # fmt: skip
FUNCTIONS = {
    "abs": exp.Abs, "sign": exp.Sign, "round": exp.Round, "floor": exp.Floor, "ceil": exp.Ceil, "sqrt": exp.Sqrt,
    "exp": exp.Exp, "ln": exp.Ln, "log10": exp.Log, "sin": exp.Sin, "cos": exp.Cos, "radians": exp.Radians,
    "least": exp.Least, "greatest": exp.Greatest, "coalesce": exp.Coalesce, "lower": exp.Lower, "upper": exp.Upper,
    "trim": exp.Trim, "length": exp.Length, "left": exp.Left, "right": exp.Right, "year": exp.Year,
    "month": exp.Month, "day": exp.Day, "hour": exp.Hour,
}  # fmt: skip
ALLOWED = {*COMPARISONS, *OPERATORS, *FUNCTIONS.values()}
MAY_BE_UNDEFINED = (exp.Div, exp.Mod, exp.Pow, exp.Sqrt, exp.Exp, exp.Ln, exp.Log)
KEEP_UNDEFINED = (exp.Paren, exp.Add, exp.Sub, exp.Mul, exp.Neg, exp.Abs, exp.Sqrt, exp.Ln)
CHAINS = (exp.Add, exp.Sub, exp.Mul, exp.And, exp.Or, exp.DPipe)


def names_in(formula: str) -> list[str]:
    return [column.name for column in _parse(formula).find_all(exp.Column)]


def check_dates_are_quoted(formula: str) -> None:
    if date := re.search(r"\b\d{4}-\d\d-\d\d\b", re.sub(QUOTED, "", formula)):
        raise RecipeError(f"Put a date in single quotes, as in '{date[0]}'.")


def parse_with_doubles(formula: str, scope: Scope) -> exp.Expr:
    """The checked formula, with the columns spelt as in `scope` and their numbers cast to doubles."""
    tree = exp.Paren(this=_parse(formula))
    for mention in list(tree.find_all(exp.Column)):
        column = scope.find(mention.name)
        reference = exp.column(column.name, quoted=True)
        mention.replace(exp.cast(reference, "DOUBLE") if column.kind in NUMERIC else reference)
    return tree


def to_sql(formula: str, scope: Scope) -> str:
    """DuckDB SQL in which numbers are doubles. An undefined step, such as 1/0, counts as missing or spoils the result.

    The caller takes a result that is not finite for missing.
    """
    tree = parse_with_doubles(formula, scope)
    # DuckDB would take NaN for the largest number, so that `0/0 > 5` held.
    for node in list(filter(_needs_guard, tree.find_all(*MAY_BE_UNDEFINED))):
        guard = sqlglot.parse_one("list_filter([x], lambda value: isfinite(value))[1]", read="duckdb")
        node.replace(guard)
        next(guard.find_all(exp.Array)).set("expressions", [node])
    return tree.sql("duckdb", comments=False)


def _needs_guard(node: exp.Expr) -> bool:
    """Not if all that encloses it turns a value that is not finite into another such."""
    while parent := node.parent:
        if not isinstance(parent, KEEP_UNDEFINED):
            return True
        node = parent
    return False


def _parse(formula: str) -> exp.Expr:
    if len(formula) > MAX_LENGTH:
        raise RecipeError(f"A formula may have at most {MAX_LENGTH:,} characters.")
    too_deep = RecipeError(f"A formula may nest at most {MAX_DEPTH} levels deep.")
    try:
        statements = sqlglot.parse(formula, read="duckdb")
    except RecursionError:
        raise too_deep from None
    except sqlglot.errors.SqlglotError:
        if re.search(r"\d,\d", formula) and "(" not in re.sub(QUOTED, "", formula):
            raise RecipeError("Write numbers with a decimal point and no other marks, as in 3500 or 3.5.") from None
        raise RecipeError(
            'It is not a complete formula. Put a column name with spaces or signs in "double quotes", '
            "and text in 'single quotes'."
        ) from None
    if len(statements) > 1:
        raise RecipeError("A formula is one expression, with no semicolon.")
    if not statements or statements[0] is None:
        raise RecipeError("The formula is empty.")
    if len(list(statements[0].find_all(exp.Binary))) > MAX_OPERATIONS:
        raise RecipeError(f"A formula may have at most {MAX_OPERATIONS} operations.")
    for node in statements[0].walk():
        _check_allowed(node)
        if _depth(node) > MAX_DEPTH:
            raise too_deep
    return statements[0]


def _check_allowed(node: exp.Expr) -> None:
    if isinstance(node, exp.Alias) or (isinstance(node, exp.Column) and node.table):
        raise RecipeError('Put a column name with spaces or dots in "double quotes".')
    if isinstance(node, exp.Log) and not node.expression:
        raise RecipeError("Write ln(x) or log10(x): tools disagree on the base of log(x).")
    is_table_lookup = isinstance(node, exp.In) and not node.expressions
    if type(node) not in ALLOWED or is_table_lookup:
        raise RecipeError(
            f"{node.sql('duckdb'):.60} is not allowed in a formula. The functions are {', '.join(FUNCTIONS)} and if."
        )


def _depth(node: exp.Expr) -> int:
    """How many operations enclose a node. A chain such as a + b + c counts once."""
    depth = 0
    while parent := node.parent:
        continues_chain = isinstance(node, CHAINS) and isinstance(parent, CHAINS) and node is parent.this
        depth += not continues_chain and not isinstance(parent, exp.Column)
        node = parent
    return depth
