"""What a tank learns of its element. This also runs against mutants, so it uses no fixtures."""

from tests.support.guarded import HOUR, Guarded, heating, rising

WORST, LEAST = 2420, 1200
COLD, WARM = 10_000, 45_000  # the lower probe


def new(**config):
    return Guarded(element=-1, **config)


def begin(tank, upper_mc, lower=COLD):
    tank.resistance = False
    tank.run(10, lower, upper_mc)
    tank.physics._debt._element_uk = 0
    return tank


def heat(tank, minutes, gain=1.5, lower=None, boards_w=0):
    """2 kW warm 200 L by 143 mK a minute."""
    for minute in range(minutes + 1):
        tank.resistance = minute < minutes
        upper_mc = tank.readings.upper_mc + round(143.4 * gain) * tank.outputs[1]
        tank.tick(lower or tank.readings.main_mc, upper_mc, boards_w)
    return tank


def stand(tank, minutes=HOUR + 15, mk_a_minute=-8, lower=None):
    tank.resistance = False
    tank.run(minutes, lower or tank.readings.main_mc, rising(tank.readings.upper_mc, mk_a_minute))
    return tank


def reheat(tank, from_mc=44_000, gain=1.5, lower=COLD, boards_w=0):
    minutes = round((54_000 - from_mc) / 143.4 / gain)
    return stand(heat(begin(tank, from_mc, lower), minutes, gain, boards_w=boards_w))


def learned(tank):
    """The tenths, and their weight."""
    return divmod(tank.physics.gain, 10)


def gain_pm(tank):
    return tank.physics._debt._headroom.gain_pm


def test_one_reheat_is_not_believed_two_are_and_a_third_leaves_less_to_spare():
    tank = new()
    assert [gain_pm(reheat(tank)) for _ in range(4)] == [WORST, 1950, 1725, 1725]
    assert [gain_pm(reheat(reheat(new(), gain=g), gain=g)) for g in (0.9, 2.3)] == [LEAST, WORST]
    assert learned(reheat(new(), gain=2.8)) == (24, 1)


def test_one_is_enough_if_it_is_from_cold_or_the_bottom_stays_warm():
    assert learned(reheat(new(), 25_000)) == (15, 2)
    assert learned(reheat(new(), lower=WARM)) == (15, 3)
    assert learned(reheat(new(), lower=35_000)) == (15, 1)


def test_a_draw_counts_against_it_while_the_probe_rises_and_not_after():
    def drawn(during, after):
        tank = heat(heat(begin(new(), 44_000, WARM), 21), 24, lower=during)
        return learned(stand(stand(tank, 10), lower=after))[1]

    assert [drawn(44_500, 44_500), drawn(43_500, 43_500), drawn(WARM, 30_000)] == [3, 1, 3]


def test_the_most_that_was_ever_seen_counts_and_far_less_is_no_support_for_it():
    tank = reheat(reheat(new(), gain=1.1), gain=1.1)
    assert learned(reheat(tank, gain=1.8)) == (18, 3)
    assert learned(reheat(tank, gain=1.1)) == (18, 3)
    assert [learned(reheat(reheat(new(), gain=2), gain=g))[1] for g in (1.5, 1.7)] == [1, 2]


def test_a_slow_probe_and_cold_water_under_it_hide_nothing():
    tank = begin(new(), 48_000, WARM)
    tank.resistance, water_mc, probe_mc = True, 48_000, 48_000
    for minute in range(3 * HOUR):
        tank.resistance = minute < 65
        water_mc += 215 * (15 <= minute < 65) - 8
        probe_mc += (water_mc - probe_mc) // 10
        tank.tick(WARM, probe_mc)
    assert learned(tank) == (15, 3)


def test_heat_after_its_thermostat_has_opened_is_left_out_until_the_gain_is_believed():
    def cut_short(tank, minutes):
        return learned(stand(heat(heat(begin(tank, 46_000, WARM), minutes), 22, gain=0)))

    assert [cut_short(new(), 38), cut_short(new(), 30)] == [(16, 2), (16, 1)]
    assert cut_short(reheat(new(), gain=1.1, lower=WARM), 30) == (11, 3)


def test_a_pulse_after_a_pause_does_not_set_the_pace():
    tank = heat(begin(new(), 44_000, WARM), 17)
    assert learned(stand(heat(stand(tank, 5, 200), 30))) == (16, 3)


def test_a_rise_counts_once_the_tank_has_kept_its_heat_and_the_probe_has_shown_life():
    def after(*standing, from_mc=44_000):
        return learned(stand(heat(begin(new(), from_mc, WARM), 45), *standing))

    assert after() == (15, 3)
    assert after(50) == after(3 * HOUR, 0) == (0, 0)
    assert after(HOUR + 15, -25) == after(from_mc=38_000) == (15, 0)


def test_what_is_too_little_or_may_be_the_boards_counts_for_nothing():
    def brief(minutes, **config):
        return learned(stand(heat(begin(new(**config), 50_000, WARM), minutes)))

    assert [brief(18), brief(24), brief(32), brief(46)] == [(0, 0), (15, 1), (15, 2), (15, 3)]
    assert learned(reheat(new(), 49_000)) == (15, 1)
    assert learned(reheat(new(), 48_000, gain=0.7, lower=WARM)) == (7, 0)
    assert [learned(reheat(new(), boards_w=w)) for w in (600, 900)] == [(15, 1), (0, 0)]


def test_the_boards_count_for_as_long_as_the_probe_rises():
    def then_boards(minutes, mk_a_minute):
        tank = heat(begin(new(), 44_000, WARM), 45)
        tank.run(minutes, WARM, rising(tank.readings.upper_mc, mk_a_minute), 700)
        return learned(stand(tank))

    assert [then_boards(2 * HOUR, 50), then_boards(2 * HOUR, 0)] == [(0, 0), (15, 3)]


def test_a_fast_tank_needs_more_heat_since_a_slow_probe_hides_more_of_its_start_and_end():
    def brief(minutes):
        tank = heat(begin(new(volume_l=40), 48_000, WARM), minutes, gain=5)
        return learned(stand(tank))

    assert [brief(5), brief(7), brief(9)] == [(0, 0), (12, 0), (12, 1)]


def test_a_rise_without_heat_is_not_measured_nor_one_across_a_break_in_the_readings():
    tank = stand(heat(begin(new(), 42_000), 3, gain=0), 6, 300)
    assert learned(stand(heat(stand(tank, 2, 0), 45))) == (15, 1)
    tank = heat(begin(new(), 44_000, WARM), 40)
    tank.run(2, WARM, None)
    assert learned(stand(begin(tank, 53_000, WARM))) == (15, 0)


def test_heat_that_had_no_supply_while_warm_air_raised_the_probe_is_left_out():
    tank = heat(stand(begin(new(), 44_000), 20, 12), 16, gain=0.07)
    assert learned(stand(heat(tank, 36))) == (15, 1)


def test_a_slow_start_takes_at_most_a_sixth_off_the_best_pace_until_the_gain_is_believed():
    def slow_start(tank):
        return learned(stand(heat(heat(begin(tank, 44_000), 45, gain=0.3), 30, gain=1.8)))

    assert slow_start(new()) == (15, 1)
    assert slow_start(reheat(new(), gain=1.1, lower=WARM)) == (11, 3)


def test_a_tap_may_hide_more_of_a_fast_rise_above_all_if_the_mains_is_warm():
    def tenths(volume_l, lower):
        tank = begin(new(volume_l=volume_l), 25_000, lower)
        return learned(stand(heat(tank, volume_l * 3 // 4, gain=300 / volume_l)))[0]

    assert [tenths(200, COLD), tenths(40, COLD), tenths(40, 25_000)] == [15, 17, 19]
    assert [tenths(40, WARM), tenths(16, 25_000)] == [19, 22]


def test_a_filling_counts_for_less_if_either_probe_shows_a_tap():
    def filled(lower=20_000, dip_mk=0):
        tank = heat(begin(new(volume_l=80), 20_000, 20_000), 20, gain=3.75)
        return learned(stand(heat(stand(tank, 10, -dip_mk // 10, lower), 45, gain=3.75)))[1]

    assert [filled(), filled(lower=18_000), filled(dip_mk=2000)] == [2, 1, 1]


def test_a_probe_that_is_not_believed_measures_nothing():
    tank = begin(new(), 44_000)
    tank.guard.upper.doubt("frozen-probe", 30_000)
    assert learned(stand(heat(tank, 45))) == (0, 0)


def test_a_known_gain_gives_an_emptied_tank_more_heat_until_the_button_is_held():
    def given(gain):
        tank = heating(element=-1)
        tank.physics.gain = gain
        return tank.run(3 * HOUR, 10_000, 25_000)

    tank = reheat(new(), gain=1.1, lower=WARM)
    assert given(tank.physics.gain) > 1.35 * given(0)
    tank.guard.reset()
    assert tank.physics.gain == 0
