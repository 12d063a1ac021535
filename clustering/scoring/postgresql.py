"""A formula for PostgreSQL that gives what DuckDB gives. sqlglot alone would keep the words and change the meaning."""

import sqlglot
from sqlglot import exp

from clustering.recipes.columns import Scope
from clustering.recipes.formulas import parse_with_doubles
from clustering.scoring.dialects import UntranslatableError

# PostgreSQL raises an error where a formula's result is missing.
OF_NUMBERS: dict[type[exp.Expr], str] = {
    exp.Sqrt: "CASE WHEN a >= 0 THEN sqrt(a) END",
    exp.Ln: "CASE WHEN a > 0 THEN ln(a) END",
    exp.Log: "CASE WHEN a = 0 AND b > 0 THEN 0 WHEN a > 0 AND b > 0 THEN log10(b) / NULLIF(log10(a), 0) END",
    exp.Exp: "CASE WHEN a < -745 THEN 0 WHEN a < 709.78 THEN exp(a) END",
    exp.Pow: (
        "CASE WHEN a = 0 THEN CASE WHEN b >= 0 THEN power(a, b) END WHEN a < 0 AND b <> trunc(b) THEN NULL "
        "WHEN b * ln(abs(a)) < -745 THEN 0 WHEN b * ln(abs(a)) < 709.78 THEN power(a, b) END"
    ),
    exp.Mod: "a - b * trunc(a / NULLIF(b, 0))",
}
# Its own round takes a half to the even neighbour.
ROUND = "trunc(a) + trunc(2 * (a - trunc(a)))"
GIVE_TEXT = (exp.Lower, exp.Upper, exp.Trim, exp.Left, exp.Right, exp.DPipe)


def postgresql_formula(formula: str, scope: Scope) -> str:
    tree = parse_with_doubles(formula, scope)
    for node in tree.walk():
        if reason := _obstacle(node, scope):
            raise UntranslatableError(f"In PostgreSQL, the formula “{formula:.80}”", reason)
    for node in reversed(list(tree.walk())):  # Each operand before its operation.
        if translation := _translation(node):
            node.replace(exp.Var(this=f"({translation})"))
    return _sql(tree)


def _obstacle(node: exp.Expr, scope: Scope) -> str | None:
    if isinstance(node, exp.Mod) and not node.expression.is_int:
        return "it has no exact remainder of floats, so the divisor of % must be a whole number"
    if isinstance(node, exp.Round) and node.args.get("decimals") and not node.args["decimals"].is_int:
        return "the digits of round must be a whole number"
    if isinstance(node, exp.DPipe) and not (_is_text(node.this, scope) and _is_text(node.expression, scope)):
        return "it writes numbers and dates otherwise, so || must join text"
    return None


def _is_text(node: exp.Expr, scope: Scope) -> bool:
    if isinstance(node, exp.Column):
        return scope.find(node.name).kind == "text"
    if isinstance(node, exp.Paren | exp.Coalesce):
        return _is_text(node.this, scope)
    if isinstance(node, exp.If):
        return _is_text(node.args["true"], scope)
    if isinstance(node, exp.Case):
        return _is_text(node.args["ifs"][0], scope)
    return node.is_string or isinstance(node, GIVE_TEXT)


def _translation(node: exp.Expr) -> str | None:
    """`None` where sqlglot's is right. Text columns have the collation C, so that they sort as in DuckDB."""
    if type(node) in OF_NUMBERS:
        return _of_numbers(OF_NUMBERS[type(node)], *(_sql(each) for each in (node.this, node.expression) if each))
    match node:
        case exp.Div():
            return f"CAST({_sql(node.this)} AS float8) / NULLIF({_sql(node.expression)}, 0)"
        case exp.Round():
            digits = node.args["decimals"].to_py() if node.args.get("decimals") else 0
            there, back = "*/" if digits >= 0 else "/*"
            scale = f"CAST(1e{min(abs(digits), 100)} AS float8)"
            return f"{_of_numbers(ROUND, f'({_sql(node.this)}) {there} {scale}')} {back} {scale}"
        case exp.Lower() | exp.Upper():
            return _in_case(node.key, node.this)
        case exp.Like() | exp.ILike():
            sides = (node.this, node.expression)
            value, pattern = (_in_case("lower", side) if isinstance(node, exp.ILike) else _sql(side) for side in sides)
            return f"{value} {'NOT LIKE' if node.args.get('negate') else 'LIKE'} {pattern} ESCAPE ''"
        case exp.Year() | exp.Month() | exp.Day() | exp.Hour():
            return f"CAST(extract({node.key} from {_sql(node.this)}) AS integer)"
    return None


def _of_numbers(template: str, *operands: str) -> str:
    """Naming the operands a and b keeps nested formulas from growing with each mention."""
    named = ", ".join(f"CAST({operand} AS float8) AS {name}" for name, operand in zip("ab", operands, strict=False))
    return f"(SELECT {template} FROM (SELECT {named} OFFSET 0) AS operands)"


def _in_case(function: str, node: exp.Expr) -> str:
    return f'({function}(({_sql(node)}) COLLATE "default") COLLATE "C")'


def _sql(node: exp.Expr) -> str:
    return node.sql("postgres", comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE)
