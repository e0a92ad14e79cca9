import math

from hypothesis import given
from hypothesis import strategies as st

from hypocaust.fleet.job import Job
from hypocaust.fleet.queue import Queue
from hypocaust.fleet.records import JobAdded, Progress
from hypocaust.policies.order import Order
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
