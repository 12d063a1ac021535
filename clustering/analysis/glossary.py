"""Each metric's name and meaning, declared once for pages, reports and docs."""

from dataclasses import dataclass
from typing import Literal

from clustering.analysis.records import Verdict


@dataclass(frozen=True)
class Metric:
    label: str
    explanation: str
    better: Literal["higher", "lower"] | None

    @property
    def full_explanation(self) -> str:
        return f"{self.explanation} {self.better.capitalize()} is better." if self.better else self.explanation


METRICS = {
    "sse": Metric("SSE", "Squared distances of rows to their centres, added up. It always falls as k grows.", "lower"),
    "explained": Metric(
        "Variance explained", "The share of all variance that lies between clusters. It grows with k.", "higher"
    ),
    "calinski_harabasz": Metric(
        "Calinski-Harabasz", "Spread between clusters over spread within them, allowing for k.", "higher"
    ),
    "davies_bouldin": Metric(
        "Davies-Bouldin", "How much each cluster overlaps the one most like it, on average.", "lower"
    ),
    "silhouette": Metric(
        "Silhouette", "How much nearer rows are to their own cluster's rows than to the next one's, up to 1.", "higher"
    ),
    "simplified_silhouette": Metric(
        "Simplified silhouette", "How much nearer rows are to their own centre than to the next, up to 1.", "higher"
    ),
    "separated_share": Metric(
        "Separated clusters", "The share of clusters that a sparse zone parts from all their neighbours.", "higher"
    ),
    "stability": Metric(
        "Stability", "How well refits on resampled rows agree with these clusters; 1 is exactly.", "higher"
    ),
    "gap": Metric("Gap statistic", "How much tighter these clusters are than those of evenly spread noise.", "higher"),
}

CLUSTER_METRICS = {
    "size": Metric("Size", "The number of rows in the cluster.", None),
    "share": Metric("Share", "The cluster's part of all clustered rows, or of their weight.", None),
    "pooled_sd": Metric("Pooled SD", "The cluster's standard deviation, pooled over the scaled features.", "lower"),
    "mean_squared_distance": Metric("Mean squared distance", "Of the cluster's rows to its centre.", "lower"),
    "mean_distance": Metric("Mean distance", "Of the cluster's rows to its centre.", "lower"),
    "max_distance": Metric("Largest distance", "Of the cluster's most distant row to its centre.", "lower"),
    "silhouette": METRICS["silhouette"],
    "simplified_silhouette": METRICS["simplified_silhouette"],
    "stability": Metric("Stability", "The cluster's overlap with its best match in refits; 1 is exact.", "higher"),
    "rule_precision": Metric("Precision", "Of the rows that meet the rule, the share in the cluster.", "higher"),
    "rule_coverage": Metric("Coverage", "Of the cluster's rows, the share that meet the rule.", "higher"),
}

VERDICTS: dict[Verdict, str] = {
    "natural": "Separated groups: few rows lie between the clusters.",
    "constructed": "Useful segments, though not every border between them follows a gap.",
    "unstable": "Other rows of the same kind would give other clusters.",
}
