"""The order in which concurrent work is saved, and how it stops."""

import asyncio
import threading

import pytest

from ragjury._judge import task_pool
from ragjury._judge.task_pool import OrderedTaskPool
from tests.support.judged import in_a_loop


def run_pool(work, saved, *, size=6, can_afford=lambda items: True):
    async def run():
        pool = OrderedTaskPool(
            work, saved.extend, max_at_once=3, can_afford=can_afford, stop=threading.Event()
        )
        await pool.run(iter([range(size)]))

    in_a_loop(run())


def test_results_are_saved_in_the_order_of_the_items():
    async def earlier_is_slower(item):
        await asyncio.sleep((6 - item) / 200)
        return item

    saved = []
    run_pool(earlier_is_slower, saved)
    assert saved == [0, 1, 2, 3, 4, 5]


def test_a_failure_lets_the_work_in_flight_finish_and_nothing_is_saved_past_it():
    finished = []

    async def second_fails(item):
        if item == 1:
            raise ValueError("The second item.")
        await asyncio.sleep(0.02)
        finished.append(item)
        return item

    saved = []
    with pytest.raises(ValueError, match="second item"):
        run_pool(second_fails, saved)
    assert sorted(finished) == [0, 2]
    assert saved == [0]


def test_work_that_outlasts_the_grace_period_is_cancelled(monkeypatch):
    async def first_hangs_and_second_fails(item):
        if item == 1:
            raise ValueError("The second item.")
        await asyncio.Event().wait()

    monkeypatch.setattr(task_pool, "GRACE_PERIOD_S", 0.1)
    saved = []
    with pytest.raises(ValueError, match="second item"):
        run_pool(first_hangs_and_second_fails, saved, size=2)
    assert saved == []


@pytest.mark.parametrize(("affordable", "expected_at_once"), [(0, 1), (2, 2), (9, 3)])
def test_the_budget_limits_the_items_under_way_but_always_allows_one(affordable, expected_at_once):
    under_way = set()
    counts = []

    async def count_under_way(item):
        under_way.add(item)
        counts.append(len(under_way))
        await asyncio.sleep(0.01)
        under_way.remove(item)

    run_pool(count_under_way, [], can_afford=lambda items: items <= affordable)
    assert len(counts) == 6
    assert max(counts) == expected_at_once
