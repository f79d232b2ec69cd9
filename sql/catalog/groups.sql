-- Every list has its own categories. These macros reduce them to what is the same in any city. After categories.sql.
CREATE MACRO has_word(label, choices) AS
    regexp_matches(label, '\b(' || regexp_replace(choices, ',\s+', '|', 'g') || ')(s|es)?\b');
CREATE MACRO plain_label(label) AS strip_accents(lower(regexp_replace(label, '[_=]', ' ', 'g')));

-- The first match wins, so the narrow senses come before the words that they share with other groups.
CREATE MACRO first_group(label) AS CASE
    WHEN has_word(label, 'post office, (fire|police|gas|petrol|service|charging) station, salon, barber\w*, spa, tattoo,
        hairdresser, beauty, laundr\w+, dry clean\w+, bank, atm, fuel, car (wash|repair|rental), auto\w+, rental car,
        funeral, court ?house, town ?hall, city hall, embassy, consulate, government, police, prison, veterinar\w+')
        THEN 'services'
    WHEN has_word(label, 'packaged liquor, off licen[cs]e, (liquor|wine|beer|bottle|food drink) (store|shop), alcohol,
        garden cent(er|re)') THEN 'shops'
    WHEN has_word(label, 'restaurant, cafe, caffe, coffee, tea, bakery, diner, deli, bistro, eatery, joint, steakhouse,
        pizza, pizzeria, takeaway, byo, fast food, food (court|truck|stand|service), hawker, cafeteria, canteen, buffet,
        (juice|salad|sushi|snack|noodle) bar, ice cream, dessert, do(ugh)?nut, bagel, sandwich, breakfast spot, creperie,
        (taco|salad|burrito|soup|snack) place, noodle, cupcake, yogurt') THEN 'food'
    WHEN has_word(label, 'bar, pub, gastropub, tavern, night ?club, nightlife, brewery, brewpub, winery, distillery,
        speakeasy, beer, biergarten, cocktail, karaoke, ^lounge') THEN 'drink'
    WHEN has_word(label, 'hotel, motel, hostel, resort, lodging, accommodation, guest ?house, inn, bed (and|&) breakfast,
        camp ?(site|ground)') THEN 'lodging'
    WHEN has_word(label, 'shop, store, supermarket, grocery, market, marketplace, mall, shopping, retail, boutique,
        pharmacy, drugstore, chemist, bookstore, butcher, convenience, clothes, dealership, florist') THEN 'shops'
    WHEN has_word(label, 'stadium, arena, sport, athletic, gym, gymnasium, fitness, yoga, pilates, dojo, martial art, golf,
        tennis, cricket, football, soccer, rugby, baseball, basketball, netball, hockey, bowl, bowling, swimming, pool,
        aquatic, rink, race ?(course|track), racing, raceway, speedway, pitch, oval, yacht, sailing, rowing, climbing,
        (recreation|leisure) (cent(er|re)|facility), (cycle|dance) studio') THEN 'sport'
    WHEN has_word(label, 'museum, gallery, theat(er|re), cinema, multiplex, movie, concert, opera, music venue, library,
        (rock|jazz|comedy) club, perform\w+, arts?, cultural, auditorium, zoo, aquarium, planetarium, casino, arcade,
        (theme|amusement|water) park, amusement, attraction, entertainment, monument, memorial, landmark, historic\w*,
        castle, palace, convention, exhibition, event space, observat\w+') THEN 'culture'
    WHEN has_word(label, 'hospital, clinic, medical, doctor, dentist, dental, health, healthcare, emergency, urgent care,
        chiropractor') THEN 'health'
    WHEN has_word(label, 'universit(y|ie), college, school, academy, kindergarten, preschool, tertiary, education,
        campus, student') THEN 'education'
    WHEN has_word(label, 'station, halt, airport, aerodrome, terminal, railway, rail, train, metro, subway, tram, bus, ferry,
        transport\w*, platform, parking, car ?park, bridge, tunnel, toll, heliport') THEN 'transport'
    WHEN has_word(label, 'park, garden, playground, beach, reserve, trail, lake, river, island, forest, mountain, plaza,
        square, pedestrian, pier, harbou?r, marina, outdoor, lookout, viewpoint, cemetery, dog run, field, bay') THEN 'parks'
    WHEN has_word(label, 'church, cathedral, chapel, mosque, temple, synagogue, shrine, gurdwara, monastery, worship,
        spiritual, religious') THEN 'worship'
    WHEN has_word(label, 'residential, apartment, condo\w*, housing, dwelling') THEN 'homes'
    WHEN has_word(label, 'office, coworking, startup, company, agency, factory, industrial, warehouse') THEN 'work'
    WHEN has_word(label, 'service') THEN 'services'
    WHEN has_word(label, 'food, eat, dining') THEN 'food'
END;
-- A macro's argument is pasted in wherever it is named. Through a lambda, it is planned and worked out only once.
CREATE MACRO group_of_label(label) AS list_transform([label], lambda value: first_group(value))[1];

-- A licence says what may be sold, and is held by pubs, theatres and cricket grounds alike: there the name knows better.
CREATE MACRO group_of_licensee(words) AS
    CASE WHEN NOT has_word(words, 'hotel, inn') THEN group_of_label(lower(category_from_name(words))) END;

CREATE MACRO category_group(category, name, kind) AS CASE WHEN kind <> 'venue' THEN kind ELSE coalesce(
    group_of_label(plain_label(string_split(category, ' > ')[-1])),
    CASE WHEN contains(category, ' > ') THEN group_of_label(plain_label(category)) END,
    CASE WHEN has_word(lower(category), 'licen[cs]e') THEN coalesce(group_of_licensee(plain_label(name)), 'drink') END,
    CASE WHEN category IS NOT NULL THEN group_of_label(lower(category_from_name(plain_label(name)))) END,
    'other'
) END;

-- The sorts of place that a whole city knows by name, and that are big enough to be pinned at several points.
CREATE MACRO is_landmark(category, name) AS
    has_word(plain_label(string_split(category, ' > ')[-1]), 'stadium, arena, major \w+, ^(international )?airport$,
        aerodrome, museum, zoo, aquarium, (theme|amusement) park, mall, shopping cent(er|re), university, hospital,
        cathedral, casino, convention, exhibition, concert hall, opera house, race ?course, botanic\w* garden, attraction,
        monument, landmark, (train|railway) station, ^station$') IS true
    OR regexp_matches(plain_label(name), '(^| )(stadium|arena|airport|zoo|university|museum|cathedral|racecourse'
        || '|(cricket|football) ground|botanic\w* gardens?)( \(.*\))?$|^(the )?(university|(national )?(museum|gallery)) of ');

-- How well known a place is likely to be, from a list that counts no visitors. An ordinary venue has 1.
CREATE MACRO prominence(category, name, kind, record_count, has_wikidata) AS (
    CASE WHEN kind = 'area' THEN 8 WHEN is_landmark(category, name) THEN 6
        WHEN category_group(category, name, kind) IN ('culture', 'parks', 'transport') THEN 2 ELSE 1 END
    * least(greatest(record_count, 1), 5) * CASE WHEN has_wikidata THEN 4 ELSE 1 END
)::DOUBLE;
