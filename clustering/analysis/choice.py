"""The verdict on each k, and the k to recommend."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from clustering.analysis.ks import format_ks
from clustering.analysis.records import Evidence, SolutionSummary, Verdict
from clustering.kmeans.options import MAX_K

LEAST_ROWS = 9
"""A cluster with fewer cannot prove its separation, even beside an empty valley."""
LEAST_STABILITY = 0.75
CLOSE_SILHOUETTE = 0.02
WEAK_SILHOUETTE = 0.25
MOST_RUNNERS_UP = 2
Edge = Literal["upper", "lower"]


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str


@dataclass(frozen=True)
class Candidate:
    summary: SolutionSummary
    evidence: Evidence | None

    @property
    def k(self) -> int:
        return self.summary.k

    @property
    def silhouette(self) -> float:
        return -1.0 if self.summary.silhouette is None else self.summary.silhouette

    @property
    def groups(self) -> int:
        return self.summary.separated_clusters

    @property
    def unstable(self) -> bool:
        return judge(self.summary, self.evidence).verdict == "unstable"

    @property
    def stable(self) -> bool:
        """Measured, and found so."""
        return self.k > 1 and self.evidence is not None and not self.unstable

    @property
    def lopsided(self) -> bool:
        """One cluster holds nearly everything, and no gap justifies it. The silhouette rewards that."""
        return self.summary.largest_share >= 0.9 and not self.summary.separated


@dataclass(frozen=True)
class RunnerUp:
    k: int
    reason: str


@dataclass(frozen=True)
class Recommendation:
    k: int
    reasons: list[str]
    runners_up: list[RunnerUp]
    edge: Edge | None
    edge_note: str
    further_ks: list[int]
    """What to try next, when the best k lies at an edge."""


def judge(summary: SolutionSummary, evidence: Evidence | None) -> Judgement:
    if summary.k == 1:
        return Judgement("constructed", "All rows form one cluster, which serves only as a baseline.")
    if evidence and evidence.stability < LEAST_STABILITY:
        agreement = f"stability {evidence.stability:.2f}, where {LEAST_STABILITY} is needed"
        return Judgement("unstable", f"Resampled rows give other clusters ({agreement}).")
    repeats = "Stability has not been measured yet."
    if evidence:
        repeats = f"Resampled rows give the same clusters (stability {evidence.stability:.2f})."
    if summary.separated:
        return Judgement("natural", f"Clear gaps lie between the clusters. {repeats}")
    apart = summary.separated_clusters
    borders = "The clusters shade into each other, with no clear gap between them."
    if apart:
        borders = f"Clear gaps set only {apart:,} of the {summary.k:,} clusters apart."
    elif summary.sample_rows < LEAST_ROWS * summary.k:
        borders = "Too few rows of each cluster are at hand to show whether the clusters stand apart."
    return Judgement("constructed", f"{borders} {repeats}")


def recommend(candidates: Sequence[Candidate], distinct_rows: int) -> Recommendation:
    """Take the best silhouette among sound solutions, then go on to the finest one whose clusters all stand apart.

    The second step is needed because the silhouette favours a few far-apart families over the groups inside them.
    """
    # A k that was never tested for stability must not win merely because all the tested ones failed.
    some_stable = any(candidate.stable for candidate in candidates)
    ranked = sorted(candidates, key=partial(_merit, some_stable), reverse=True)
    finer = [other for other in candidates if other.summary.separated and other.groups > ranked[0].k]
    best = max(finer, key=lambda other: other.groups, default=ranked[0])
    others = [other for other in ranked if other is not best and other.k > 1]
    # Calinski-Harabasz sees overlapping groups that the silhouette joins, so its favourite deserves a look.
    favourite = max(ranked, key=lambda other: other.summary.calinski_harabasz or 0)
    if favourite in others[1:] and not favourite.unstable:
        others = [others[0], favourite]
    runners_up = [RunnerUp(other.k, _compare(other, best, other is favourite)) for other in others[:MOST_RUNNERS_UP]]
    edge, further_ks = _edge(best.k, [candidate.k for candidate in candidates], distinct_rows)
    direction = "upward" if edge == "upper" else "downward"
    edge_note = f"The best k is at the edge: extend the range {direction}." if edge else ""
    return Recommendation(best.k, _reasons(best, ranked), runners_up, edge, edge_note, further_ks)


def _merit(some_stable: bool, candidate: Candidate) -> tuple[bool, bool, bool, float]:
    return candidate.k > 1, not candidate.lopsided, not (some_stable and candidate.unstable), candidate.silhouette


def _reasons(best: Candidate, ranked: Sequence[Candidate]) -> list[str]:
    judgement = judge(best.summary, best.evidence)
    if len(ranked) == 1:
        return ["It is the only k so far; try others to compare.", judgement.reason]
    reasons = [_main_reason(best, ranked), judgement.reason]
    if agreeing := _agreeing_metrics(best, ranked):
        reasons.append(f"It is also the best k by {' and '.join(agreeing)}.")
    if all(candidate.unstable for candidate in ranked if candidate.k > 1):
        reasons.append("No k is stable, so do not rely on these clusters. Other features or rules may show more.")
    elif not any(candidate.summary.separated for candidate in ranked):
        others = sorted(candidate.k for candidate in ranked if candidate.stable and candidate is not best)
        also_stable = f" Also stable: k = {format_ks(others)}." if others else ""
        reasons.append(f"No k gives fully separated groups, so another k may serve your purpose as well.{also_stable}")
    if best.silhouette < WEAK_SILHOUETTE:
        reasons.append(f"A silhouette below {WEAK_SILHOUETTE} means that many rows lie near a border.")
    return reasons


def _main_reason(best: Candidate, ranked: Sequence[Candidate]) -> str:
    if best is not ranked[0]:
        return f"It is the largest k whose clusters all stand apart; k = {ranked[0].k} joins some of these groups."
    top = max(ranked, key=lambda candidate: candidate.silhouette)
    if top.silhouette <= best.silhouette:
        return f"It has the highest silhouette ({best.silhouette:.2f}): rows fit their own cluster most clearly."
    passed_over = f"k = {top.k} has the highest silhouette ({top.silhouette:.2f}), but {_flaw(top)}"
    return f"It comes first once weaker solutions are set aside (silhouette {best.silhouette:.2f}): {passed_over}."


def _flaw(candidate: Candidate) -> str:
    if candidate.lopsided:
        return f"one cluster holds {candidate.summary.largest_share:.1%} of the rows"
    return "it changes when the rows are resampled"


def _agreeing_metrics(best: Candidate, candidates: Sequence[Candidate]) -> list[str]:
    def wins(key: str, sign: int) -> bool:
        values = {other.k: getattr(other.summary, key) for other in candidates}
        known = {k: sign * value for k, value in values.items() if value is not None}
        return best.k in known and known[best.k] == max(known.values())

    contests = {"Calinski-Harabasz": wins("calinski_harabasz", 1), "Davies-Bouldin": wins("davies_bouldin", -1)}
    return [name for name, won in contests.items() if won]


def _compare(other: Candidate, best: Candidate, best_ratio: bool) -> str:
    opening = "Simpler" if other.k < best.k else "More detailed"
    if abs(other.silhouette - best.silhouette) <= CLOSE_SILHOUETTE:
        opening += " and about as clear"
    opening += f" (silhouette {other.silhouette:.2f} against {best.silhouette:.2f})"
    if other.lopsided or other.unstable:
        return f"{opening}, but {_flaw(other)}."
    merits = {"separated groups": other.summary.separated, "the best Calinski-Harabasz score": best_ratio}
    held = " and ".join(merit for merit, holds in merits.items() if holds)
    return f"{opening}, with {held}." if held else f"{opening}."


def _edge(best: int, ks: Sequence[int], distinct_rows: int) -> tuple[Edge | None, list[int]]:
    if len(ks) < 2:
        return None, []
    count = min(10, max(4, len(ks) // 2))
    if best == ks[-1]:
        step = max(1, min(best - ks[-2], best // 2))
        further = range(best + step, min(best + count * step, distinct_rows // 2, MAX_K) + 1, step)
        return ("upper", list(further)) if further else (None, [])
    if best == ks[0] and best > 2:
        step = min(ks[1] - ks[0], max(1, best // (count + 1)))
        return "lower", [k for k in range(best - count * step, best, step) if k >= 2]
    return None, []
