"""How an entity model is trained. A trained model keeps a copy, and a change calls for training."""

from msgspec import Struct


class ForestShape(Struct, frozen=True):
    trees: int
    leaf_size: int
    features_tried: float = 0.25


class Hyperparameters(Struct, frozen=True):
    # The tagger's layers.
    word_size: int = 224
    hidden_size: int = 128
    pre_label_size: int = 16
    match_size: int = 96
    # The most knowledge-base types that it reads.
    most_types: int = 64

    # Training on the labels alone.
    labelled_epochs: int = 10
    learning_rate: float = 6e-3
    dropout: float = 0.25
    lower_case_share: float = 0.1
    # Of the names swapped into a sentence, the share that come from the knowledge base and not the labels.
    listed_name_share: float = 0.5

    # The teacher, and the unlabelled tweets that it labels.
    teacher_epochs: int = 5
    most_screened: int = 250_000
    most_taught: int = 72_000
    # Its scores are multiplied by this, because a fine-tuned transformer is overconfident.
    teacher_sharpness: float = 0.8
    # The names that it reads on their own, and the components kept of its state for each.
    most_name_vectors: int = 150_000
    name_vector_size: int = 64

    # Training on the teacher's labels, and then fine-tuning on the true ones.
    taught_epochs: int = 7
    taught_dropout: float = 0.15
    swapped_share: float = 0.5
    closing_epochs: int = 3
    closing_rate: float = 2e-3
    closing_taught_per_label: int = 4

    # The probability at which a span is an entity.
    threshold: float = 0.5
    fewest_mentions_to_calibrate: int = 150

    # The linker. Nearly every word is some page's title, and few of those pairs teach anything.
    negatives_kept: float = 0.3
    relevance_forest: ForestShape = ForestShape(trees=40, leaf_size=5)
    choice_forest: ForestShape = ForestShape(trees=20, leaf_size=8)

    # The paper's stages, which learn from the predictions of `folds` taggers.
    folds: int = 4
    segmenting_forest: ForestShape = ForestShape(trees=150, leaf_size=5)
    svm_c: float = 0.05
    pos_epochs: int = 6
    pos_rate: float = 0.02
