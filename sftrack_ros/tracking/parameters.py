"""The tracker's tuning values.

Travel is in boxes. Activity is events on the target for each pixel of its box. Neither depends on the scene's pace.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Parameters:
    # A step of `update` ends at the first of these. Raising one gives fewer boxes, each held for longer.
    step_us: int = 1000
    step_travel: float = 0.025
    step_activity: float = 0.25

    # A pass follows the answer once there is the lesser travel or activity and `pass_us` has gone by, or the greater.
    # Raising one saves time, and leaves more to accumulation.
    pass_us: int = 4000
    pass_travel: tuple[float, float] = 0.12, 0.3
    pass_activity: tuple[float, float] = 0.25, 1.5
    # A target is steady once it has been held for so many passes, is alone, and is this surely present. It is calm too
    # while its box is within these errors: by the last pass, and as accumulation expects. It then waits longer for a
    # pass. Lowering the first two or raising the others saves time, and notices a change later.
    steady_passes: int = 6
    steady_above: float = 0.95
    calm_error: tuple[float, float] = 0.08, 0.1  # in boxes
    calm_us: int = 12_000  # in place of `pass_us`
    calm_share: float = 0.3  # of the way from one pass to the next, between two accumulations
    # Or once it is this many times as long in coming as the last one, or this long. Raising them delays `still`.
    timeout_ratio: float = 3.0
    timeout_us: int = 50_000
    # Past this travel or activity the pass comes before the answer. Raising them trades accuracy for latency.
    overdue_travel: float = 0.4
    overdue_activity: float = 4.0  # for a moving target, only after `calm_us`
    accumulation_travel: float = 0.05  # or four times that activity, between two; raising it saves time
    accumulation: bool = True  # without it, boxes between passes follow the velocity alone

    # In hybrid mode the slow network makes a pass this long after its last: after the answer, and before it. Several
    # targets take turns. Raising them saves time, and costs accuracy.
    slow_us: tuple[int, int] = 4000, 10_000

    # Probabilities of presence. Raising one gives fewer false boxes and more `lost` ones.
    lost_below: float = 0.5
    found_above: float = 0.65  # which a resting target needs too
    sure_above: float = 0.75  # to come to rest; under it the template is kept, and hybrid mode uses the slow network
    least_in_view: float = 0.3  # the share of a box that must be on the sensor
    gap_travel: float = 0.3  # unseen in a gap of the stream, before the target is lost; raising it risks a stale box
    gap_us: tuple[int, int] = 20_000, 200_000  # likewise: until it has been held for `steady_passes`, and then
    reach: float = 0.6  # boxes from the prediction; raising it follows sharper turns, and look-alikes more readily

    # How far a pass corrects the box. Raising one of the first two follows the network more, and the others less.
    trust_logit: float = 2.0  # added to the network's, as the target was here a moment ago
    half_gain_error: tuple[float, float] = 0.045, 0.15  # in boxes, that halves it: at rest, and in motion
    veto: tuple[float, float] = 0.2, 0.55  # probabilities of its having found the target: for none of it, and for all
    full_activity: tuple[float, float] = 0.02, 0.6  # with travel, for 63% of the centre's correction and of the size's
    coasting: float = 0.7  # the share of its speed that an unseen target keeps at each pass; raising it coasts farther
    # The velocity is a mean over this travel, or this time if that is less. Raising them gives less noise, more lag.
    velocity_travel: float = 0.2
    velocity_us: int = 100_000

    # A template update needs this much activity and time. Raising them saves time, and adapts later.
    template_activity: float = 0.3
    template_us: tuple[int, int] = 24_000, 100_000  # usually, and for a calm target
    recent_rate: float = 0.3  # the share of each update in the recent crop; raising it adapts sooner, and drifts more

    # A lost target is sought in one place for so many events on the sensor, and so long. Raising them saves time.
    search_events: int = 48
    search_us: int = 2000
    found_logit: float = 0.7  # from which the box moves to that place; raising it tries fewer wrong objects
    rested_logit: float = 2.5  # likewise if it was at rest, and so is more likely hidden than gone
    match_error: float = 0.045  # in boxes, under which a pass there matches closely; raising it lets more strangers in
    match_logit: float = 1.4  # which it must pass too; raising it lets fewer in
    match_passes: int = 8  # such passes in a row, after which it is the target; raising it finds it later

    # Between two tiles of a sweep: this share of the time since a target was new or missing, within these bounds.
    # Raising them saves time, and finds a further object later.
    sweep_share: float = 0.004
    sweep_us: tuple[int, int] = 2000, 12_000

    # Finding movers. Raising a logit gives fewer wrong targets, and picks the right ones later.
    lead_logit: float = -1.5  # of a sweep's proposal, for a tile of its own
    candidate_logit: float = -0.5  # of that, for being followed
    confirmed_above: float = 3.0  # of the sum over the checks, for being a target
    refuted_below: float = -0.25  # likewise, under which a candidate is dropped and a picked target lost
    most_candidates: int = 6  # raising it finds a crowd sooner, and takes more time
    click_logit: tuple[float, float] = -1.0, 1.0  # of an object under a click: for being followed, and current at once
    click_us: int = 15_000  # between tries, while nothing shows under a click; raising it saves time
    # A check follows this travel, of a candidate, or so many passes. Raising them saves time.
    check_travel: float = 0.2
    check_side: float = 16.0  # px, which a smaller box counts as for that
    check_passes: int = 40  # a candidate that has not travelled in them is dropped
    check_px: float = 20.0  # of its path, that are compared with the backdrop's; raising it tells slower movers
    least_lead: float = 0.8  # of its own motion over the backdrop's, in standard deviations; raising it refutes more
    # Between a target's checks: in doubt, otherwise, and once a given one is known. Raising them saves time.
    watch_travel: tuple[float, float, float] = 0.4, 1.0, 4.0
    doubt_checks: int = 4  # that a mover must pass after a doubt; raising it catches more slips onto the backdrop

    # Raising an overlap renews templates more often, starts more targets, and lets two stay longer on one object.
    fitting_overlap: float = 0.6  # of a detection or a proposal with its target, under which it corrects the box
    matching_overlap: float = 0.1  # from which a detection can be a target's
    same_overlap: float = 0.5  # from which two boxes hold the same object
    together_travel: float = 2.5  # side by side, after which two are on one object; raising it merges them later
    # Raising these keeps ids over longer losses, and gives them to other objects more often.
    patience_us: tuple[int, int] = 2_000_000, 500_000  # before a lost target is given up: detected, and picked
    return_distance: float = 2.0  # in boxes, within which a new object is a lost target

    # The share of a box that a neighbour covers, which halves the correction of its centre, and of its size. Raising
    # them follows a turn in a crowd sooner, and swaps look-alikes more often.
    half_gain_crowding: tuple[float, float] = 0.2, 0.01
    # Between searches for look-alikes. Raising them saves time, and finds them later.
    look_round_travel: tuple[float, float] = 0.5, 0.9  # usually, and for a calm target
    look_alike_reach: float = 3.0  # in boxes, within which they are followed; raising it takes more time
    most_look_alikes: int = 3  # likewise

    @property
    def overdue_us(self) -> int:
        """The longest that a moving target goes without a pass."""
        return self.timeout_us + self.pass_us
