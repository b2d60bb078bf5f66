"""Synthetic example data, and the scenario that the demo plans it with."""

from pathlib import Path

FOLDER = Path(__file__).parent
CARD_CASES = FOLDER / "card_cases.csv"
CARD_HISTORY = FOLDER / "card_history.csv.gz"
CARD_WEEK = FOLDER / "week"
CLAIMS = FOLDER / "claims.csv"
ORDERS = FOLDER / "orders.csv.gz"
AML_ALERTS = FOLDER / "aml_alerts.csv"

# A wheel carries the scenarios inside the package. A checkout has them at its top level.
_PACKAGED = FOLDER / "scenarios"
SCENARIOS = _PACKAGED if _PACKAGED.is_dir() else FOLDER.parents[1] / "scenarios"
CARD_SCENARIO = SCENARIOS / "card_fraud.yaml"
LIVE_SCENARIO = SCENARIOS / "orders_live.yaml"
