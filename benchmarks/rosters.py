"""Teams under a deadline, drawn at random, so that no setting of `live` is chosen for one."""

from typing import Any

import numpy as np

FEATURES = ("plain", "mixed", "limits", "escalation", "service level")


def draw_team(
    rng: np.random.Generator, feature: str, most_people: int, hard_cases: str
) -> dict[str, Any]:
    """The keys of a scenario. `hard_cases` is a condition that not everyone may be trusted with."""
    analysts = [
        {"name": f"crew{n}", "shift": _shift(rng), "count": int(rng.integers(1, most_people + 1))}
        for n in range(rng.integers(1 + (feature == "mixed"), 4))
    ]
    if feature == "mixed":
        for crew in analysts:
            crew["speed"] = round(rng.uniform(0.7, 1.4), 2)
            crew["catch_rate"] = round(rng.uniform(0.7, 1), 2)
        analysts[0]["handles"] = f"not ({hard_cases})"
    if feature == "limits":
        for crew in analysts:
            unit, low, high = [("minutes", 120, 360), ("cases", 6, 20)][rng.integers(2)]
            crew[unit] = int(rng.integers(low, high))
    if feature == "escalation":
        share, minutes = round(rng.uniform(0.1, 0.5), 2), int(rng.integers(5, 25))
        senior = {
            "name": "senior",
            "shift": analysts[0]["shift"] if rng.random() < 0.6 else _shift(rng),
        }
        for crew in analysts:
            crew["catch_rate"] = round(rng.uniform(0.6, 0.9), 2)
            crew["escalates"] = {"to": "senior", "share": share, "minutes": minutes}
        analysts.append(senior | ({"minutes": 300} if rng.random() < 0.3 else {}))
    level = float(rng.choice([0.9, 0.95])) if feature == "service level" else None
    return {
        "analysts": analysts,
        "deadline": {
            "minutes": int(rng.choice([45, 60, 90, 120, 180, 240, 480])),
            "service_level": level,
        },
    }


def _shift(rng: np.random.Generator) -> str:
    start, length = int(rng.integers(6, 20)), int(rng.integers(6, 10))
    spans = [(0, 4), (5, length + 1)] if rng.random() < 0.3 else [(0, length)]
    return ", ".join(f"{(start + a) % 24:02}:00-{(start + b) % 24:02}:00" for a, b in spans)
