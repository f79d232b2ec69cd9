import itertools
from collections import defaultdict

import numpy as np
import pytest
import torch
from torchcrf import CRF

from dlocrl_models.arrays import ranges
from dlocrl_models.places.features import PlaceEncoder
from dlocrl_models.places.gazetteer.tables import KINDS
from dlocrl_models.tagger.examples import Example, Label
from dlocrl_models.tagger.fast import FastRecogniser
from dlocrl_models.tagger.model import make_batch, network_of
from dlocrl_models.tagger.recogniser import Recogniser
from dlocrl_models.tagger.spans import Chain, best_spans, constraints, likely_spans, span_tags
from dlocrl_models.tagger.trainer import as_recogniser, fit_recogniser, new_network, span_f1


@pytest.fixture(scope="module")
def encoder(annotator):
    return PlaceEncoder(KINDS, annotator.vectors, annotator.gazetteer)


@torch.inference_mode()
def network_emissions(net, inputs):
    batch = make_batch(inputs, np.flatnonzero(np.diff(inputs.tokens.offsets)), torch.device("cpu"))
    return net(batch)[0][batch.mask].numpy()


@pytest.mark.parametrize("length", [1, 2, 3, 4])
def test_span_probabilities_are_sums_over_the_paths_of_pytorch_crf(length):
    torch.manual_seed(length)
    crf, emissions = CRF(9, batch_first=True).requires_grad_(False), torch.randn(length, 9)
    parameters = (crf.start_transitions, crf.transitions, crf.end_transitions)
    for scores, limits in zip(parameters, constraints(2), strict=True):
        scores.copy_(torch.randn(scores.shape) + torch.from_numpy(limits))
    paths = torch.tensor(list(itertools.product(range(9), repeat=length)))
    chances = crf(emissions.expand(len(paths), -1, -1), paths, paths >= 0, reduction="none").exp()
    expected = defaultdict(lambda: [0.0, 0.0])
    for first, stop in itertools.combinations(range(length + 1), 2):
        for kind in range(2):
            holds = (paths[:, first:stop] == torch.tensor(span_tags(stop - first, kind))).all(dim=1)
            expected[first, stop][kind] = chances[holds].sum().item()

    found = likely_spans(
        emissions.numpy(), np.array([0, 0, length]), Chain(*(p.numpy() for p in parameters)), 1e-9
    )
    assert list(zip(found.first, found.stop, strict=True)) == list(expected)
    np.testing.assert_allclose(found.by_kind, list(expected.values()), atol=1e-5)


def test_fast_path_gives_the_emissions_of_plain_pytorch(annotator, encoder, labelled):
    odd = [Example(""), Example("牛车水 🍜 " + "a" * 90), Example("Bugis Junction " * 150)]
    inputs, recogniser = encoder.inputs([*encoder.examples(labelled), *odd]), annotator.recogniser
    slow = network_emissions(network_of(recogniser), inputs)
    np.testing.assert_allclose(recogniser.emissions(inputs), slow, atol=5e-4)


def test_the_gate_changes_no_emission_that_it_keeps(annotator, encoder, labelled):
    inputs, recogniser = encoder.inputs([Example(""), *encoder.examples(labelled)]), annotator.recogniser
    fast, offsets = FastRecogniser(recogniser.weights), inputs.tokens.offsets
    texts = np.flatnonzero(np.diff(offsets))
    batch = make_batch(inputs, texts, torch.device("cpu"))
    slow_gate = network_of(recogniser)(batch)[1][batch.mask].sigmoid().detach().numpy()
    np.testing.assert_allclose(fast.gate(inputs), slow_gate, atol=1e-4)

    gated, windows = fast.emissions(inputs, 0.1)
    tokens = ranges(windows.first, windows.stop)
    assert set(np.flatnonzero(slow_gate >= 0.1)) < set(tokens) < set(range(len(slow_gate)))
    ungated, is_edge = (
        recogniser.emissions(inputs)[tokens],
        np.isin(tokens, [windows.first, windows.stop - 1]),
    )
    np.testing.assert_allclose(gated[~is_edge], ungated[~is_edge], atol=5e-4)
    is_cut = is_edge & ~np.isin(tokens, [offsets, offsets - 1])
    assert is_cut.any() and (gated[is_cut].argmax(axis=1) == 0).all()


def test_confident_spans_are_those_that_pytorch_crf_decodes(annotator, encoder, labelled):
    inputs, net = encoder.inputs(encoder.examples(labelled[:150])), network_of(annotator.recogniser)
    emissions, offsets = torch.from_numpy(network_emissions(net, inputs)), inputs.tokens.offsets
    tags = [
        tag
        for a, b in itertools.pairwise(offsets)
        for tag in net.crf.decode(emissions[None, a:b], torch.ones(1, b - a, dtype=bool))[0]
    ]
    spans = annotator.recogniser.find(inputs)
    sure = spans.take(np.flatnonzero(spans.by_kind.max(axis=1) > 0.9))
    assert len(sure.first) > 30
    for first, stop, by_kind in zip(sure.first, sure.stop, sure.by_kind, strict=True):
        assert tags[first:stop] == span_tags(stop - first, by_kind.argmax())


def test_overlapping_spans_go_to_the_likelier(annotator, encoder, labelled):
    inputs = encoder.inputs(encoder.examples(labelled))
    every = annotator.recogniser.likely_spans(inputs, 0.001)
    kept = best_spans(every, 0.001)
    assert len(kept.first) < len(every.first)
    assert (kept.stop[:-1] <= kept.first[1:]).all()
    assert (kept.probability > 0.5).sum() == (every.probability > 0.5).sum()


def test_soft_labels_share_each_token_among_its_tags(encoder):
    example = Example("at Foo Bar", (Label(3, 10, 0, 0.7), Label(3, 6, 1, 0.2)))
    tags, shares = encoder.targets([example], encoder.inputs([example]).tokens)
    assert tags.tolist() == [0, *span_tags(2, 0)]
    assert shares[1, [0, span_tags(2, 0)[0], span_tags(1, 1)[0]]] == pytest.approx([0.1, 0.7, 0.2])


def test_learns_a_handful_of_tweets_and_keeps_them_when_saved(encoder, labelled, tmp_path):
    torch.manual_seed(0)
    examples, net = encoder.examples(labelled[:24]), new_network(encoder)
    fit_recogniser("Test", net, lambda: [(encoder, examples * 4)], 12, np.random.default_rng(0), 1e-2, 16)
    as_recogniser(net).save(tmp_path)
    inputs = encoder.inputs(examples)
    assert span_f1(Recogniser.load(tmp_path).find(inputs), examples, inputs) == 100
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".safetensors"}
