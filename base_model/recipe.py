"""Training both networks from scratch on several cities at once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from random import Random

import numpy as np
import torch
from msgspec import Struct
from msgspec.structs import replace

from base_model.catalogues import FORMS, Form, first_form, gazetteer
from base_model.corpus import ELSEWHERE, Corpus
from base_model.links import LinkWriter
from base_model.names import catalogue_names, labelled_names
from base_model.synthetic import PostWriter, templates
from dlocrl_models.labels import LabelledTweet, Mention
from dlocrl_models.networks import weights_of
from dlocrl_models.places.features import PlaceEncoder
from dlocrl_models.places.gazetteer.tables import KINDS
from dlocrl_models.places.linker.examples import LinkExamples, link_examples, with_moved_points
from dlocrl_models.places.linker.linker import Linker, LinkerConfig, LinkerShape
from dlocrl_models.places.linker.model import LinkerNet
from dlocrl_models.places.linker.trainer import Judged, fit_linker, tune_decision
from dlocrl_models.tagger.examples import Encoder, Example
from dlocrl_models.tagger.model import network_of
from dlocrl_models.tagger.recogniser import Recogniser
from dlocrl_models.tagger.sampling import Sampler
from dlocrl_models.tagger.trainer import as_recogniser, fit_recogniser, new_network
from dlocrl_models.text.vectors import WordVectors


class Hyperparameters(Struct, frozen=True):
    seed: int = 13
    word_size: int = 128
    hidden_size: int = 80
    pre_label_size: int = 8
    match_size: int = 48
    gate_size: int = 16
    dropout: float = 0.25
    recogniser_epochs: int = 12
    recogniser_rate: float = 6e-3
    recogniser_batch_size: int = 128
    # In each epoch: the share of posts with no mention, of the others with their names swapped, and of the
    # synthetic posts.
    empty_share: float = 0.6
    swapped_share: float = 0.6
    synthetic_share: float = 1.0
    taught_per_epoch: int = 60_000
    linker_epochs: int = 12
    linker_rate: float = 4e-3
    linker_batch_size: int = 64
    linker_synthetic_share: float = 0.25
    varied_names_per_epoch: int = 3_000
    synthetic_pairs: int = 100
    has_title_attention: bool = True
    has_tips_attention: bool = True


class Recipe:
    def __init__(
        self, corpus: Corpus, cities: tuple[str, ...], vectors: WordVectors, chosen: Hyperparameters
    ) -> None:
        self._vectors, self._chosen, self._cities = vectors, chosen, cities
        self._random, self._rng = Random(chosen.seed), np.random.default_rng(chosen.seed)
        self._posts, self._templates = corpus.training_posts(cities), templates()
        self._gazetteers = {
            form: gazetteer(form, corpus.data, corpus.work) for form in FORMS if form.city in cities
        }
        self._encoders = {form: PlaceEncoder(KINDS, vectors, g) for form, g in self._gazetteers.items()}
        names = {city: catalogue_names(self._gazetteers[first_form(city)], self._random) for city in cities}
        self._writers = {city: PostWriter(names[city], self._random) for city in cities}
        self._link_writers = {
            city: LinkWriter(self._gazetteers[first_form(city)], names[city], self._random) for city in cities
        }
        self._names = {city: labelled_names(posts) for city, posts in self._posts.items()}

    def recogniser(self, start: Recogniser | None = None, taught: Sequence[Example] = ()) -> Recogniser:
        """From scratch or from `start`, on the labels, the synthetic posts and a draw of `taught`."""
        chosen, encoders = self._chosen, self._encoders
        torch.manual_seed(chosen.seed)
        sizes = ("word_size", "hidden_size", "pre_label_size", "match_size", "gate_size")
        net = new_network(next(iter(encoders.values())), **{name: getattr(chosen, name) for name in sizes})
        net = network_of(start) if start else net
        net.dropout.p, sampler = chosen.dropout, Sampler(self._rng)

        def epoch() -> Iterator[tuple[Encoder, Sequence[Example]]]:
            drawn = sampler.some(taught, chosen.taught_per_epoch)
            forms = [form for form in encoders if form.city == "nyc"]
            for form, posts in self._dealt(self._recogniser_posts()).items():
                examples = sampler.varied(encoders[form].examples(posts), hidden_share=0.2)
                own = drawn[forms.index(form) :: len(forms)] if form in forms else []
                yield encoders[form], [*examples, *sampler.varied(own, hidden_share=0.8)]

        fit_recogniser(
            "Recogniser", net, epoch, chosen.recogniser_epochs, self._rng, chosen.recogniser_rate,
            chosen.recogniser_batch_size,
        )  # fmt: skip
        return as_recogniser(net)

    def _recogniser_posts(self) -> Iterator[tuple[str, LabelledTweet]]:
        chosen, random = self._chosen, self._random
        for source, posts in self._posts.items():
            for post in posts:
                if post.mentions or random.random() < chosen.empty_share:
                    yield random.choice(self._cities) if source == ELSEWHERE else source, post
                if post.mentions and random.random() < chosen.swapped_share:
                    city = random.choice(self._cities)
                    names = self._names[random.choice([city, city, ELSEWHERE])]
                    yield city, self._writers[city].with_other_names(post, names)
        yield from self._synthetic_posts(chosen.synthetic_share)

    def teacher_epoch(self, size: int) -> list[Example]:
        """Labelled posts, most of them with a mention, and a fifth as many synthetic ones."""
        encoder, sampler = self._encoders[first_form("nyc")], Sampler(self._rng, lower_case_share=0.05)
        labelled = encoder.examples([post for posts in self._posts.values() for post in posts])
        written = [post for _, post in self._synthetic_posts(size / 5 / len(self._templates))]
        return sampler.varied(
            [*sampler.balanced(labelled, size), *encoder.examples(written)], hidden_share=0.2
        )

    def linker(self) -> Linker:
        """A trained linker. Geo-PL and the calibration are first tuned on a held-out fifth of the posts."""
        chosen = self._chosen
        posts = [(city, post) for city in self._cities for post in self._posts[city] if post.mentions]
        self._random.shuffle(posts)
        held_out, trained = posts[: len(posts) // 5], posts[len(posts) // 5 :]
        held_out += [
            (city, self._link_writers[city].pair()) for city in self._cities * chosen.synthetic_pairs
        ]
        first = self._linker(trained, chosen.linker_epochs // 2)
        judged = [
            Judged.of(
                first, self._link_examples(form, [post for city, post in held_out if city == form.city]), g
            )
            for form, g in self._gazetteers.items()
        ]
        linker = self._linker(posts, chosen.linker_epochs)
        return Linker(linker.weights, replace(linker.config, decision=tune_decision(judged)))

    def _linker(self, posts: Sequence[tuple[str, LabelledTweet]], epochs: int) -> Linker:
        chosen = self._chosen
        torch.manual_seed(chosen.seed)
        features = self._link_examples(first_form(posts[0][0]), [posts[0][1]]).pairs.features.shape[1]
        net = LinkerNet(
            LinkerShape(self._vectors.size, features, chosen.has_title_attention, chosen.has_tips_attention)
        )

        def epoch() -> Iterator[LinkExamples]:
            # The other cities have fewer labels, and lists more like a new user's.
            again = [(city, post) for city, post in posts if city != "nyc"]
            drawn = [
                *posts,
                *again,
                *self._synthetic_posts(chosen.linker_synthetic_share),
                *self._varied_names(posts),
            ]
            return (self._link_examples(form, dealt) for form, dealt in self._dealt(iter(drawn)).items())

        fit_linker(net, epoch, epochs, self._rng, chosen.linker_rate, chosen.linker_batch_size)
        return Linker(weights_of(net), LinkerConfig(net.shape))

    def _link_examples(self, form: Form, posts: Sequence[LabelledTweet]) -> LinkExamples:
        return link_examples(posts, self._gazetteers[form], self._vectors, self._rng)

    def _varied_names(
        self, posts: Sequence[tuple[str, LabelledTweet]]
    ) -> Iterator[tuple[str, LabelledTweet]]:
        """Real posts that name one venue, with a synthetic link in its place."""
        single = [post for _, post in posts if [mention.kind for mention in post.mentions] == ["venue"]]
        for post in self._random.choices(single, k=self._chosen.varied_names_per_epoch):
            city, [old] = self._random.choice(self._cities), post.mentions
            name = self._link_writers[city].name()
            mention = Mention(old.start, old.start + len(name.text), venues=name.venues or ())
            yield (
                city,
                LabelledTweet("", post.text[: old.start] + name.text + post.text[old.end :], (mention,)),
            )

    def _synthetic_posts(self, share: float) -> Iterator[tuple[str, LabelledTweet]]:
        for template in self._random.choices(self._templates, k=int(share * len(self._templates))):
            city = self._random.choice(self._cities)
            yield city, self._writers[city].post(template)

    def _dealt(self, posts: Iterator[tuple[str, LabelledTweet]]) -> Mapping[Form, list[LabelledTweet]]:
        """The posts, each dealt at random to one form of its city's catalogue."""
        forms = {city: [form for form in self._gazetteers if form.city == city] for city in self._cities}
        dealt: dict[Form, list[LabelledTweet]] = defaultdict(list)
        for city, post in posts:
            dealt[self._random.choice(forms[city])].append(post)
        return {form: with_moved_points(own, self._rng) for form, own in dealt.items()}
