import numpy as np
import pytest
import torch
from msgspec.structs import replace
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

from dlocrl_models.evaluation import evaluate
from dlocrl_models.gazetteer.tables import KINDS
from dlocrl_models.labels import LabelledTweet
from dlocrl_models.recogniser.examples import PlaceEncoder
from dlocrl_models.recogniser.spans import constraints, likely_spans
from dlocrl_models.recogniser.teacher import Teacher
from dlocrl_models.recogniser.trainer import span_f1
from dlocrl_models.settings import ModelSettings, SourceError
from dlocrl_models.training import Training
from dlocrl_models.vector_sources import load_vectors
from dlocrl_models.weak.city import City


@pytest.fixture(scope="module")
def tiny_bert(labelled, tmp_path_factory):
    """A real but untrained transformer, saved as the hub would serve it."""
    folder, special = tmp_path_factory.mktemp("bert"), ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.BertPreTokenizer()
    trainer = trainers.WordPieceTrainer(vocab_size=1500, special_tokens=special, show_progress=False)
    tokenizer.train_from_iterator([tweet.text for tweet in labelled], trainer)
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]").save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=tokenizer.get_vocab_size(), **sizes)).save_pretrained(folder)
    return str(folder)


def test_teacher_learns_from_the_pre_labels(tiny_bert, annotator, labelled):
    encoder = PlaceEncoder(KINDS, annotator.vectors, annotator.gazetteer)
    examples, teacher = (
        encoder.examples(labelled),
        Teacher.pretrained(tiny_bert, encoder, annotator.recogniser.network()),
    )
    inputs = encoder.inputs(examples[:100])

    def f1_alone():
        emissions = teacher.emissions(examples[:100], inputs)
        return span_f1(
            likely_spans(emissions, inputs.tokens.offsets, constraints(3), 0.5), examples[:100], inputs
        )

    before = f1_alone()
    teacher.fit(lambda: examples[100:], 6, np.random.default_rng(0))
    assert f1_alone() > before + 20


def test_training_with_a_teacher_and_vectors_from_its_token_table(
    tiny_bert, annotator, folders, labelled, caplog
):
    caplog.set_level("INFO")
    settings = replace(ModelSettings(max_epochs=2), vectors=tiny_bert, teacher=tiny_bert)
    city = City.load(folders[1], [LabelledTweet(t.id, t.text) for t in labelled[500:]])
    training = Training(labelled[100:500], labelled[:100], city, settings)
    vectors = training.vectors()
    recipe = training.recipe(vectors)
    recogniser = recipe.run()
    inputs = recipe.encoder.inputs(recipe.dev)
    assert "Teacher, epoch 2" in caplog.text
    assert (
        span_f1(recogniser.find(inputs), recipe.dev, inputs)
        > 0.7 * evaluate(annotator, labelled)["recognition"]["f1"]
    )


def test_a_source_that_cannot_be_had_names_the_way_out(annotator, tmp_path):
    encoder = PlaceEncoder(KINDS, annotator.vectors, annotator.gazetteer)
    with pytest.raises(SourceError, match='"none"'):
        Teacher.pretrained(str(tmp_path), encoder, annotator.recogniser.network())
    with pytest.raises(SourceError, match='"learned"'):
        load_vectors(str(tmp_path), [], 0)
