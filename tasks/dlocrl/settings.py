"""A workspace's settings: every default, and the text that explains it in `dlocrl.toml`."""

from typing import Annotated

from msgspec import Meta, field

from dlocrl_models.settings import ModelSettings, Section


class CatalogSettings(Section):
    min_authors: Annotated[
        int, Meta(ge=1, description="Distinct authors needed for a place that only check-ins name.")
    ] = 3
    bounding_box: Annotated[
        tuple[float, ...],
        Meta(
            description="West, south, east, north, in degrees. Venues outside are skipped. Empty keeps all."
        ),
    ] = ()


class AnnotateSettings(Section):
    workers: Annotated[
        int, Meta(ge=0, description="Threads in each annotating process. 0 uses every core.")
    ] = 0


class Settings(Section):
    time_zone: Annotated[str, Meta(description="The city's IANA time zone, for daily trends.")] = "UTC"
    catalog: CatalogSettings = field(default_factory=CatalogSettings)
    training: ModelSettings = field(default_factory=ModelSettings)
    annotate: AnnotateSettings = field(default_factory=AnnotateSettings)
