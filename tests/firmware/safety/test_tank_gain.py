"""What a tank learns of its element. This also runs against mutants, so it uses no fixtures."""

from tests.support.guarded import HOUR, Guarded, heating, rising

WORST, LEAST = 2420, 1400


def reheat(tank, from_mc=33_000, gain=1.5, to_mc=50_000, boards_w=0):
    """2 kW warm 200 L by 143 mK a minute."""
    tank.resistance, tank.physics._debt._element_uk = False, 0
    tank.run(1, 10_000, from_mc)
    tank.resistance, mk_a_minute = True, round(143.4 * gain)
    tank.run((to_mc - from_mc) // mk_a_minute, 10_000, rising(from_mc, mk_a_minute), boards_w)
    return tank


def stand(tank, minutes=HOUR + 5, mk_a_minute=-5):
    tank.resistance = False
    tank.run(minutes, 10_000, rising(tank.readings.upper_mc, mk_a_minute))
    return tank


def gain_pm(tank):
    return stand(tank, 1).physics._debt._headroom.gain_pm


def new(**config):
    return Guarded(element=-1, **config)


def test_two_reheats_are_believed_with_some_to_spare_and_one_is_not():
    tank = new()
    assert [gain_pm(stand(reheat(tank, gain=1.55))) for _ in range(3)] == [WORST, 1955, 1955]
    assert [gain_pm(reheat(reheat(new(), gain=g), gain=g)) for g in (1.1, 2.3)] == [LEAST, WORST]


def test_the_most_that_was_ever_seen_counts_even_from_a_top_up():
    tank = reheat(reheat(new(), gain=1.1), gain=1.1)
    assert gain_pm(reheat(tank, 52_000, gain=1.85, to_mc=60_000)) == 2300
    assert gain_pm(reheat(reheat(tank, gain=1.1), gain=1.1)) == 2300


def test_a_first_filling_is_enough_if_the_tank_then_keeps_its_heat():
    def filled(*standing):
        return gain_pm(stand(reheat(new(), 10_000, gain=1.1), *standing))

    assert [filled(), filled(50), filled(HOUR + 5, -80)] == [LEAST, WORST, WORST]


def test_nor_is_one_whose_rise_stalls_or_that_ends_before_the_water_is_warm():
    tank = reheat(new(), 10_000)
    tank.run(45, 10_000, rising(tank.readings.upper_mc, 50))
    assert gain_pm(stand(tank)) == WORST
    assert gain_pm(stand(reheat(reheat(new()), 10_000, to_mc=38_000))) == WORST
    assert stand(reheat(new(), 10_000, to_mc=40_500)).physics.gain % 10 == 0


def test_what_does_not_count_as_a_reheat():
    def counted(tank, **how):
        return reheat(tank, **how).physics.gain % 10

    assert counted(new()) == counted(new(), boards_w=900) == 1
    assert counted(new(), from_mc=41_000, to_mc=58_000) == 0  # a restart must not make two of one
    assert counted(new(), gain=0.7) == 0
    assert counted(new(), boards_w=1100) == 0
    assert counted(reheat(new(), 50_000, gain=2, to_mc=60_000), gain=1.5) == 0  # a tap slowed it
    assert counted(new(volume_l=40), gain=7.5, to_mc=48_000) == 0  # too short for a slow probe


def test_a_break_in_the_heat_or_in_the_readings_is_not_measured():
    tank = stand(reheat(new(), to_mc=38_000), 30, 200)
    tank.resistance = True
    tank.run(25, 10_000, rising(tank.readings.upper_mc, 215))
    assert tank.physics.gain == 160
    tank = heating(element=1)
    tank.run(10, 20_000, None)
    tank.run(30, rising(20_000, 150), rising(20_000, 150))
    assert tank.physics.gain == 110
    tank.run(30, 25_000, None)
    assert tank.physics.gain == 110


def test_a_known_gain_gives_an_emptied_tank_more_heat_until_the_button_is_held():
    def given(gain):
        tank = heating(element=-1)
        tank.physics.gain = gain
        return tank.run(3 * HOUR, 10_000, 25_000)

    tank = stand(reheat(new(), 10_000, gain=1.1))
    assert given(tank.physics.gain) > 1.35 * given(0)
    tank.guard.reset()
    assert tank.physics.gain == 0


def test_a_plunge_under_heat_is_no_gain():
    tank = heating(element=-1, volume_l=30).woken(10_000, 60_000)
    tank.run(12, 10_000, rising(60_000, -4000))
    assert tank.physics.gain == 0
