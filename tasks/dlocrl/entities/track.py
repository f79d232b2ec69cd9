"""The entities track."""

from dlocrl.entities import training
from dlocrl.entities.accuracy import describe_scores
from dlocrl.entities.knowledge import build_knowledge
from dlocrl.schema.store import ENTITY_OUTPUT
from dlocrl.track import BuiltIn, Model, Reference, Step, Track
from dlocrl_models.entities.base import BASE_MODEL, base_card

ENTITIES = Track(
    "entities",
    ENTITY_OUTPUT,
    # Any one file may be a part of a dump, without which every count would be wrong.
    Reference(
        "knowledge",
        "knowledge base",
        ("knowledge",),
        build_knowledge,
        needs_every_file=True,
        is_optional=True,
    ),
    Model(
        kind="entity-model",
        noun="entity model",
        inboxes=("entity_labels", "entity_links", "pos_tags"),
        settings=training.settings,
        steps=(Step("tagger", training.write_model),),
        holdout=training.holdout,
        read_labels=lambda workspace, path, knowledge_dir: training.read_typed(workspace, path),
        load=training.load,
        score=training.score,
        describe_scores=describe_scores,
        deciding_tasks=training.DECIDING_TASKS,
        profile=training.profile,
        profile_change=training.profile_change,
        missing_input=training.missing_input,
        is_rival=training.is_rival,
        is_worse=training.is_worse,
        built_in=lambda: BuiltIn(base_card()["version"], BASE_MODEL, base_card()),
    ),
    is_optional=True,
    is_switched_on=training.is_switched_on,
)
