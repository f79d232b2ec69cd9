-- What a name or a category says about the sort of place. `words` are lower-case keys joined by spaces.
CREATE MACRO is_home_name(words, name) AS
    regexp_full_match(words,
        '((at|back|my|our|the|new|sweet|la|mi|ma|humble|lovely|cosy|cozy|own|second|2nd) )*'
        || '(home+|house|crib|cribs|bed|bedroom|couch|sofa|apartment|apt|pad|abode|casa|casita|maison'
        || '|rumah|rumahku|hogar|zuhause|thuis|backyard|家|我家|自宅)( sweet home+| \d+\w?)?'
        || '|.*home+ swee+t home+.*|.*hogar dulce hogar.*'
        || '|((in|inside|on|at) )?(my|our|mi|meu|minha) ((\w+ ){0,2}(home|crib|bed|bedroom|room|apartment|apt|flat|condo|hdb|pad|casa)'
        || '|((new|old|own|little|sweet|lovely|humble|cosy|cozy) )*(house|place|castle|palace|kingdom|cave|desk))( (at|in) .*)?'
        || '|(\w+ ){0,3}(crib|bedroom|man ?cave|bat ?cave|humble abode|household|family (home|house|residence))'
        || '|(home|house|crib|bed) (at|in) .*|rumah (\w+ )?(aku|saya|ku|ibu|mak|nenek)'
        || '|(my )?(mom|mum|mommy|mummy|dad|daddy|parent|grandma|grandpa|granny|nana|ah ma|aunt|auntie|aunty|uncle|sister'
        || '|brother|cousin|friend|bf|gf|boyfriend|girlfriend|in law)s? (home|house|place|apartment|apt|flat|room)')
        AND NOT regexp_full_match(words, '(apt|apartment) \d+')
    OR regexp_matches(name,
        '(?i)^(\S+ ){0,3}\S+([''’]s|s[''’]) (new )?(home|house|crib|apartment|apt|flat|condo|pad|room|bed|residence|backyard)\W*($|[@(-]| at | in )'
        || '|^(my )?(home|house|crib|bed|room)\s*([@(:!~<♥❤]|- )|. (apt|apartment) #?\d+[a-z]?$|^(blk|block) \d+.*#\d+-\d+$');

-- Also the names of bars and restaurants, so these are homes only while few people come, or the same few.
CREATE MACRO is_someones_place(name) AS regexp_matches(name, '(?i)([''’]s|s[''’]) (place|castle|palace|cave|lair|den|mansion)\W*$');
CREATE MACRO is_homely_name(words) AS regexp_matches(words,
    '^(casa|chez|rumah|maison) |^(the )?(\w+ (residence|lair|pad|abode)|flat|(living )?room|(apt|apartment|room) \d+)$');

CREATE MACRO is_generic_name(words) AS regexp_full_match(words,
    '((the|my|our|at|in|on) )*(work|workplace|job|office|gym|school|class|classroom|college|church|car|bus|train|taxi|cab|road'
    || '|traffic|traffic jam|elevator|lift|toilet|bathroom|restroom|shower|parking lot|car ?park|garage|bus stop|train station'
    || '|subway station|gas station|airport|hospital|doctor|doctors|doctors office|dentist|library|bank|laundromat|laundry'
    || '|supermarket|grocery store|deli|bodega|store|mall|park|playground|beach|pool|swimming pool|roof|rooftop|lobby|studio'
    || '|cafeteria|canteen|atm|(basketball|tennis|badminton) courts?|fitness corner|(function|meeting|conference) room|multi ?purpose hall|multi ?storey car ?park'
    || '|food court|coffee ?shop|barber ?shop|nail salon|hell|heaven|here|somewhere|earth|downtown|uptown)');

CREATE MACRO is_event_name(words) AS regexp_matches(words,
    'pocalypse|mageddon|\b(polar vortex|blizzard|snowstorm|hurricane|winter storm)( \w+)?$|\w 20[0-4]\d$|^20[0-4]\d .*\b(fest\w*|show|expo|run|championships?|awards|games|cup)\b'
    || '|\w (festival|(day|pride|halloween) parade|marathon|conference|fashion week|comic con|auto show|trade show|meetup|5k|10k|block party|street fair)( 20[0-4]\d)?$');

-- A line or a vehicle, as against a stop on it.
CREATE MACRO is_route_name(words) AS NOT regexp_matches(words, '\b(station|stop|interchange|terminal)\b') AND regexp_matches(words,
    '(^|\b(subway|metro|rail|transit|the) )\w{1,2} (express )?(train|line)$|\b(bus|tram|service|svc) (no )?[a-z]{0,3} ?\d+\w{0,3}( (ltd|limited|express))?$'
    || '|\b[a-z]{0,3}\d+\w? (express )?bus$|\b(mrt|lrt|subway|metro|rail|transit|tube) (\S+ ){0,3}(line|train)$|\bflight [a-z]* ?\d{3}');

CREATE MACRO is_street_name(words) AS regexp_full_match(words,
    '(\S+ ){1,4}(street|st|avenue|ave|av|road|rd|boulevard|blvd|drive|dr|lane|crescent|parkway|pkwy|highway|hwy|expressway|expy'
    || '|freeway|motorway|turnpike|tpke)( \d+| [nsew]| north| south| east| west)?( (and|at) (\S+ ){1,3}(street|st|avenue|ave|av|road|rd|blvd))?'
    || '|(jalan|jln|lorong|rue|calle|avenida|rua)( \S+){1,3}|(interstate|i|route|rt|exit) \d+\w?( .*)?|avenue \w');

-- Places so long or wide that people pin them far apart.
CREATE MACRO is_wide_name(words) AS regexp_matches(words,
    '. (park|bridge|tunnel|airport|river|beach|island|reservoir|lake|bay|harbou?r|boardwalk|promenade|esplanade|greenway|trail'
    || '|zoo|cemetery|gardens|reserve|golf course|causeway|ferry|hill|hills|heights)$');

CREATE MACRO is_area_name(words) AS
    regexp_full_match(words, '([a-z]+ ){1,2}(district|neighbou?rhood)|(upper|lower) \w+ side|china ?town|little (india|italy)')
    OR regexp_extract(words, '^(lower|upper|midtown|downtown|uptown|central|east|west|north|south) (.+)$', 2)
        IN (SELECT lower(city) FROM cities WHERE sightings >= 20);

CREATE MACRO ends_with_place_word(words) AS regexp_matches(words,
    ' (tower|towers|station|building|diner|bar|cafe|restaurant|hotel|park|airport|bridge|museum|stadium|arena|mall|market|hall'
    || '|cent(er|re)|theat(er|re)|church|school|library|store|terminal|plaza|square|garden|gardens|hq|club|house|point|city)$');

CREATE MACRO category_class(category) AS CASE
    WHEN regexp_matches(category, '(?i)^(home|house|private (home|residence)|detached|residence)$|home \(private\)') THEN 'home'
    WHEN regexp_matches(category, '(?i)^(city|town|county|state|country|borough|municipality|region|states (&|and) municipalities)$') THEN 'locality'
    WHEN regexp_matches(category, '(?i)^(neighbou?rhood|suburb|quarter|district|village)$') THEN 'area'
    WHEN regexp_matches(category, '(?i)^(road|street|intersection|highway)$') THEN 'street'
    WHEN regexp_matches(category, '(?i)^(moving target|plane|train|taxi|event|conference|convention|festival|music festival|parade)$') THEN 'passing'
    WHEN regexp_matches(category, '(?i)restaurant|\b(bar|pub|caf[eé]|shop|store|joint|place|diner|bakery|lounge|hotel|museum|boutique|venue)|club|bistro|speakeasy|steakhouse|theat|gallery|historic')
        THEN 'business'
    WHEN regexp_matches(category, '(?i)^(park|trail|bridge|tunnel|beach|river|island|lake|airport|plaza)$') THEN 'outdoors'
    WHEN category IS NOT NULL THEN 'other'
END;

-- For a profile that no list describes. The first match wins; the names are Foursquare's.
CREATE MACRO category_from_name(words) AS CASE
    WHEN regexp_matches(words, '\bgate \w?\d+\w?$') THEN 'Airport Gate'
    WHEN regexp_matches(words, '\bairport$') THEN 'Airport'
    WHEN regexp_matches(words, '\bbus (stop|station|terminal|interchange)\b|^\w+ bus ') THEN 'Bus Station'
    WHEN regexp_matches(words, '\b(fire|police|gas|petrol|service|radio) station\b') THEN NULL
    WHEN regexp_matches(words, '\b(mrt|lrt|subway|metro|tube|underground)\b.* (station|interchange)$|^\w+ subway \w') THEN 'Metro Station'
    WHEN regexp_matches(words, ' station$') THEN 'Train Station'
    WHEN regexp_matches(words, '\b(pizza|pizzeria)\b') THEN 'Pizza Place'
    WHEN regexp_matches(words, '\b(coffee|espresso|roasters)\b') THEN 'Coffee Shop'
    WHEN regexp_matches(words, '\b(bakery|patisserie|bakeshop)\b') THEN 'Bakery'
    WHEN regexp_matches(words, '\b(food (court|centre|center|hall)|hawker)\b') THEN 'Food Court'
    WHEN regexp_matches(words, '\b(restaurant|ristorante|restoran|trattoria|osteria|bistro|brasserie|grill|kitchen|cuisine|diner|steakhouse|sushi|ramen|taqueria|burgers?|bbq)\b') THEN 'Restaurant'
    WHEN regexp_matches(words, '\b(cafe|caffe)\b') THEN 'Café'
    WHEN regexp_matches(words, '\b(bar|pub|tavern|saloon|lounge|brewery|taproom|ale house|beer garden)\b') THEN 'Bar'
    WHEN regexp_matches(words, '\b(hotel|hostel|motel|suites)\b') THEN 'Hotel'
    WHEN regexp_matches(words, '\b(cinemas?|cineplex|multiplex)\b') THEN 'Movie Theater'
    WHEN regexp_matches(words, '\b(theatre|theater|playhouse)\b') THEN 'Theater'
    WHEN regexp_matches(words, '\bmuseum\b') THEN 'Museum'
    WHEN regexp_matches(words, '\bgallery\b') THEN 'Art Gallery'
    WHEN regexp_matches(words, '\blibrary\b') THEN 'Library'
    WHEN regexp_matches(words, '\b(hospital|medical cent(er|re)|clinic|polyclinic)\b') THEN 'Medical Center'
    WHEN regexp_matches(words, '\b(gym|fitness|crossfit|yoga|pilates)\b') THEN 'Gym'
    WHEN regexp_matches(words, '\b(university|college|polytechnic)\b') THEN 'University'
    WHEN regexp_matches(words, '\b(school|academy)\b') THEN 'School'
    WHEN regexp_matches(words, '\b(church|cathedral|chapel)\b') THEN 'Church'
    WHEN regexp_matches(words, '\b(temple|mosque|masjid|synagogue)\b') THEN 'Spiritual Center'
    WHEN regexp_matches(words, '\b(stadium|arena)$') THEN 'Stadium'
    WHEN regexp_matches(words, '\b(mall|shopping cent(er|re))$') THEN 'Shopping Mall'
    WHEN regexp_matches(words, '\b(supermarket|grocery)\b') THEN 'Supermarket'
    WHEN regexp_matches(words, '\bpharmacy\b') THEN 'Drugstore / Pharmacy'
    WHEN regexp_matches(words, '\b(salon|barbers?|barbershop)\b') THEN 'Salon / Barbershop'
    WHEN regexp_matches(words, '\b(apartments|condo|condominium|residences)$') THEN 'Residential Building (Apartment / Condo)'
    WHEN regexp_matches(words, '\b(office|offices|hq|headquarters)$') THEN 'Office'
    WHEN regexp_matches(words, ' (park|playground)$') THEN 'Park'
    WHEN regexp_matches(words, ' beach$') THEN 'Beach'
    WHEN regexp_matches(words, ' bridge$') THEN 'Bridge'
    WHEN regexp_matches(words, ' (building|tower)$') THEN 'Building'
END;
