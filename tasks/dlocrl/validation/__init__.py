"""The Great Expectations gates that data passes before it is published."""

from dlocrl.validation.drift import check_catalog_size
from dlocrl.validation.gate import CheckFailedError, validate

__all__ = ["CheckFailedError", "check_catalog_size", "validate"]
