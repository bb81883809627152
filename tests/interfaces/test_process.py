"""What a check from Python leaves behind in the caller's process."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import datalint
from benchmarks.leaks.tables import loans, loans_spec


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.parametrize("collecting", [True, False])
def test_the_collector_and_blas_threads_are_as_they_were(collecting):
    table = loans(np.random.default_rng(0))
    (gc.enable if collecting else gc.disable)()
    try:
        with threadpool_limits(2, "blas"):
            before = blas_threads()
            report = datalint.check(loans_spec(), table)
            with pytest.raises(datalint.CannotCheck, match="no rows"):
                datalint.check(loans_spec(), table.clear())
            with ThreadPoolExecutor(2) as threads:
                assert list(threads.map(lambda _: datalint.check(loans_spec(), table), range(2))) == [report] * 2
            assert (gc.isenabled(), blas_threads()) == (collecting, before)
    finally:
        gc.enable()
