"""What the guard asks of a tank's or a room's physics: the heat of a span in, verdicts out."""


class Physics:
    """The guard adds up the heat, calls review() once a period, and then reads the verdicts."""

    __slots__ = (
        "air_mc", "alarms", "awake_ms", "boards_j", "by_day", "closing", "coming_uk", "cut_boards",
        "drawn_j", "driven_j", "element", "element_ms", "flight_uk", "frozen_mc", "full_lead_mk",
        "gain", "hold_boards", "hot", "isolate", "linked", "metered", "midday", "most_j", "no_heat",
        "off_peak", "offset_mk", "owing", "seen", "swapped", "trying", "undriven_ms", "used",
        "welded",
    )  # fmt: skip

    def __init__(self) -> None:
        # 1 if a tank's lower probe is known to see its heat, -1 if known not to. Flash keeps it.
        self.element = 0  # In a room, -1 if its probes are thought swapped.
        self.owing = 0  # doubt that a restart must not lose: a tank's debts, or a room's air probe
        self.gain = 0  # what is known of how fast a tank's element warms its top. Flash keeps it.
        self.awake_ms = 0  # since a tank's doubts started afresh
        self.driven_j = 0  # the element's rated heat, while its relay was told to close
        self.drawn_j = 0  # what its meter saw; without one, the same
        self.boards_j = 0  # as far as is known
        self.most_j = 0  # the most that the boards may have given
        self.metered = False
        self.linked = False  # so the boards can report their power
        self.flight_uk = 0  # the most that may be on its way to a tank's probes
        self.coming_uk = 0  # that, or more if their slope tells of heat from before a restart
        self.undriven_ms = 2**29  # since the element was last told to heat

        self.alarms: tuple[str, ...] = ()
        self.welded = False  # heat has come from an element that was told to be off
        self.isolate = False  # it may be so: keep the contactor open while the relay is
        self.element_ms = 2**29  # how far into the coming period the element may heat
        self.hold_boards = self.cut_boards = False
        self.closing = False  # the boards will soon be cut, so they should shut down
        self.hot = False  # no dwell may keep the element on
        self.no_heat = False  # the element seems to give none
        # Too far from the cheap hours for a contactor's clock to be in them. None as they begin.
        self.midday: bool | None = False
        self.off_peak = False  # it gives none outside the cheap hours
        self.by_day: bool | None = None  # whether it works outside them, if known. Flash keeps it.
        self.swapped = False  # a room's two probes are to be read in each other's place

        # Only a room sets these, so they take none of a tank's heap.
        self.trying: bool  # only heat can show whether its probes are swapped
        self.full_lead_mk: int  # of its heat sink over the air, at full power
        self.seen: int  # the spans from which that has been learned
        self.offset_mk: int | None  # that lead at rest
        self.used: bool  # it has heated before, so its heat sink may be warm at the start
        self.frozen_mc: int | None  # where its air probe had frozen, before a restart
        self.air_mc: int | None  # the air, going by the heat sink
