"""A partitioned program, laid out as groups of blocks of one shape.

The method's x is a slab for each group, and then the global variables. A slab holds its blocks' slots beside
their variables. So A is very sparse in these coordinates, and X is met only where slots are filled or folded.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...linalg.arrays import Array, Matrix, dense
from .blocks import Blocks, Run, WideBlocks
from .cone_program import Batch, Program
from .partition import Partition, rows_of_entries
from .sparse_map import SparseMap
from .weighted_gram import SlotRows

# Two rows whose directions differ by less are multiples of one another, but for rounding.
_PARALLEL = 1e-13
_MOST_NARROW_SLOTS = 5
_SHORT_ROW = 2


@dataclass(frozen=True, eq=False)
class BlockLayout:
    groups: list[Blocks]
    places: Array  # of each of the program's variables
    A: SparseMap
    border: Array  # those rows
    border_in_core: Array  # their entries for the global variables
    crossing: Array  # those of them that also hold variables of blocks
    crossing_rows: Array
    global_columns: Array
    curved_columns: Array  # the blocks' variables that have a curvature; each has a row for it, after A's


def laid_out(program: Program, batches: list[Batch], partition: Partition) -> BlockLayout:
    count = len(program.b)
    local_columns = np.flatnonzero(~partition.is_global)
    global_columns = np.flatnonzero(partition.is_global)
    # With the fullest columns first, the rows of a triangle end in zeros.
    fullness = np.bincount(program.A.indices, minlength=len(program.c))[global_columns]
    global_columns = global_columns[np.argsort(-fullness, kind="stable")]
    curved = local_columns[program.P.diagonal()[local_columns] > 0]
    global_part = program.A[:, global_columns]
    block_of_row = np.r_[partition.block_of_row, partition.block_of_column[curved]]
    batch_of_row, cone_of_row, order_in_cone = _cones_of_rows(batches, len(block_of_row))

    rows = np.flatnonzero(np.r_[~partition.is_border, np.ones(len(curved), bool)])
    is_held = np.r_[np.diff(global_part.indptr) > 0, np.zeros(len(curved), bool)]
    keys = (order_in_cone, cone_of_row, is_held & (batch_of_row < 0), batch_of_row, block_of_row)
    rows = rows[np.lexsort([key[rows] for key in keys])]
    held = rows[is_held[rows]]
    slot_of_held, factors, slot_rows = shared_slots(global_part, held, block_of_row[held])

    size = int(max(block_of_row.max(initial=0), partition.block_of_column.max())) + 1
    columns = _Members(partition.block_of_column[local_columns], size)
    slots = _Members(block_of_row[slot_rows], size)
    members = _Members(block_of_row[rows], size)
    per_batch = [np.bincount(block_of_row[batch_of_row == k], minlength=size) for k in range(len(batches))]
    held_counts = np.bincount(block_of_row[held], minlength=size)
    # Bounds on single variables are kept apart from rows of X, whose Gram product is made in another way.
    long_counts = np.bincount(slots.block, np.diff(global_part.indptr)[slot_rows] > _SHORT_ROW, size)
    shapes = [columns.counts, slots.counts, members.counts, held_counts, long_counts, *per_batch]
    groups = [blocks for blocks in _alike(shapes) if members.counts[blocks[0]]]

    # Where each variable and slot goes in x, and each row in its block.
    widths = [(columns.counts[blocks[0]] + slots.counts[blocks[0]]) * len(blocks) for blocks in groups]
    starts = np.r_[0, np.cumsum(widths, dtype=int)]
    first = np.zeros(size, int)
    stride = np.zeros(size, int)
    for start, blocks in zip(starts, groups, strict=False):
        first[blocks] = start + np.arange(len(blocks))
        stride[blocks] = len(blocks)
    places = np.empty(len(program.c), int)
    places[local_columns] = first[columns.block] + stride[columns.block] * columns.rank
    places[global_columns] = starts[-1] + np.arange(len(global_columns))
    slot_places = first[slots.block] + stride[slots.block] * (columns.counts[slots.block] + slots.rank)

    border = np.flatnonzero(partition.is_border)
    # A border row keeps its global entries as they are.
    is_kept = ~partition.is_global[program.A.indices]
    if len(border):
        is_kept |= np.repeat(partition.is_border, np.diff(program.A.indptr))
    kept = np.flatnonzero(is_kept)
    parts = [
        (program.A.data[kept], rows_of_entries(program.A, kept), places[program.A.indices[kept]]),
        (factors, held, slot_places[slot_of_held]),
        (np.ones(len(curved)), count + np.arange(len(curved)), places[curved]),
    ]
    values, in_rows, in_columns = map(np.concatenate, zip(*parts, strict=True))
    A = sparse.csr_array(
        (values, (in_rows, in_columns)), (len(block_of_row), starts[-1] + len(global_columns))
    )

    made: list[Blocks] = []
    for start, blocks in zip(starts, groups, strict=False):
        its_rows = rows[members.of(blocks)]
        its_slots = slot_rows[slots.of(blocks)]
        variables = int(columns.counts[blocks[0]])
        scalars = int((batch_of_row[its_rows[:, 0]] < 0).sum())
        U = SlotRows.of(global_part[its_slots.ravel()], len(blocks))
        has_a_row_for_each_slot = len(its_slots) == held_counts[blocks[0]]
        is_wide = len(its_slots) > _MOST_NARROW_SLOTS and has_a_row_for_each_slot and scalars == len(its_rows)
        width = variables if is_wide else variables + len(its_slots)
        entries = _entries(A[its_rows.ravel()], start, width, its_rows.shape)
        runs = _runs(batches, batch_of_row[its_rows[:, 0]], cone_of_row[its_rows])
        kind = WideBlocks if is_wide else Blocks
        made.append(kind(int(start), entries, variables, its_rows[:scalars], runs, U))
    border_rows = A[border]
    crossing = np.flatnonzero(np.diff(border_rows[:, : starts[-1]].indptr))
    return BlockLayout(
        groups=made,
        places=places,
        A=SparseMap(A[:count] if len(curved) else A),
        border=border,
        border_in_core=dense(border_rows[:, starts[-1] :]),
        crossing=crossing,
        crossing_rows=dense(border_rows[crossing]),
        global_columns=global_columns,
        curved_columns=curved,
    )


class _Members:
    """Things that each belong to a block, and keep their order within it."""

    def __init__(self, block: Array, size: int) -> None:
        self.block = block
        self.counts = np.bincount(block, minlength=size)
        self._order = np.argsort(block, kind="stable")
        self._starts = np.cumsum(self.counts) - self.counts
        self.rank = np.empty(len(block), int)
        self.rank[self._order] = np.arange(len(block)) - self._starts[block[self._order]]

    def of(self, blocks: Array) -> Array:
        """A column for each of some blocks that have as many."""
        return self._order[self._starts[blocks] + np.arange(self.counts[blocks[0]])[:, None]]


def _cones_of_rows(batches: list[Batch], count: int) -> tuple[Array, Array, Array]:
    """Each row's batch, its cone there, and its place in that. A row that is scaled alone has batch −1."""
    batch_of_row = np.full(count, -1)
    cone_of_row = np.zeros(count, int)
    order_in_cone = np.zeros(count, int)
    for number, batch in enumerate(batches):
        if batch.has_root:
            batch_of_row[batch.rows] = number
            order_in_cone[batch.rows], cone_of_row[batch.rows] = np.indices(np.asarray(batch.rows).shape)
    return batch_of_row, cone_of_row, order_in_cone


def shared_slots(global_part: Matrix, rows: Array, blocks: Array) -> tuple[Array, Array, Array]:
    """Each row's slot and its multiple of it, and the row that stands for each slot.

    Rows of a block share a slot if two random projections keep the same ratio in both.
    """
    random = np.random.default_rng(0)
    first, second = ((global_part @ random.normal(size=global_part.shape[1]))[rows] for _ in range(2))
    angles = np.arctan2(second * np.sign(first), np.abs(first))
    order = np.lexsort((angles, blocks))
    is_new = (np.diff(blocks[order], prepend=-1) != 0) | (np.diff(angles[order], prepend=0) > _PARALLEL)
    leader = np.empty(len(rows), int)
    if len(rows):
        leader[order] = np.minimum.reduceat(order, np.flatnonzero(is_new))[np.cumsum(is_new) - 1]
    leads = leader == np.arange(len(rows))
    squares = first**2 + second**2
    factors = (first * first[leader] + second * second[leader]) / squares[leader]
    return (np.cumsum(leads) - 1)[leader], factors, rows[leads]


def _alike(shapes: list[Array]) -> list[Array]:
    """The blocks, gathered by the numbers that make up their shape."""
    keys = np.zeros(len(shapes[0]))
    for numbers, weight in zip(shapes, np.random.default_rng(0).random(len(shapes)), strict=True):
        keys += weight * numbers
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def _entries(rows: Matrix, start: int, width: int, shape: tuple[int, ...]) -> Array:
    """The first columns of each block, from its rows of A."""
    height, count = shape
    row = np.repeat(np.arange(height * count), np.diff(rows.indptr))
    column = (rows.indices - start) // count
    wanted = column < width
    tensor = np.zeros((width, height * count))
    tensor[column[wanted], row[wanted]] = rows.data[wanted]
    return tensor.reshape(width, height, count)


def _runs(batches: list[Batch], batch_of_row: Array, cones: Array) -> list[Run]:
    runs = []
    row = int((batch_of_row < 0).sum())
    while row < len(batch_of_row):
        length = len(np.asarray(batches[batch_of_row[row]].rows))
        runs.append(Run(row, int(batch_of_row[row]), cones[row].copy()))
        row += length
    return runs
