"""What drove a solution, and the signs that one column, one category or a few outliers made it."""

import numpy as np

from clustering.analysis.records import Driver, RunInfo

ONE_COLUMN_SHARE = 0.8
ONE_CATEGORY_SHARE = 0.5
OUTLIER_SHARE = 0.5
FEW_ROWS = 0.01


def dominating_clusters(shares: np.ndarray) -> np.ndarray:
    """The metrics paper, 2.2 (a): more than half of the rows, and far more than an even share."""
    return shares > max(0.5, 1.8 / len(shares))


def tiny_clusters(shares: np.ndarray) -> np.ndarray:
    return shares <= min(FEW_ROWS, 0.1 / len(shares))


def find_drivers(between: np.ndarray, info: RunInfo) -> list[Driver]:
    """From (k, features) parts of the sum of squares between the clusters."""
    totals = between.sum(axis=0)
    shares = totals / (totals.sum() or 1)
    names = info.fitted.feature_names
    return [Driver(feature=names[at], share=shares[at]) for at in np.argsort(-shares, kind="stable")]


def warn_of(
    drivers: list[Driver], between: np.ndarray, size: np.ndarray, shares: np.ndarray, info: RunInfo
) -> list[str]:
    warnings = []
    top = drivers[0]
    is_category = any(category.name == top.feature for category in info.categories)
    if len(drivers) > 1 and is_category and top.share > ONE_CATEGORY_SHARE:
        warnings.append(
            f"The category {top.feature} makes {top.share:.0%} of the separation, so the clusters mostly repeat it. "
            "To see what else there is, let it describe only."
        )
    elif len(drivers) > 1 and top.share > ONE_COLUMN_SHARE:
        warnings.append(
            f"{top.feature} alone makes {top.share:.0%} of the separation, so the clusters are mostly bands of it. "
            "If you did not intend that, check its scaling and weight."
        )

    smallest_first = np.argsort(shares, kind="stable")
    few = smallest_first[np.cumsum(shares[smallest_first]) <= FEW_ROWS]
    their_share = between[few].sum() / (between.sum() or 1)
    if their_share > OUTLIER_SHARE:
        rows = int(size[few].sum())
        subject = "One outlying row makes" if rows == 1 else f"{rows:,} outlying rows make"
        warnings.append(
            f"{subject} {their_share:.0%} of the separation. "
            "To see the structure of the rest, cap the outliers, take logs, or rerun without those clusters."
        )
    return warnings
