"""What sets each cluster apart, as a sentence and as a name."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from clustering.analysis.circles import point_sums
from clustering.analysis.records import Profile, RunInfo
from clustering.recipes.encoding import signed_log
from clustering.recipes.plan import make_plan

if TYPE_CHECKING:
    from clustering.analysis.sample import Sample  # Pages use this module, and never load Numba.

MOST_TRAITS = 3
NAME_TRAITS = 2
LEAST_EFFECT = 0.3
STRONG_EFFECT = 1.0
EXTREME_EFFECT = 2.5
LOGGED_CELLS, FEWEST_LOGGED_ROWS = 1_000_000, 2_000
LONGEST_PART = 32
WORD = re.compile(r"(?:[A-Z]{2,16}|.[^\W_A-Z]{0,15})[\W_]{0,4}", re.DOTALL)
"""With the separators after it. Capitals start a word, and so does a stretch of text that has no spaces."""
GAP = "…"
COMPARATIVES = {"high": "higher", "low": "lower", "late": "later", "early": "earlier"}


@dataclass(frozen=True)
class Trait:
    strength: float
    """The difference from the population, in its SDs."""
    label: str
    phrase: str


class _Levels(NamedTuple):
    """Of the numeric columns: (k, columns) for the clusters, and (columns,) for all rows."""

    effect: np.ndarray
    own: np.ndarray
    overall: np.ndarray
    spread: np.ndarray
    is_logged: np.ndarray


def describe_clusters(
    profile: Profile, population: Profile, sample: "Sample", info: RunInfo
) -> tuple[list[str], list[str]]:
    """Each cluster's name and sentence. They rest on the features alone, since only those made the clusters."""
    features = [column for column in info.fitted.profile_columns if column.role == "feature"]
    places = {name: at for at, name in enumerate(info.numbers)}
    plain = np.array([places[column.name] for column in features if column.kind == "number" and not column.cycle], int)
    short = _short_names([column.name for column in features], info)
    levels = _levels_as_clustered(plain, profile, population, sample, info)
    traits = [_number_traits(label, plain, short, levels, info) for label in range(sample.k)]
    for column in features:
        if column.kind == "category":
            found = _level_traits(column.name, short[column.name], profile, population, info)
        elif column.cycle:
            values, period = sample.numbers(places[column.name]), info.cycles.get(column.name, column.cycle)
            found = _cycle_traits(column.name, short[column.name], period, values, sample)
        else:
            continue
        for own, trait in zip(traits, found, strict=True):
            own.append(trait)
    strongest = [_strongest(own) for own in traits]
    return _unique_names(strongest), [_sentence(own) for own in strongest]


def _short_names(features: list[str], info: RunInfo) -> dict[str, str]:
    """The only hour among the features is just "hour", whatever its column is called."""
    parts = {name: part for name, part in _date_parts(info).items() if name in features}
    uses = Counter([*parts.values(), *(name for name in features if name not in parts)])
    return abbreviate(features) | {name: part.replace("_", " ") for name, part in parts.items() if uses[part] == 1}


def _date_parts(info: RunInfo) -> dict[str, str]:
    """By column. A count of days is a plain number."""
    derived = info.fitted.recipe.derived
    return {new.name: new.part for new in derived if new.part and not new.part.startswith("days_")}


def abbreviate(names: Sequence[str], longest: int = LONGEST_PART) -> dict[str, str]:
    """A long name keeps its rarest words, so that the questions of a survey, say, stay apart."""
    if all(len(name) <= longest for name in names):
        return {name: name for name in names}
    uses = Counter(word for name in names for word in set(WORD.findall(name)))
    return {name: name if len(name) <= longest else _rarest_words(name, uses, longest) for name in names}


def _rarest_words(name: str, uses: Counter[str], room: int) -> str:
    words = WORD.findall(name)
    kept = [GAP] * len(words)
    for at in sorted(range(len(words)), key=lambda at: uses[words[at]]):
        room -= len(words[at])
        if room < 0:
            break
        kept[at] = words[at]
    return re.sub(f"[ _]*{GAP}+", GAP, "".join(kept))


def least_worth_naming(strongest: float) -> float:
    """The effect that a further trait needs beside a cluster's strongest."""
    return max(LEAST_EFFECT, strongest / 5)


def _strongest(traits: list[Trait]) -> list[Trait]:
    ranked = sorted(traits, key=lambda trait: -trait.strength)[:MOST_TRAITS]
    return [trait for trait in ranked if trait.strength >= least_worth_naming(ranked[0].strength)]


def _levels_as_clustered(
    columns: np.ndarray, profile: Profile, population: Profile, sample: "Sample", info: RunInfo
) -> _Levels:
    """A logged feature is judged by its logs. Beside the mean of a skewed column, its typical rows would be low."""
    effect, own, overall, spread = map(np.copy, (profile.effect, profile.mean, population.mean[0], population.sd[0]))
    levels, recipe = _Levels(effect, own, overall, spread, np.zeros(len(info.numbers), bool)), info.fitted.recipe
    if not any(rule.log for rule in recipe.columns):
        return levels
    rules = make_plan(recipe, info.fitted.inputs).rules
    logged = {at: rules[info.numbers[at]] for at in columns.tolist() if rules[info.numbers[at]].log}
    sample = sample.thin_in_proportion(max(FEWEST_LOGGED_ROWS, LOGGED_CELLS // max(1, len(logged))))
    shares = sample.weight / sample.weight.sum()
    for at, rule in logged.items():
        unit = abs(rule.multiply / rule.divide) or 1
        logs = signed_log(sample.numbers(at) * unit)
        means = np.append(np.add.reduceat(logs * sample.weight, sample.starts) / sample.strata.weight, logs @ shares)
        sd = math.sqrt((logs - means[-1]) ** 2 @ shares) if np.ptp(logs) else 0
        typical = np.copysign(np.expm1(np.abs(means)), means) / unit
        levels.effect[:, at], levels.own[:, at] = (means[:-1] - means[-1]) / (sd or np.inf), typical[:-1]
        levels.overall[at], levels.is_logged[at] = typical[-1], True
        levels.spread[at] = sd * (1 / unit + abs(typical[-1]))  # One SD of the logs, around the typical value.
    return levels


def _number_traits(
    label: int, columns: np.ndarray, short: dict[str, str], levels: _Levels, info: RunInfo
) -> list[Trait]:
    moments = _date_parts(info)
    traits = []
    for column in columns[np.argsort(-np.abs(levels.effect[label, columns]), kind="stable")[:MOST_TRAITS]]:
        name, effect, sd = info.numbers[column], float(levels.effect[label, column]), levels.spread[column]
        below, above = ("early", "late") if name in moments else ("low", "high")
        side, strength = above if effect > 0 else below, abs(effect)
        own, overall = _format_number(levels.own[label, column], sd), _format_number(levels.overall[column], sd)
        very, much = "very " if strength >= EXTREME_EFFECT else "", "much " if strength >= STRONG_EFFECT else ""
        typically = "typically " if levels.is_logged[column] else ""
        phrase = f"{much}{COMPARATIVES[side]} {name} ({typically}{own} against {overall} overall)"
        traits.append(Trait(strength, f"{very}{side} {short[name]}", phrase))
    return traits


def _level_traits(name: str, short: str, profile: Profile, population: Profile, info: RunInfo) -> list[Trait]:
    """For each cluster, the level that it has most in excess."""
    levels, span = info.levels(name), info.level_span(name)
    shares, overall = profile.level_share[:, span], population.level_share[0, span]
    spread = np.sqrt(np.maximum(overall * (1 - overall), 0))
    # A rare level that doubles from 1% to 2% says little about the cluster's rows.
    effects = (shares - overall) / np.where(spread > 0, spread, np.inf) * np.minimum(1, 2 * shares)
    short_levels = abbreviate(levels)
    traits = []
    for label, level in enumerate(effects.argmax(axis=1)):
        share = shares[label, level]
        how_often = "always being" if share > 1 - 1e-9 else "mostly being" if share > 0.5 else "more often being"
        phrase = f"{name} {how_often} {levels[level]} ({share:.0%} against {overall[level]:.0%} overall)"
        traits.append(Trait(effects[label, level], f"{short} = {short_levels[levels[level]]}", phrase))
    return traits


def _cycle_traits(name: str, short: str, cycle: float, values: np.ndarray, sample: "Sample") -> list[Trait]:
    """The mean on the circle: 23:00 and 01:00 lie around midnight, not noon."""
    sums = point_sums(values, cycle, sample.labels, sample.weight, sample.k)
    means, overall = sums / sample.strata.weight, sums.sum() / sample.strata.weight.sum()
    first, decimals = np.nanmin(values), max(0, math.ceil(math.log10(7 / cycle)))
    traits = []
    for mean in means:
        angle = np.angle(mean)
        around = round(angle / (2 * np.pi) * cycle, decimals)
        around = round((around - math.floor(first)) % cycle + math.floor(first), decimals)
        strength = (abs(mean) - (overall * np.exp(-1j * angle)).real) * math.sqrt(2)
        traits.append(Trait(strength, f"{short} around {around:g}", f"{name} around {around:g}"))
    return traits


def _format_number(value: float, sd: float) -> str:
    """With the digits that matter in a column of this spread."""
    decimals = max(0, 1 - math.floor(math.log10(sd))) if sd > 0 else 0
    if decimals > 8 or abs(value) >= 1e15:
        return f"{value:.4g}"
    could_be_a_year = sd < 100 and abs(value) < 10_000
    return f"{value:z{'' if could_be_a_year else ','}.{decimals}f}"


def _sentence(traits: list[Trait]) -> str:
    if not traits:
        return "Close to the overall average on every feature."
    phrases = [traits[0].phrase, *(trait.phrase.replace(" overall)", ")") for trait in traits[1:])]
    listed = " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))
    return f"Stands out for {listed}."


def _unique_names(traits: list[list[Trait]]) -> list[str]:
    """Names that collide get a further trait, and then their cluster's number."""
    short = [_name(own[:NAME_TRAITS]) for own in traits]
    keys = [frozenset(trait.label for trait in own[:NAME_TRAITS]) for own in traits]
    shared = Counter(keys)
    names = [name if shared[key] == 1 else _name(own) for name, key, own in zip(short, keys, traits, strict=True)]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name} ({number})" for number, name in enumerate(names, 1)]


def _name(traits: list[Trait]) -> str:
    name = ", ".join(trait.label for trait in traits) or "Near the average"
    return name[0].upper() + name[1:] if name.partition(" ")[0] in ("very", *COMPARATIVES) else name
