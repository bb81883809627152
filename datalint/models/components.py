"""Connected components: the rows that pairs or shared keys tie together."""

import numpy as np

from datalint.analysis.arrays import Ints


def linked(ones: Ints, others: Ints, nodes: int) -> Ints:
    """The component of each node, where each of `ones` is linked to the node at its index in `others`."""
    # Most fixes need no components, and SciPy is slow to import.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(ones)), (ones, others)), shape=(nodes, nodes))
    return np.asarray(connected_components(links, directed=False)[1])


def components(pairs: Ints) -> tuple[Ints, Ints]:
    """The numbers that occur in `pairs`, and the component of each."""
    numbers, nodes = np.unique(pairs, return_inverse=True)
    ones, others = nodes.reshape(-1, 2).T
    return numbers, linked(ones, others, len(numbers))


def merged(groups: Ints, others: Ints) -> Ints:
    """Numbers from 0 the groups of rows that either grouping ties together. Both have numbers below their length."""
    rows = len(groups)
    return np.unique(linked(groups, rows + others, 2 * rows)[groups], return_inverse=True)[1]
