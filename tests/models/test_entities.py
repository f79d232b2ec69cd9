import dataclasses
import shutil
from concurrent.futures import ThreadPoolExecutor
from random import Random

import numpy as np
import pyarrow as pa
import pytest
import torch
from msgspec.structs import replace
from sklearn.ensemble import RandomForestRegressor
from torchcrf import CRF

from dlocrl.entities.knowledge import write_knowledge
from dlocrl_models.entities.candidates import find_candidates, span_ids
from dlocrl_models.entities.crf import ManyTagCRF
from dlocrl_models.entities.evaluation import evaluate
from dlocrl_models.entities.forest import fit_forest
from dlocrl_models.entities.hyperparameters import ForestShape, Hyperparameters
from dlocrl_models.entities.knowledge import KnowledgeBase
from dlocrl_models.entities.name_swaps import NameSwaps, listed_names
from dlocrl_models.entities.name_vectors import name_vectors
from dlocrl_models.entities.paper.decision import segment
from dlocrl_models.entities.paper.pos import pos_tags, pos_targets
from dlocrl_models.entities.paper.proposals import Proposals
from dlocrl_models.entities.recipe import without_leaks
from dlocrl_models.entities.tagger import TRANSFORMER_FOLDER, EntityTagger
from dlocrl_models.entities.teaching import without_near_copies
from dlocrl_models.entities.titles import titles_of, usual_entities
from dlocrl_models.entities.training import EntityTraining
from dlocrl_models.entities.usage import capitalised_phrases, written
from dlocrl_models.labels import LabelledTweet, Mention
from dlocrl_models.settings import EntitySettings, ModelSettings, SourceError
from dlocrl_models.storage import read_json
from dlocrl_models.tagger.distillation import read_soft_labels, with_soft_labels
from dlocrl_models.tagger.examples import Example, Label
from dlocrl_models.text.names import name_key
from dlocrl_models.text.tokens import key_hashes, tokenise

SETTINGS = ModelSettings(vectors="learned", teacher="none", max_epochs=4)
PAPER = EntitySettings(system="paper")
KINDS = ("person", "band", "company")
# The sentences say nothing of a name's type, so only the knowledge base can.
SENTENCES = (
    "so glad that {} is back",
    "did you hear about {} today ?",
    "{} again , what a day",
    "we love {}",
)
TAGS = {"is": "V", "did": "V", "hear": "V", "love": "V", "we": "O", "you": "O", "?": ",", ",": ","}
FIXED = """Harbour Light Records,,company,90,
Tern (airline),Tern,company,50,airline flight delayed airport
Tern (band),Tern,band,50,band album guitar concert
Today,,,900,
"""


def made_up(random):
    return " ".join(
        "".join(random.choices(["ka", "lo", "mi", "ru", "ven", "zo"], k=4)).title() for _ in range(2)
    )


NAMES = {made_up(Random(number)): KINDS[number % 3] for number in range(300)}


def tweets_about(names, seed=0):
    random, tweets = Random(seed), []
    for name in names:
        before, after = random.choice(SENTENCES).split("{}")
        mention = Mention(len(before), len(before + name), NAMES[name], title=name)
        tweets += [
            LabelledTweet("", before + name + after, (mention,)),
            LabelledTweet("", before + "it" + after),
        ]
    return tweets


def with_pos(tweet):
    starts = np.cumsum([0, *(len(word) + 1 for word in tweet.text.split())]).tolist()
    words = zip(tweet.text.split(), starts, strict=False)
    tags = (Mention(at, at + len(w), TAGS.get(w, "^" if w.istitle() else "N")) for w, at in words)
    return replace(tweet, mentions=tuple(tags))


def write_names(folder, names):
    rows = "".join(f"{name},,{NAMES[name]},5,\n" for name in names)
    (folder / "names.csv").write_text(f"title,name,type,inlinks,summary\n{FIXED}{rows}")
    write_knowledge([folder / "names.csv"], folder / "knowledge")
    return folder / "knowledge"


@pytest.fixture(scope="module")
def knowledge_dir(tmp_path_factory):
    return write_names(tmp_path_factory.mktemp("knowledge"), list(NAMES)[:260])


@pytest.fixture(scope="module")
def training(knowledge_dir):
    train = tweets_about(list(NAMES)[:220])
    links = tweets_about(list(NAMES)[:100], seed=1)
    for word, title in [
        ("flight", "airline"),
        ("airport", "airline"),
        ("album", "band"),
        ("guitar", "band"),
    ] * 10:
        text = f"Tern {word} {made_up(Random(len(links))).lower()}"
        links.append(LabelledTweet("", text, (Mention(0, 4, title=f"Tern ({title})"),)))
    pos = [with_pos(tweet) for tweet in train[:200]]
    return EntityTraining(
        train, links, pos, [], KnowledgeBase.load(knowledge_dir), SETTINGS, EntitySettings()
    )


@pytest.fixture(scope="module", params=["tagger", "paper"])
def model_dir(training, tmp_path_factory, request):
    settings = replace(SETTINGS, max_epochs=10 if request.param == "tagger" else 4)
    chosen = dataclasses.replace(
        training, settings=settings, entity_settings=EntitySettings(system=request.param)
    )
    chosen.write(folder := tmp_path_factory.mktemp("entities"))
    assert read_json(folder / "hyperparameters.json", Hyperparameters) == training.hyperparameters
    return folder


@pytest.fixture(scope="module")
def tagger(model_dir, knowledge_dir):
    return EntityTagger.load(model_dir, knowledge_dir)


def candidates(lexicon, text):
    texts = pa.array([text])
    inputs = lexicon.read(tokenise(texts))
    found = find_candidates(texts, inputs, lexicon)
    titles = lexicon.knowledge.text_of("title", lexicon.knowledge.dictionary.entity[found.sense]).to_pylist()
    return list(
        zip(written([text], inputs.tokens, found.first, found.stop), titles, found.similarity, strict=True)
    )


@pytest.mark.parametrize(
    "spelling",
    ["harbour light records", "#HarbourLightRecords", "Harbor Light Records", "Light Harbour Records", "HLR"],
)
def test_exact_fuzzy_token_and_acronym_search(training, spelling):
    found = candidates(training.lexicon, f"signed to {spelling} today")
    assert (spelling, "Harbour Light Records") in [pair[:2] for pair in found]
    assert all(similarity > 0.89 for _, _, similarity in found)


def test_every_exact_ngram_is_found(training):
    random, titles = Random(0), [*list(NAMES)[:5], "Harbour Light Records", "Today"]
    for _ in range(20):
        words = " ".join(random.choices([*titles, "light", "so"], k=6)).lower().split()
        ngrams = [" ".join(words[a:b]) for a in range(len(words)) for b in range(a + 1, len(words) + 1)]
        slow = [(ngram, title) for ngram in ngrams for title in titles if name_key(ngram) == name_key(title)]
        fast = [found[:2] for found in candidates(training.lexicon, " ".join(words)) if found[2] == 1]
        assert sorted(fast) == sorted(slow)


def test_unseen_names_get_the_knowledge_bases_type_and_title(tagger, as_table):
    unseen = list(NAMES)[220:260]
    assert evaluate(tagger, tweets_about(unseen))["typed"]["f1"] > 90
    (found,) = tagger.annotate(as_table("", f"😀 we love {unseen[0]}")).to_pylist()
    assert (found["row"], found["char_start"], found["mention"]) == (1, 10, unseen[0])
    assert (found["type"], found["kb_title"]) == (NAMES[unseen[0]], unseen[0])
    assert 0.5 < found["confidence"] <= 1


def test_a_newer_knowledge_base_needs_no_retraining(tagger, model_dir, tmp_path, request):
    tweets = tweets_about(list(NAMES)[260:])
    newer = EntityTagger.load(model_dir, write_names(tmp_path, list(NAMES)[:250:-1]))
    # The paper's system scores about 90 here.
    least = 80 if "paper" in request.node.name else 90
    assert evaluate(newer, tweets)["typed"]["f1"] > least > 60 > evaluate(tagger, tweets)["typed"]["f1"]


def test_context_chooses_between_namesakes(tagger):
    texts, first = pa.array(["Tern airport", "Tern guitar", "Qux"]), np.array([0, 2, 4])
    inputs = tagger.lexicon.read_texts(texts)
    entities = tagger.linker.choose(texts, inputs, tagger.lexicon, span_ids(first, first + 1))
    assert titles_of(tagger.knowledge, entities).to_pylist() == ["Tern (airline)", "Tern (band)", None]


def test_without_link_labels_a_name_has_its_usual_meaning_or_none(tmp_path):
    rows = [
        *("Paris,Paris,90", "Paris Hilton,Paris,10"),
        *("Mercury,Mercury,30", "Mercury (planet),Mercury,35", "Freddie Mercury,Mercury,35"),
        *("Tern (airline),,", "Tern (band),,", "Skua,,", "Skua (band),,", "Auk (band),,"),
    ]
    (tmp_path / "names.csv").write_text("\n".join(["title,name,count", *rows]))
    write_knowledge([tmp_path / "names.csv"], tmp_path / "knowledge")
    tokens, first = tokenise(["#paris Mercury Tern skua Auk Qux"]), np.arange(6)
    for knowledge, titles in [
        (KnowledgeBase.load(tmp_path / "knowledge"), ["Paris", None, None, "Skua", "Auk (band)", None]),
        (KnowledgeBase.empty(), [None] * 6),
    ]:
        assert titles_of(knowledge, usual_entities(knowledge, tokens, first, first + 1)).to_pylist() == titles


def test_swapped_names_keep_their_type_and_their_case(training):
    rng, seen = np.random.default_rng(0), list(NAMES)[:30]
    labelled = [[name for name in seen if NAMES[name] == kind] for kind in KINDS]
    listed = listed_names(training.knowledge, labelled, rng)
    for kind, names in zip(KINDS, listed, strict=True):
        assert {NAMES[name] for name in names if name in NAMES} == {kind} and len(set(names)) > 80
    sure, doubtful = (
        Example("we love ana !", (Label(8, 11, 1, p), Label(3, 11, 0, 0.1))) for p in (0.8, 0.5)
    )
    swapped = NameSwaps(labelled, listed, 1.0, rng)([sure, doubtful, Example("hi")] * 50)
    assert len(swapped) == 50 and len({example.text for example in swapped}) > 20
    for text, ((start, end, kind, probability, _),), *_ in swapped:
        assert (text[:start], text[end:], kind, probability) == ("we love ", " !", 1, 1)
        assert text[start:end] in {"ana", *map(str.lower, listed[1])}


def test_the_teacher_is_not_shown_near_copies():
    texts = ["Adele at 8 http://t.co/a", "RT @bo: adele at 9 https://t.co/b", "Adele is late"]
    assert {example.text for example in without_near_copies([*map(Example, texts)])} == {texts[0], texts[2]}


def test_the_answer_does_not_depend_on_the_batch(tagger, as_table):
    odd = ["", None, " ", "#", "İ ß 牛车水", "A " * 3000, "http://t.co/x", " ".join(NAMES)]
    texts = [*odd, *(tweet.text for tweet in tweets_about(list(NAMES)[240:270]))] * 2
    together = tagger.annotate(as_table(*texts))
    alone = pa.concat_tables(tagger.annotate(as_table(text)) for text in texts)
    assert together.drop(["row", "confidence"]) == alone.drop(["row", "confidence"])
    assert np.allclose(together["confidence"], alone["confidence"], atol=0.02)
    assert tagger.annotate(as_table()).schema == together.schema


@pytest.mark.parametrize("model_dir", ["paper"], indirect=True)
def test_part_of_speech_tags(training, tagger):
    tweets = [with_pos(tweet) for tweet in tweets_about(list(NAMES)[260:])]
    inputs = training.lexicon.inputs([Example(tweet.text) for tweet in tweets])
    token, wanted = pos_targets(tweets, pos_tags(training.pos), inputs)
    assert (tagger.paper.pos.tag(inputs)[token] == wanted).mean() > 0.95


# The paper's system learns nothing from one mention, but training must still end.
@pytest.mark.parametrize(
    ("count", "settings", "f1"), [(1, EntitySettings(), 100), (1, PAPER, 0), (8, PAPER, 80)]
)
def test_a_few_typed_labels_are_all_that_training_needs(training, tmp_path, count, settings, f1):
    few = training.train[: 2 * count : 2]
    EntityTraining(few, [], [], [], KnowledgeBase.empty(), SETTINGS, settings).write(tmp_path)
    assert EntityTagger.load(tmp_path).lexicon.kinds == tuple(sorted({t.mentions[0].kind for t in few}))
    scores = evaluate(EntityTagger.load(tmp_path), few)["typed"]
    assert (scores["gold"], scores["f1"]) == (count, pytest.approx(f1, abs=20))


def test_with_no_knowledge_base_one_that_comes_later_only_adds_titles(
    training, knowledge_dir, as_table, tmp_path
):
    dev = tweets_about(list(NAMES)[100:260])
    inputs = (training.train[:200], [], [], [], KnowledgeBase.empty(), SETTINGS, EntitySettings(), dev)
    EntityTraining(*inputs).write(tmp_path)
    tweets = as_table(*(tweet.text for tweet in dev))
    alone, linked = (EntityTagger.load(tmp_path, folder).annotate(tweets) for folder in (None, knowledge_dir))
    assert alone.drop(["kb_title"]) == linked.drop(["kb_title"])
    assert linked["mention"].to_pylist() == linked["kb_title"].to_pylist() == list(NAMES)[100:260]
    assert alone["kb_title"].null_count == 160
    # Nothing tells it a new name's type, and its confidence says so.
    assert np.mean(alone["confidence"]) == pytest.approx(1 / 3, abs=0.1)


def test_labels_in_which_nothing_is_proposed(training, as_table, tmp_path):
    train = [LabelledTweet("", f"so glad that it is back {n}") for n in range(60)]
    train.append(LabelledTweet("", "we love it", (Mention(8, 10, "person"),)))
    tagger = EntityTraining(train, [], [], [], training.knowledge, SETTINGS, PAPER).run(tmp_path)
    assert len(tagger.annotate(as_table("so glad that it is back"))) == 0


def test_links_to_another_knowledge_base_do_not_turn_linking_off(training, as_table, tmp_path):
    links = [LabelledTweet("", "we love Qux", (Mention(8, 11, title="Qux"),))]
    train = [
        replace(t, mentions=tuple(replace(m, title=None) for m in t.mentions)) for t in training.train[:160]
    ]
    tagger = EntityTraining(train, links, [], [], training.knowledge, SETTINGS, EntitySettings()).run(
        tmp_path
    )
    name = list(NAMES)[230]
    assert tagger.annotate(as_table(f"we love {name}"))["kb_title"].to_pylist() == [name]


def test_a_transformer_teaches_and_can_be_the_base_tagger(
    training, knowledge_dir, tiny_bert, as_table, tmp_path
):
    unlabelled = [tweet.text for tweet in tweets_about(list(NAMES)[200:260], seed=2)]
    unlabelled.append("we love it " * 100)
    settings, transformer = (
        replace(SETTINGS, teacher=tiny_bert, max_epochs=5),
        EntitySettings(base_tagger="transformer"),
    )
    inputs = (training.train, [], [], unlabelled, training.knowledge)
    # So weak a teacher is sure of nothing.
    chosen = Hyperparameters(threshold=0.1, closing_epochs=5, closing_rate=6e-3)
    trained = EntityTraining(*inputs, settings, transformer, [], chosen).run(tmp_path / "cache")
    trained.save(tmp_path / "model")
    tagger, tweets = EntityTagger.load(tmp_path / "model", knowledge_dir), tweets_about(list(NAMES)[220:260])
    soft_labels = read_soft_labels(tmp_path / "cache" / "soft_labels.json")
    assert soft_labels and not with_soft_labels([Example(unlabelled[-1])], soft_labels)
    long = tagger.annotate(as_table(f"{unlabelled[-1]}did you hear about {list(NAMES)[230]} today ?"))
    assert long["mention"].to_pylist() == [list(NAMES)[230]]
    read, unread = tagger.lexicon.name_vectors.of(key_hashes([list(NAMES)[250], list(NAMES)[1]]))
    assert read.any() and not unread.any()
    batches = [as_table(*(tweet.text for tweet in tweets[:count])) for count in range(10, 90, 10)]
    with ThreadPoolExecutor(4) as pool:
        found = [*pool.map(tagger.annotate, batches)]
    assert len(found[-1]) and found == [*map(trained.annotate, batches)]
    # This transformer is tiny and was never pretrained, so only the fast tagger is held to a score.
    shutil.rmtree(tmp_path / "model" / TRANSFORMER_FOLDER)
    fast = EntityTagger.load(tmp_path / "model", knowledge_dir)
    assert evaluate(fast, tweets)["segmentation"]["f1"] > 80 and fast.annotate(batches[-1]) != found[-1]
    with pytest.raises(SourceError, match="needs one"):
        EntityTraining(*inputs, SETTINGS, transformer).run(tmp_path)


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_training_goes_by_the_device_setting(training, tmp_path):
    with pytest.raises(SourceError, match="no GPU"):
        dataclasses.replace(training, settings=replace(SETTINGS, device="cuda")).run(tmp_path)


def test_names_for_the_teacher_to_read(training):
    texts = ["at HARBOUR LIGHT RECORDS", *["#Qux at Harbour Light Records, @Bo"] * 3, "Zed tern", "so Today"]
    names = capitalised_phrases(texts, training.knowledge.dictionary.hash_index)
    assert set(names[:4]) == {"Harbour Light Records", "Harbour", "Light", "Records"}
    assert names[4:] == ["Qux", "Today"]


def test_name_vectors_keep_the_direction_in_which_states_differ():
    rng, side = np.random.default_rng(0), np.arange(200) % 2
    states = (rng.normal(5, 0.1, (200, 16)) + side[:, None]).astype(np.float16)
    table = name_vectors(np.arange(200, dtype=np.uint64), rng.dirichlet(np.ones(9), 200), states, size=3)
    *known, unknown = table.of(np.arange(201, dtype=np.uint64))
    assert abs(np.corrcoef(np.array(known)[:, -1], side)[0, 1]) > 0.99 and not unknown.any()


def test_no_folds_own_names_reach_its_tagger_through_the_teacher():
    def about(name):
        return Example(f"{name} wins", (Label(0, len(name), 0),))

    train, taught = [about("Ana"), about("Bo"), about("bo")], [about("ANA"), about("Bo"), about("Cy")]
    assert without_leaks(taught, train, np.array([0, 0, 1])) == taught[1:]


def test_overlaps_go_to_the_longest_from_the_left():
    first, stop = np.array([(0, 1), (0, 2), (0, 6), (1, 5), (2, 3), (4, 5)]).T.copy()
    proposals = Proposals(np.zeros(6, np.int64), first, stop, *[np.zeros(6)] * 4)
    assert segment(proposals, np.array([0.9, 0.6, 0.1, 0.9, 0.6, 0.7])).tolist() == [1, 4, 5]


def test_the_fast_crf_has_the_plain_ones_likelihood_and_gradients():
    torch.manual_seed(0)
    plain, fast = CRF(9, batch_first=True), ManyTagCRF(9, batch_first=True)
    fast.load_state_dict(plain.state_dict())
    emissions, tags = (4 * torch.randn(6, 50, 9)).requires_grad_(), torch.randint(9, (6, 50))
    mask = torch.arange(50) < torch.tensor([1, 2, 7, 20, 49, 50])[:, None]
    likelihoods = [crf(emissions, tags, mask, reduction="none") for crf in (plain, fast)]
    torch.testing.assert_close(*likelihoods, atol=1e-3, rtol=0)
    gradients = [
        torch.autograd.grad(likelihood.sum(), [emissions, *crf.parameters()])
        for likelihood, crf in zip(likelihoods, (plain, fast), strict=True)
    ]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=0)


def test_the_fast_crf_gains_nothing_by_raising_every_emission():
    emissions = torch.zeros(1, 3, 5).index_fill(2, torch.tensor([2]), 80).requires_grad_()
    crf = ManyTagCRF(5, batch_first=True)
    crf.transitions.data[2, 2] = -40
    crf(emissions, torch.zeros(1, 3, dtype=torch.long), torch.ones(1, 3, dtype=torch.bool)).backward()
    torch.testing.assert_close(emissions.grad.sum(dim=2), torch.zeros(1, 3), atol=1e-4, rtol=0)


def test_the_forest_predicts_as_scikit_learn_does():
    features = np.random.default_rng(0).normal(size=(900, 6)).astype(np.float32)
    is_positive = features[:600, 0] * features[:600, 1] > 0
    forest, unseen = fit_forest(features[:600], is_positive, 3, ForestShape(30, 2, 0.5))
    slow = RandomForestRegressor(30, min_samples_leaf=2, max_features=0.5, random_state=3, oob_score=True)
    slow.fit(features[:600], is_positive)
    assert np.allclose(forest.probability(features), slow.predict(features))
    assert np.allclose(unseen, slow.oob_prediction_)
