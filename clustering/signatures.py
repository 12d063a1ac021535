"""The kernels that any first run needs, with their argument types. Others compile when they are first called."""

from typing import Any

from numba import boolean, float32, float64, int32, int64, typeof, types, uint8, uint32, uint64

from clustering.kmeans.assigning import Memo
from clustering.kmeans.blocks import Block
from clustering.kmeans.frame import Frame
from clustering.kmeans.hashing import Grid
from clustering.kmeans.pruning import CenterTable, Pruning
from clustering.kmeans.stepping import Ledger, Position, StopRule
from clustering.kmeans.tallies import Tally

VALUES, MATRIX = float64[::1], float64[:, ::1]
ROWS32, TILES = float32[:, ::1], float32[:, :, ::1]
INDICES, HASHES = int64[::1], uint64[::1]
LABELS, LANE_LABELS = int32[::1], int32[:, ::1]

PRUNING, RULE, POSITION = typeof(Pruning(True, True)), typeof(StopRule(1)), typeof(Position())
BLOCK = types.NamedTuple([VALUES, TILES, MATRIX, VALUES, TILES, TILES, ROWS32, VALUES], Block)
FRAME = types.NamedTuple([VALUES, float64, boolean, VALUES, MATRIX, INDICES], Frame)
GRID = types.NamedTuple([VALUES, VALUES, INDICES, uint64[:, :, ::1]], Grid)
LEDGER = types.NamedTuple([MATRIX, MATRIX, VALUES], Ledger)
MEMO = types.NamedTuple([LANE_LABELS, VALUES, VALUES], Memo)
TALLY = types.NamedTuple([INDICES, MATRIX, int64], Tally)
TABLE = types.NamedTuple(
    [MATRIX, ROWS32, TILES, ROWS32, INDICES, INDICES, float32[::1], TILES, boolean[::1], float64, PRUNING], CenterTable
)

# Shares of the work, for one process each. `_iterate` takes in kernels that the others compile meanwhile.
SHARES: list[dict[str, tuple[Any, ...]]] = [
    {
        "kmeans.assigning:assign": (BLOCK, TABLE, MEMO),
        "kmeans.lloyd:_iterate": (BLOCK, FRAME, PRUNING, RULE, LEDGER, MATRIX, POSITION, MEMO, int64),
    },
    {
        "kmeans.tiles:to_tiles": (MATRIX, INDICES, FRAME),
        "kmeans.tiles:project": (TILES, FRAME, int64),
        "kmeans.pruning:lay_out": (MATRIX, MATRIX, FRAME, PRUNING),
        "kmeans.runners_up:_replace_by_runners_up": (TILES, ROWS32, float32[::1]),
        "kmeans.stepping:advance": (LEDGER, POSITION, TALLY, RULE),
    },
    {
        "kmeans.tallies:tally": (BLOCK, MATRIX, LANE_LABELS, LANE_LABELS, boolean),
        "kmeans.tallies:row_errors": (BLOCK, MATRIX, LANE_LABELS),
        "kmeans.blocks:read_rows": (BLOCK, INDICES),
        "kmeans.splitting:_tally_tried": (BLOCK, LANE_LABELS, LABELS, MATRIX, boolean),
        "kmeans.splitting:_offsets": (TALLY, int64),
        "kmeans.transfers:_transfer": (BLOCK, LABELS, MATRIX, VALUES),
        "analysis.kernels:rows_by_label": (LABELS, int64),
        "analysis.kernels:column_moments": (VALUES.copy(readonly=True), uint32[::1], INDICES, VALUES),
        "analysis.kernels:label_sums": (types.UniTuple(VALUES, 5), LABELS, VALUES, int64),
        "analysis.kernels:offset_sums": (MATRIX, LABELS, VALUES, MATRIX),
        "analysis.kernels:squared_distances_to": (MATRIX, LABELS, MATRIX),
        "analysis.kernels:smallest_by_label": (VALUES, LABELS, int64, int64),
        "analysis.kernels:find_bins": (MATRIX, MATRIX),
    },
    {
        "kmeans.hashing:hash_rows": (MATRIX,),
        "kmeans.hashing:find_equal_rows": (MATRIX, HASHES),
        "kmeans.hashing:_deal_bits": (VALUES,),
        "kmeans.hashing:_interleave": (TILES, HASHES, GRID),
        "kmeans.arranging:_copy_rows": (MATRIX, INDICES, MATRIX, LABELS),
        "kmeans.arranging:_survey": (MATRIX, INDICES),
        "kmeans.blocks:_bound_groups": (TILES, TILES, int64),
        "kmeans.blocks:_extents": (TILES, VALUES),
        "kmeans.greedy:_choose": (TILES, VALUES, MATRIX),
        "kmeans.refining:_cheapest_partners": (TILES, MATRIX, VALUES),
        "kmeans.refining:_join": (MATRIX, VALUES, INDICES, INDICES, int64),
        "analysis.kernels:products_to_distances": (MATRIX, VALUES, VALUES),
        "analysis.kernels:distance_sums": (MATRIX, float64[:, :, ::1], VALUES),
        "analysis.kernels:count_below": (VALUES, VALUES),
        "analysis.kernels:code_totals": (uint8[:, ::1], INDICES, INDICES, VALUES),
        "analysis.rule_search:_best_steps": (MATRIX, MATRIX, INDICES, boolean[::1], float64, float64),
        "analysis.kernels:rule_totals": (MATRIX, INDICES, MATRIX, INDICES, LABELS, VALUES),
    },
]
