"""What scoring found, beside the labels."""

from dataclasses import dataclass

from pydantic import BaseModel

from clustering.recipes.columns import in_words
from clustering.recipes.prepared import CAPPED
from clustering.reports.text import share

SHOWN_CLUSTERS = 20


@dataclass
class ClusterShare:
    cluster: int
    name: str
    rows: int
    share: float
    training_share: float
    far: int

    @property
    def change(self) -> float:
        """In percentage points."""
        return 100 * (self.share - self.training_share)

    @property
    def change_text(self) -> str:
        return f"{self.change:+z.1f}"


class Unseen(BaseModel):
    feature: str
    rows: int
    examples: list[str]

    def __str__(self) -> str:
        examples = in_words([f"“{example}”" for example in self.examples])
        return f"{self.feature} has a value that training did not have in {_rows(self.rows)}, such as {examples}."


class Report(BaseModel):
    """After a group-by rule, a row is a group. Shares count rows, whatever their weight."""

    k: int
    n_source_rows: int
    n_rows: int
    n_scored: int
    clusters: list[ClusterShare]
    n_far: int
    """Rows farther from their centre than any training row of that cluster."""
    far_by_chance: float
    """Roughly how many of those to expect in rows like the training ones."""
    moved_share: float
    """The share of the rows that would have to change cluster to give the training shares."""
    removed: list[tuple[str, int]]
    unseen: list[Unseen]
    shifted: list[tuple[str, str]] = []
    """Features whose values lie far from those of training: the name, and "higher" or "lower"."""
    notes: list[str]

    @property
    def is_far_unusual(self) -> bool:
        """The limit is one training row's distance, so the count varies about as an exponential does."""
        return self.n_far > 4 * self.far_by_chance

    @property
    def n_unseen(self) -> int:
        """Cells, so a row may count more than once."""
        return sum(feature.rows for feature in self.unseen)

    @property
    def has_flagged_rows(self) -> bool:
        has_caps = any(note.startswith(CAPPED) for note in self.notes)
        return bool(self.n_far or self.unseen or has_caps or self.n_scored < self.n_rows)

    @property
    def shift_warnings(self) -> list[str]:
        sides = {side: [name for name, own in self.shifted if own == side] for side in ("lower", "higher")}
        advice = "Check the unit."
        if self.n_rows < self.n_source_rows:
            advice = "Sums and counts grow with time: check that the data spans as long as in training, and the unit."
        return [
            f"The values of {in_words(names)} are far {side} than in training. {advice}"
            for side, names in sides.items()
            if names
        ]

    @property
    def findings(self) -> list[str]:
        findings = [f"{rule}: {_rows(rows)} left out." for rule, rows in self.removed]
        if self.n_far:
            expected = f"roughly {self.far_by_chance:,.0f} would be by chance"
            findings.append(f"Far from every centre: {_rows(self.n_far)}; {expected}.")
        return [*findings, *map(str, self.unseen), *self.notes]

    def largest_changes(self, count: int) -> list[ClusterShare]:
        """In the order of their numbers."""
        largest = sorted(self.clusters, key=lambda cluster: -abs(cluster.change))[:count]
        return sorted(largest, key=lambda cluster: cluster.cluster)

    def __str__(self) -> str:
        shown = self.largest_changes(SHOWN_CLUSTERS)
        lines = [f"Labelled {self.n_scored:,} of {_rows(self.n_rows)} with k = {self.k}.", ""]
        lines.append(f"{'Cluster':>7} {'Rows':>11} {'Share':>7} {'Training':>8} {'Change':>7} {'Far':>7}  Name")
        lines += [
            f"{each.cluster:>7} {each.rows:>11,} {share(each.share):>7} {share(each.training_share):>8} "
            f"{each.change_text:>7} {each.far:>7,}  {each.name}"
            for each in shown
        ]
        if len(shown) < self.k:
            lines.append(f"These are the {len(shown)} clusters whose share changed most.")
        return "\n".join([*lines, "", *(f"- {each}" for each in self.shift_warnings + self.findings)]).rstrip()


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
