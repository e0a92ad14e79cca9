from hypocaust.base.backoff import Backoff


def test_pauses_double_up_to_a_limit_and_start_again_after_a_success():
    backoff = Backoff(1, 5)
    for _ in range(2):
        assert all(most / 2 <= backoff.next_s() <= most for most in (1, 2, 4, 5, 5))
        backoff.reset()
    assert len({Backoff(1, 5).next_s() for _ in range(5)}) > 1
