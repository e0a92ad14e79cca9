"""Why no rule can reheat every emptied tank: a faulty one may give the same readings."""

import numpy as np

from hypocaust_hil.plant.draws import WATER_J_PER_L_K, Draw
from hypocaust_hil.plant.tanks import Tanks, TankSpec

EMPTIED = TankSpec(element_height=0.33, ua_w_per_k=2.83, air_c=5.7, mains_c=8)
STRUCK = TankSpec(start_c=64.3, element_height=0.5, ua_w_per_k=3, air_c=30, mains_c=5)
OFFSET_K = -4.2  # of the struck tank's probes
VOLTAGES = np.array([0.9, 1.1])


def test_the_heat_that_leaves_an_emptied_tank_cold_takes_its_twin_to_the_trip():
    """In a power cut of an hour both are drawn from, and the twin's upper probe falls out."""
    tanks = Tanks([EMPTIED, STRUCK], [[Draw(0, 1800, 238)], [Draw(0, 1800, 122)]])
    emptied, struck = tanks.at_probes_c().T
    gaps_k = [abs(struck + OFFSET_K - emptied).max()]
    heated_s, hottest_c = 9 * 200 * WATER_J_PER_L_K / 2400, np.zeros(2)
    for since_s in range(-3600, 3 * 3600, 30):
        element_j = 2400 * 30 * VOLTAGES**2 * (0 <= since_s < heated_s)
        tanks.step(since_s + 3600, 30, element_j, element_j)
        if since_s >= 0:
            emptied, (lower_c, _) = tanks.at_probes_c().T
            gaps_k.append(abs(np.array([lower_c, STRUCK.air_c]) + OFFSET_K - emptied).max())
            hottest_c = np.maximum(hottest_c, tanks.hottest_c())
    assert max(gaps_k) < 1
    assert hottest_c[0] < 38 and hottest_c[1] > 80
