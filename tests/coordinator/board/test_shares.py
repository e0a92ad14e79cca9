import pytest
from hypothesis import given
from hypothesis import strategies as st

from hypocaust.board.shares import Shares

STEP_S = 0.05


@given(st.lists(st.tuples(st.sets(st.sampled_from("abc")), st.floats(0, 1), st.booleans())))
def test_every_joule_is_given_exactly_once(steps):
    shares, cpu_s, present = Shares(0), {}, set()
    for number, (users, busy, counted) in enumerate([*steps, (set(), 0, True)], 1):
        for user in present:
            cpu_s[user] = cpu_s.get(user, 0) + busy * STEP_S
            if counted or user not in users or cpu_s[user] == busy * STEP_S:
                shares.count(user, number * STEP_S, cpu_s[user])
        shares.drew(number * STEP_S, 7, present)
        for user in present - users:
            shares.leave(user)
            del cpu_s[user]
        present = users
    shares.drew(10**6, 0, ())
    given_j = shares.take().values()
    assert sum(given_j) == pytest.approx(7 * (len(steps) + 1))
    assert min(given_j) >= -1e-9


def test_a_late_count_still_gets_its_part_of_what_was_drawn_meanwhile():
    shares = Shares(0)
    for number in range(1, 11):
        shares.count("prompt", number * STEP_S, number * STEP_S / 4)
        shares.count("late", *((0.5, 0.375) if number == 10 else (0, 0)))
        shares.drew(number * STEP_S, 10, {"prompt", "late"})
    assert shares.take() == pytest.approx({"prompt": 25, "late": 75})
