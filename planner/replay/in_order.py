"""A short cut for a first-come, first-served queue: the recursion of Kiefer and Wolfowitz (1955).

Where no later case can overtake an earlier one, each case in turn goes to whoever is free first,
and no list of events is needed. Each stretch of each analyst counts as a server of its own.
"""

import math
from collections.abc import Iterable, Iterator
from heapq import heappop, heappush, heapreplace

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.core.times import DAY
from planner.live.reach import days_touched, durations
from planner.live.stream import Stream

_MOST_SERVERS = 2**17
"""A float has room for so many tags beside any time up to the year 3000."""


def served_in_order(
    stream: Stream, held: Bools, by_deadline: bool
) -> tuple[Ints, Ints, Floats, Floats, Floats] | None:
    """Each review's arrival, analyst, start, end and minutes. None where the order may vary."""
    timetable = stream.timetable
    is_plain = len(timetable.kinds) == 1 and not (timetable.has_limits or timetable.is_pool)
    if not is_plain or stream.scenario.bundle or stream.obligatory.any():
        return None
    at = np.flatnonzero(held & stream.reachable)
    time, due, minutes = stream.time[at], stream.due[at], stream.terms.minutes(0, stream.case[at])
    seconds = durations(minutes)
    if not len(at) or (seconds <= 0).any() or (by_deadline and (np.diff(due) < 0).any()):
        return None
    if (servers := _servers(stream, days_touched(time, due), time[0])) is None:
        return None
    # A heap of plain numbers is twice as quick as one of tuples. Times are whole seconds, so the
    # fraction of each entry is free to name its server. A tag may carry a time just past a limit,
    # so limits are compared with the second after them.
    analysts, opens, ends = servers.T
    scale = 2 ** len(servers).bit_length()
    tags = np.arange(len(servers)) / scale
    too_late = dict(zip(tags.tolist(), (ends + 1).tolist(), strict=True))
    heap = [*np.sort(opens + tags).tolist(), math.inf]  # The last saves testing for an empty heap.
    # Buffers hand over one float at a time, where lists would keep millions in memory.
    starts = _serve(time.data, seconds.data, (due + 1).data, heap, too_late)
    tagged = np.fromiter(starts, float, len(at))
    done = tagged < math.inf
    start = np.floor(tagged[done])
    analyst = analysts.astype(np.intp)[((tagged[done] - start) * scale).astype(np.intp)]
    return at[done], analyst, start, start + seconds[done], minutes[done]


def _servers(stream: Stream, days: list[int], first: float) -> Floats | None:
    """(servers, 3) Each one's analyst, start and end. None if someone always in has a day off."""
    timetable, servers = stream.timetable, list[tuple[float, float, float]]()
    for analyst, role in enumerate(timetable.roles):
        stretches = [stretch for day in days for stretch in timetable.on(day)[analyst]]
        if role.shift is not None or not stretches:
            servers += ((analyst, each.start, each.end) for each in stretches)
        elif len(stretches) == len(days):
            servers.append((analyst, first - 7 * DAY, math.inf))
        else:
            return None
    return np.array(servers) if len(servers) < _MOST_SERVERS else None


def _serve(
    times: Iterable[float],
    lengths: Iterable[float],
    overdue: Iterable[float],
    heap: list[float],
    too_late: dict[float, float],
) -> Iterator[float]:
    """When each review starts, with its server's tag. Infinite where it never does."""
    for time, length, late in zip(times, lengths, overdue, strict=True):
        start = heap[0]
        tag = start % 1.0
        if start < time:
            start = time + tag
        end = start + length
        if end >= late:
            start = math.inf
        elif end < too_late[tag]:
            heapreplace(heap, end)
        else:
            start = _past_short_stretches(heap, too_late, time, length, late)
        yield start


def _past_short_stretches(
    heap: list[float], too_late: dict[float, float], time: float, length: float, late: float
) -> float:
    """Where the first server's stretch ends too soon. It may yet suit a shorter case."""
    aside, served = [], math.inf
    while heap[0] < math.inf and (start := max(heap[0], time + heap[0] % 1)) + length < late:
        free = heappop(heap)
        if start + length < too_late[free % 1]:
            aside.append(start + length)
            served = start
            break
        if start + 1 < too_late[free % 1]:
            aside.append(free)
    for free in aside:
        heappush(heap, free)
    return served
