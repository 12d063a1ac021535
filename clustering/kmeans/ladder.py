"""Points and their skeletons. Each level is a skeleton of the one before, built when a k first needs it."""

from collections.abc import Callable

from clustering.kmeans.blocks import Points
from clustering.kmeans.options import KMeansOptions
from clustering.kmeans.skeleton import SkeletonSettings

SEARCH_POINTS, SEARCH_POINTS_PER_AXIS, SEARCH_POINTS_PER_CENTER = 3000, 1000, 25
"""A smaller skeleton than this says too little about the rows."""
SHORT_ROWS_PER_BUCKET, DEEP_ROWS_PER_BUCKET = 8, 20

Condense = Callable[[Points, SkeletonSettings, int], Points]
"""Builds the skeleton of the level at this depth."""


class Ladder:
    def __init__(self, points: Points, options: KMeansOptions) -> None:
        self._levels, self._options = [points], options
        self._least_points = max(SEARCH_POINTS, SEARCH_POINTS_PER_AXIS * int(points.frame.stage_axes[0]))

    def levels_for(self, k: int, condense: Condense) -> list[Points]:
        """From the coarsest skeleton that suits k to the points themselves."""
        levels, depth = self._levels, 0
        enough = max(self._least_points, SEARCH_POINTS_PER_CENTER * k)
        while self._options.skeleton != "off":
            forced, settings = self._options.asks_for_skeleton and depth == 0, self._settings(depth)
            if not forced and 2 * levels[depth].count < enough * settings.rows_per_bucket:
                break
            if depth + 1 == len(levels):
                levels.append(condense(levels[depth], settings, depth))
            finer, coarser = levels[depth].count, levels[depth + 1].count
            if coarser < (k if forced else enough) or (not forced and 2 * coarser > finer):
                break
            depth += 1
        return levels[depth::-1]

    def _settings(self, depth: int) -> SkeletonSettings:
        """For the skeleton of level `depth`. Each skeleton blurs the rows a little more, so deeper steps are long."""
        if depth:
            # As long as leaves enough points.
            fitting = int(1.25 * self._levels[depth].count / self._least_points)
            return SkeletonSettings(rows_per_bucket=min(max(fitting, SHORT_ROWS_PER_BUCKET), DEEP_ROWS_PER_BUCKET))
        return SkeletonSettings(self._options.bucket_width, self._options.epsilon, self._options.rounds)
