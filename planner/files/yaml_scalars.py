"""Users' text as YAML that reads back as that text."""

import math
import re
from collections.abc import Iterable

import yaml

from planner.files.yaml_text import NULLS


def scalar(text: str) -> str:
    """Anything beyond ASCII is quoted, so that a narrow console can write it as an escape."""
    if re.fullmatch(r"[\w(]([\w ()+.-]*[\w)])?", text, re.ASCII) and text not in NULLS:
        return text
    quoted = yaml.dump(text, default_style='"', allow_unicode=text.isprintable(), width=math.inf)
    return quoted.strip()


def flow_list(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(scalar, texts))}]"
