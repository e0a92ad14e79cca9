import math

from hypothesis import given
from hypothesis import strategies as st

from hypocaust.core.fleet.queue import Queue
from hypocaust.policies.order import Order
from hypocaust.policies.views.job import Job
from hypocaust.wire.records import JobAdded, Progress
from tests.support.cores import spec


class Oldest(Order):
    ranked = 0

    def rank(self, job, now_ms):
        self.ranked += 1
        return (-job.priority, job.submitted_ms)


def job(id, account="a", priority=-1, work_ms=1000):
    return Job(JobAdded(id, id, account, spec(priority=priority, work_ms=work_ms)), Progress(id))


jobs = st.tuples(st.sampled_from("ab"), st.sampled_from([-20, -1, 5]), st.integers(900, 1300))


@given(st.lists(st.one_of(jobs, st.integers(0, 40)), max_size=80), st.integers(800, 1400))
def test_the_queue_agrees_with_a_plain_sort(steps, room_ms):
    queue, held = Queue(Oldest()), []
    for id, step in enumerate(steps, 1):
        if isinstance(step, tuple):
            held.append(job(id, *step))
            queue.add(held[-1])
        elif held:
            queue.remove(held.pop(step % len(held)))
        queue.begin(id * 20)
        fitting = [each for each in held if each.fit_ms <= room_ms]
        best = min(fitting, key=lambda each: (-each.priority, each.id), default=None)
        assert queue.best([room_ms] * 4) is best
        if best:
            queue.set_aside(best)
            assert queue.best([room_ms] * 4) is not best


def test_a_decision_ranks_no_more_jobs_when_a_hundred_times_as_many_wait():
    def ranks_for_one_decision(waiting):
        order = Oldest()
        queue = Queue(order)
        for id in range(1, waiting + 1):
            queue.add(job(id, "abc"[id % 3]))
        order.ranked = 0
        queue.begin(10**6)
        queue.remove(queue.best([math.inf] * 4))
        return order.ranked

    assert ranks_for_one_decision(10_000) == ranks_for_one_decision(100) > 0


def sized(id, account, memory_mb):
    return Job(JobAdded(id, id, account, spec(memory_mb=memory_mb)), Progress(id))


arrivals = st.tuples(st.sampled_from("abc"), st.integers(1, 9))


@given(st.lists(st.tuples(st.one_of(arrivals, st.integers(0, 40)), arrivals), max_size=80))
def test_neither_a_held_account_nor_a_job_too_large_blocks_the_rest(steps):
    waiting, stopped = [], set()
    queue = Queue(Oldest(), stopped.__contains__)
    for id, (step, (account, free_mb)) in enumerate(steps, 1):
        if isinstance(step, tuple):
            waiting.append(sized(id, *step))
            queue.add(waiting[-1])
        elif waiting:
            queue.remove(waiting.pop(step % len(waiting)))
        stopped ^= {account}
        queue.begin(id, free_mb)
        able = (j for j in waiting if j.memory_mb <= free_mb and j.account not in stopped)
        assert queue.best([math.inf] * 4) is next(able, None)


def test_thousands_of_differing_jobs_cost_a_newcomer_only_a_few_ranks():
    class LeastUsed(Oldest):
        def rank(self, job, now_ms):
            return (used.get(job.account, 0), *super().rank(job, now_ms))

    def ranks_until_it_goes(count):
        used.clear()
        queue = Queue(order := LeastUsed())
        for id in range(1, count + 1):
            queue.add(sized(id, "hog", count + 1 - id))
        used["hog"], order.ranked = 1, 0
        queue.add(sized(count + 1, "new", 1))
        queue.begin(1, memory_mb=5)
        assert queue.best([math.inf] * 4).account == "new"
        return order.ranked

    used = {}
    assert max(ranks_until_it_goes(3500), ranks_until_it_goes(10)) < 10
