"""The place model that ships in the package, and that knows no city. `CARD.md` describes it."""

import json
from pathlib import Path
from typing import Any

BASE_MODEL = Path(__file__).parent
# Raised whenever the features or the networks change so that earlier weights no longer fit.
MODEL_FORMAT = 2


def base_card() -> dict[str, Any]:
    """Its `version`, the `plan` of its training, and its scores in cities that were `left_out`."""
    card: dict[str, Any] = json.loads((BASE_MODEL / "model.json").read_bytes())
    return card


BASE_VERSION: str = base_card()["version"]
