"""The training stage: decide, train, evaluate and promote, for the place models and for the entity model."""

from dlocrl.training.entity_planning import plan_entity_training
from dlocrl.training.entity_steps import (
    evaluate_entities,
    promote_entity_model,
    train_entities,
    train_entity_model,
)
from dlocrl.training.planning import plan_training
from dlocrl.training.steps import evaluate, evaluate_and_promote, train, train_linker, train_recogniser

__all__ = [
    "evaluate",
    "evaluate_and_promote",
    "evaluate_entities",
    "plan_entity_training",
    "plan_training",
    "promote_entity_model",
    "train",
    "train_entities",
    "train_entity_model",
    "train_linker",
    "train_recogniser",
]
