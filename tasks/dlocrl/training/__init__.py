"""The training stage: decide, train the recogniser, train the linker, evaluate, promote."""

from dlocrl.training.planning import plan_training
from dlocrl.training.steps import evaluate, evaluate_and_promote, train, train_linker, train_recogniser

__all__ = ["evaluate", "evaluate_and_promote", "plan_training", "train", "train_linker", "train_recogniser"]
