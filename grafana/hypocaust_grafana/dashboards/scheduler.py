"""What waits, what runs, and what running it costs in kills and data."""

from hypocaust_grafana.dashboards.panels import bars, dashboard, lines, stat
from hypocaust_grafana.queries import SITES, over_time, select, sites_now

_MEAN_WAIT = {"Mean wait": 'sum("wait_s") / sum("started")'}
_WAIT_MEANS = "From a job's submission to each start of one of its instances."
_MOVED = {"Data moved": 'sum("moved_bytes")'}

QUEUE = lines(
    "Queue",
    "Instances in the whole fleet, whichever sites are chosen.",
    "short",
    over_time({"Waiting": 'mean("waiting")', "Running": 'mean("running")'}, "queue"),
)

DASHBOARD = dashboard(
    "Scheduler",
    "The queue, waits, kills and data moved.",
    [
        stat(
            "Waiting",
            "Instances that no site has yet.",
            "short",
            select({"Waiting": 'last("waiting")'}, "queue"),
        ),
        stat("Running", "Instances on cores.", "short", sites_now({"Running": 'last("running")'})),
        stat(
            "Completed",
            "Instances, in the time range.",
            "short",
            select({"Completed": 'sum("completed")'}, "site", SITES),
        ),
        stat(
            "Killed",
            "Attempts that the system stopped, in the time range.",
            "short",
            select({"Killed": 'sum("killed")'}, "site", SITES),
        ),
        stat("Mean wait", _WAIT_MEANS, "s", select(_MEAN_WAIT, "site", SITES)),
        stat("Data moved", "Fetched by sites.", "decbytes", select(_MOVED, "site", SITES)),
        QUEUE,
        lines(
            "Waits",
            _WAIT_MEANS + " The oldest job that has not begun is for the whole fleet.",
            "s",
            over_time(_MEAN_WAIT | {"Longest wait": 'max("wait_max_s")'}, "site", SITES),
            over_time({"Oldest job not begun": 'max("longest_wait_s")'}, "queue"),
        ),
        bars(
            "Results",
            "Attempts that ran to their end in each interval.",
            "short",
            over_time({"Completed": 'sum("completed")', "Failed": 'sum("failed")'}, "site", SITES),
        ),
        bars(
            "Kills",
            "Killed attempts had started, returned ones had not, and lost ones fell silent.",
            "short",
            over_time(
                {"Killed": 'sum("killed")', "Returned": 'sum("returned")', "Lost": 'sum("lost")'},
                "site",
                SITES,
            ),
        ),
        lines(
            "Running at each site",
            "Instances on cores.",
            "short",
            over_time({"Running": 'mean("running")'}, "site", SITES, "site"),
            stacked=True,
            alias="$tag_site",
        ),
        bars(
            "Data moved to each site",
            "Inputs and checkpoints fetched in each interval.",
            "decbytes",
            over_time(_MOVED, "site", SITES, "site"),
            alias="$tag_site",
        ),
    ],
)
