"""Makes up check-ins, in the wording of Foursquare, Swarm and other apps."""

from collections.abc import Iterator

from dlocrl.sample.author import PHRASES, Author, Draft
from dlocrl.sample.places import Place

CHECKINS_PER_FAME = 4
FOURSQUARE = "Foursquare"
# The app, its wording, and how often that wording is used.
FORMS = (
    (FOURSQUARE, "I'm at {venue} (Singapore){company} {link}", 15),
    (FOURSQUARE, "I'm at {venue} in Singapore{company} {link}", 15),
    (FOURSQUARE, "I'm at {venue} for Weekend Meetup in Singapore {link}", 1),
    (FOURSQUARE, "{comment} (@ {venue}{company}) {link}", 25),
    (FOURSQUARE, "{comment} (@ {venue} in Singapore{company}) {link}", 25),
    (FOURSQUARE, "{comment} (@ {venue}) [pic]: {link}", 5),
    (FOURSQUARE, "I just became the mayor of {name} on @foursquare! {link}", 2),
    ("Instagram", "Just posted a photo @ {name} {link}", 3),
    ("Yelp", "I checked in at {name} on #Yelp {link}", 1),
)


def checkins(author: Author) -> Iterator[tuple[Draft, str]]:
    """Each check-in and the app that sent it."""
    for place in author.places:
        for _ in range(CHECKINS_PER_FAME * place.fame**2 + author.rng.randrange(3)):
            yield checkin(author, place)
    for name in PHRASES["homes"]:
        spot = author.rng.choice(author.places)
        for _ in range(CHECKINS_PER_FAME):
            yield (
                Draft(f"I'm at {name} (Singapore) {_link(author)}", (), spot.lat + 0.003, spot.lon),
                FOURSQUARE,
            )


def checkin(author: Author, place: Place) -> tuple[Draft, str]:
    app, form, _ = author.rng.choices(FORMS, [weight for _, _, weight in FORMS])[0]
    has_handle = place.handle and author.chance(0.4)
    text = form.format(
        name=place.name,
        venue=f"{place.name} - @{place.handle}" if has_handle else place.name,
        comment=author.comment(place),
        company=author.rng.choice(["", "", "", " w/ 3 others", f" w/ @{author.word('user')}"]),
        link=_link(author),
    )
    return Draft(text, (), place.lat, place.lon), app


def _link(author: Author) -> str:
    return f"https://example.com/{author.rng.getrandbits(32):08x}"
