"""The auto-encoder's batches, with every index that a step needs worked out beforehand."""

from typing import NamedTuple

import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn import functional

from training.baskets.corruption import Corrupter, runs, starts_of
from training.distributed import Distributed


class SparseRows(NamedTuple):
    """A sparse matrix, as `embedding_bag` takes it."""

    columns: Tensor
    starts: Tensor
    weights: Tensor

    def times(self, dense: Tensor) -> Tensor:
        return functional.embedding_bag(
            self.columns, dense, self.starts, mode="sum", per_sample_weights=self.weights
        )


class Batch(NamedTuple):
    items: Tensor  # the batch's distinct items; `shown` and `hidden` are positions among these
    from_table: SparseRows  # [items, rows of the table]
    touched: Tensor  # the rows of the table that these items use
    to_table: SparseRows  # [touched, items]
    shown: Tensor
    shown_rows: Tensor  # the basket of each
    shown_counts: Tensor  # [baskets]
    hidden: Tensor
    hidden_counts: Tensor  # [baskets]


class BatchMaker:
    def __init__(self, parts: sp.csr_array, distributed: Distributed) -> None:
        """`parts` is [items, rows of the table], with the weight of each row in each item's vector."""
        self._starts = torch.as_tensor(parts.indptr, dtype=torch.long)
        self._rows = torch.as_tensor(parts.indices, dtype=torch.long)
        self._weights = torch.as_tensor(parts.data)
        self._distributed = distributed

    def make(self, corrupter: Corrupter, size: int, generator: torch.Generator) -> Batch:
        """All processes draw the same baskets, so they touch the same rows, and each takes its share."""
        drawn = corrupter.draw(size, generator)
        items, positions = drawn.items.unique(return_inverse=True)
        counts, owners, parts = runs(self._starts, items)
        table_rows, weights = self._rows[parts], self._weights[parts]
        by_row, order = table_rows.sort(stable=True)
        touched, uses = by_row.unique_consecutive(return_counts=True)

        rank, processes = self._distributed.rank, self._distributed.size
        own, sizes = drawn.rows % processes == rank, drawn.sizes[rank::processes]
        shown_rows = drawn.rows[own & ~drawn.hidden] // processes
        shown_counts = torch.bincount(shown_rows, minlength=len(sizes))
        return Batch(
            items,
            SparseRows(table_rows, starts_of(counts), weights),
            touched,
            SparseRows(owners[order], starts_of(uses), weights[order]),
            positions[own & ~drawn.hidden],
            shown_rows,
            shown_counts,
            positions[own & drawn.hidden],
            sizes - shown_counts,
        )
