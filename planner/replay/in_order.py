"""A short cut for a first-come, first-served queue: the recursion of Kiefer and Wolfowitz (1955).

Where no later case can overtake an earlier one, each case in turn goes to whoever is free first,
and no list of events is needed. Each stretch of each analyst counts as a server of its own.
"""

import math
from heapq import heappop, heappush, heapreplace

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.live.reach import days_touched, durations
from planner.live.stream import Stream

Server = tuple[float, int, float]
"""When it is next free, its analyst, and when its stretch ends."""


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
    seconds, servers = durations(minutes), _servers(stream, days_touched(time, due))
    if servers is None or (seconds <= 0).any() or (by_deadline and (np.diff(due) < 0).any()):
        return None
    starts, analysts = _serve(time.tolist(), seconds.tolist(), due.tolist(), servers)
    start, analyst = np.array(starts), np.array(analysts, dtype=np.intp)
    done = analyst >= 0
    return at[done], analyst[done], start[done], (start + seconds)[done], minutes[done]


def _servers(stream: Stream, days: list[int]) -> list[Server] | None:
    """The latest first. None where someone with no shift has a day off."""
    servers: list[Server] = []
    for analyst, role in enumerate(stream.timetable.roles):
        stretches = stream.timetable.stretches(analyst, days).tolist()
        if role.shift is not None or not stretches:
            servers += ((start, analyst, end) for start, _, end, _ in stretches)
        elif len(stretches) == len(days):
            servers.append((-math.inf, analyst, math.inf))
        else:
            return None
    return sorted(servers, reverse=True)


def _serve(
    times: list[float], lengths: list[float], dues: list[float], later: list[Server]
) -> tuple[list[float], list[int]]:
    # A last server that is never free saves testing for an empty heap.
    heap = [(math.inf, -1, math.inf)]
    starts, analysts = [], []
    joins = later[-1][0] if later else math.inf
    for time, length, due in zip(times, lengths, dues, strict=True):
        while joins <= due:
            heappush(heap, later.pop())
            joins = later[-1][0] if later else math.inf
        free, analyst, closes = heap[0]
        start = free if free > time else time
        end = start + length
        if end > due:
            analyst = -1
        elif end <= closes:
            heapreplace(heap, (end, analyst, closes))
        else:
            start, analyst = _past_short_stretches(heap, time, length, due)
        starts.append(start)
        analysts.append(analyst)
    return starts, analysts


def _past_short_stretches(
    heap: list[Server], time: float, length: float, due: float
) -> tuple[float, int]:
    """Where the first server's stretch ends too soon. It may yet suit a shorter case."""
    aside, served = [], (time, -1)
    while (start := max(heap[0][0], time)) + length <= due:
        server = _, analyst, closes = heappop(heap)
        if start + length <= closes:
            aside.append((start + length, analyst, closes))
            served = start, analyst
            break
        if start < closes:
            aside.append(server)
    for server in aside:
        heappush(heap, server)
    return served
