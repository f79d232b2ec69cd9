"""Venue lists beyond the cases: other spellings, GeoJSON, GeoParquet and the bounding box."""

import gzip
import json
import struct

import osmium
import pyarrow as pa
import pyproj
import pytest
import shapely

from dlocrl.errors import DlocrlError, RefusedFileError

CLEAN = "id,name,aliases,category,lat,lon,visit_count,tip_count\n"
CLEAN += "007,Lau Pa Sat,LPS|Telok,Market,1.28,103.85,12500,3\n"


@pytest.mark.parametrize(
    "content",
    [
        "Venue ID;Title;Alt names;Type;Y;X;Check-ins;Tips\n"
        "007; Lau\xa0Pa Sat ;Telok | LPS|LPS;Market;1,28;103,85;12.500;3\n",
        "id,name,aliases,categories,WKT,visits,tips\n"
        "007,Lau Pa Sat,\"['LPS', 'Telok', 'Lau Pa Sat']\",['Retail > Market'],"
        "POINT (103.85 1.28),12500.0,3\n",
    ],
)
def test_a_list_saved_another_way_gives_the_same_venue(venues, content):
    assert venues(content).venues == venues(CLEAN).venues
    assert venues(content).column("visit_count") == [12500]


def test_a_sum_below_a_list_is_no_venue_but_a_petrol_station_is(venues):
    read = venues("name,type,lat,lon,visits\nTotal,Fuel,,,1\nTotal,,1.3,103.8,2\nGrand Total:,,,207.6,3\n")
    assert (read.column("line"), read.skipped, read.rejects) == ([2, 3], 1, [])
    assert venues("name,lat,lon\nA,6.5,3.4\nB,6.4,3.3\nTOTAL,12.9,6.7\n").column("name") == ["A", "B"]


@pytest.mark.parametrize("written", [12, 12.0, "12.0", {"$numberLong": "12"}])
def test_an_id_is_the_same_however_its_number_is_written(venues, written):
    point, tags = {"type": "Point", "coordinates": [1, 2]}, {"name": "Zoo"}
    feature = {"type": "Feature", "geometry": point, "properties": tags | {"@type": "node", "@id": written}}
    for record in ({"elements": [{"type": "node", "id": written, "tags": tags}]}, feature):
        assert venues(json.dumps(record)).column("venue_id") == ["node/12"]


def test_a_bounding_box_skips_and_counts_what_lies_outside(venues):
    content = "id,name,lat,lon\na,In,1.3,103.8\nb,Out,40.7,-74\nc,Unknown,,\nd,,1.3,103.8\ne,Fiji,1.3,-179\n"
    read = venues(content, bounding_box=(103, 1, 104, 2))
    assert (read.column("name"), read.column("line"), read.skipped) == (["In", "Unknown"], [2, 4], 2)
    assert [reject["line"] for reject in read.rejects] == [5]
    assert venues(content, bounding_box=(170, 1, -170, 2)).column("name") == ["Unknown", "Fiji"]
    worldwide = content.replace("id,", "fsq_place_id,")
    assert venues(worldwide, bounding_box=(103, 1, 104, 2)).column("name") == ["In"]
    with pytest.raises(DlocrlError, match="west, south"):
        venues(content, bounding_box=(1, 103, 2, 104))


def test_overture_as_geoparquet(venues, parquet):
    rules = pa.list_(pa.struct({"value": pa.string()}))
    names = pa.struct({"primary": pa.string(), "common": pa.map_(pa.string(), pa.string()), "rules": rules})
    content = parquet(
        id=["a", "b"],
        geometry=[None, struct.pack("<BIdd", 1, 1, 103.86, 1.28)],
        names=pa.array(
            [
                {"primary": "Zoo"},
                {"primary": "Sands", "common": [("zh", "金沙")], "rules": [{"value": "MBS"}]},
            ],
            names,
        ),
        categories=[{"primary": None}, {"primary": "hotel"}],
        basic_category=["zoo", "lodging"],
        addresses=[None, [{"freeform": "10 Bayfront Ave"}]],
        operating_status=["permanently_closed", "temporarily_closed"],
    )
    fields = ("name", "aliases", "category", "address", "lat", "lon", "is_closed")
    assert [[venue[field] for field in fields] for venue in venues(content).venues] == [
        ["Zoo", [], "zoo", None, None, None, True],
        ["Sands", ["MBS", "金沙"], "hotel", "10 Bayfront Ave", 1.28, 103.86, False],
    ]


@pytest.mark.parametrize("is_one_a_line", [False, True])
def test_geojson_from_openstreetmap_and_by_hand(venues, is_one_a_line):
    square = {"type": "Polygon", "coordinates": [[[103, 1], [104, 1], [104, 2], [103, 2], [103, 1]]]}
    point = {"type": "Point", "coordinates": [103.8, 1.3]}
    features = [
        {"type": "Feature", "id": feature_id, "geometry": geometry, "properties": properties}
        for feature_id, geometry, properties in [
            ("way/1", square, {"tags": {"name": "Park", "leisure": "park"}}),
            ("node/1", point, {"name": "Cafe", "amenity": "cafe", "disused:shop": "books"}),
            ("node/2", point, {"amenity": "bench"}),
            (0, point, {"Name": "Mine", "type": "bar"}),
        ]
    ]
    collection = json.dumps({"type": "FeatureCollection", "features": features})
    read = venues("\n".join(map(json.dumps, features)) if is_one_a_line else collection)
    fields = ("venue_id", "name", "category", "lat", "lon", "is_closed", "line")
    assert [[venue[field] for field in fields] for venue in read.venues] == [
        ["way/1", "Park", "park", 1.5, 103.5, False, 1],
        ["node/1", "Cafe", "cafe", 1.3, 103.8, False, 2],
        ["0", "Mine", "bar", 1.3, 103.8, False, 4],
    ]
    assert (read.skipped, read.rejects) == (1, [])


def test_a_list_without_points_says_so(venues):
    assert "no lat and lon" in venues("id,name,north,east\na,Zoo,1.4,103.8\n").warnings[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,name\n1.2E+18,Zoo\n", "rounded"),
        ('{"id": 1, "text": "a"}', "no name"),
    ],
)
def test_refusals_name_the_cause(venues, content, cause):
    with pytest.raises(RefusedFileError, match=cause):
        venues(content)


def test_a_box_is_applied_to_parquet_from_polars(venues, parquet):
    ids = pa.array(["a", "b"], pa.string_view())
    content = parquet(id=ids, name=ids, lat=[1.3, 40.7], lon=[103.8, -74.0])
    assert venues(content, bounding_box=(103, 1, 104, 2)).column("name") == ["a"]


def test_derived_ids_outlast_a_new_order_spelling_or_column(venues):
    first = venues("name,lat,lon\nZoo,1.4,103.8\nZoo,1.5,103.8\n").column("venue_id")
    again = venues("Type;Name;Lat;Lon\npark;Zoo;1,50;103,8\npark;Zoo;1,4;103,80\n").column("venue_id")
    assert first == again[::-1]
    assert len(set(first)) == 2


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize(
    "layout",
    [
        lambda features: '{"type": "FeatureCollection", "features": [\n' + ",\n".join(features) + "]}",
        lambda features: (
            '{"type": "FeatureCollection", "crs": {},\n"features": [\n' + ",\n".join(features) + "\n]}"
        ),
        lambda features: "".join(f"\x1e{feature}\n" for feature in features),
        lambda features: "".join(f"\x1e{json.dumps(json.loads(one), indent=1)}\n" for one in features),
    ],
)
def test_no_layout_of_geojson_loses_a_venue(venues, layout, count):
    names = {"primary": "Zoo", "common": [["zh", "动物园"]]}
    feature = {"type": "Feature", "properties": {"type": "place", "names": names}}
    read = venues(
        layout([json.dumps(feature | {"geometry": {"type": "Point", "coordinates": [2, 1, 9]}})] * count)
    )
    fields = ("name", "aliases", "category", "lat", "lon")
    assert [[venue[field] for field in fields] for venue in read.venues] == [
        ["Zoo", ["动物园"], None, 1, 2]
    ] * count
    assert not read.rejects + read.warnings


@pytest.mark.parametrize(
    "cell",
    [
        "POINT Z (103.5 1.5 12)",
        "MULTIPOLYGON (((103 1, 104 1, 104 2, 103 1)))",
        "SRID=3857;POINT (11521567.297 166998.314)",
        shapely.to_wkb(
            shapely.set_srid(shapely.Point(11521567.297, 166998.314), 3857), hex=True, include_srid=True
        ),
        "{'type': 'LineString', 'coordinates': [[103, 1], [104, 2]]}",
        '{"type": "GeometryCollection", "geometries": [{"type": "Point", "coordinates": [103.5, 1.5]}]}',
        "{'location': {'lat': 1.5, 'lng': 103.5}}",
    ],
)
def test_geometry_in_a_cell(venues, cell):
    quoted = cell.replace('"', '""')
    read = venues(f'name,geometry\nZoo,"{quoted}"\n')
    assert (read.column("lat") + read.column("lon"), read.warnings) == (pytest.approx([1.5, 103.5]), [])


@pytest.mark.parametrize("form", ["wkt", "wkb", "hex"])
def test_collections_nested_too_deep_for_geos_are_not_read(venues, parquet, form):
    depth = 100_000
    wkb = struct.pack("<BII", 1, 7, 1) * depth + struct.pack("<BIdd", 1, 1, 103.5, 1.5)
    wkt = "GEOMETRYCOLLECTION(" * depth + "LINESTRING(103 1, 104 2)" + ")" * depth
    read = venues(parquet(name=["Zoo"], geometry=[{"wkt": wkt, "wkb": wkb, "hex": wkb.hex()}[form]]))
    assert read.column("lat") == [None]
    assert "over 9 collections" in read.warnings[0]


def test_another_coordinate_system(venues, parquet):
    x, y = 28001.642, 38744.572  # Singapore's grid counts from here.
    square = shapely.box(x - 10, y - 10, x + 10, y + 10)
    geo = {"primary_column": "shape", "columns": {"shape": {"crs": pyproj.CRS(3414).to_json_dict()}}}
    feature = {
        "type": "Feature",
        "properties": {"name": "Zoo"},
        "geometry": {"type": "Point", "coordinates": [x, y]},
    }
    collection = {"crs": {"properties": {"name": "urn:ogc:def:crs:EPSG::3414"}}, "features": [feature]}
    for content in (
        parquet({"geo": json.dumps(geo)}, name=["Zoo"], shape=[square.wkb]),
        json.dumps(collection),
    ):
        read = venues(content)
        assert read.column("lat") + read.column("lon") == pytest.approx([1.366666, 103.833333])
    with pytest.raises(RefusedFileError, match="coordinate system"):
        venues(json.dumps(collection).replace("3414", "1"))
    assert "degrees" in venues(f"name,geometry\nZoo,{square.centroid.wkt}\n").warnings[0]


@pytest.mark.parametrize(
    ("ids", "expected"),
    [({}, "c"), ({"id": "a11"}, "relation/5"), ({"id": "n5"}, "node/5"), ({"id": 3}, "3")],
)
def test_osmium_export(venues, ids, expected):
    point = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [2, 1]}} | ids
    tags = {"name": "Zoo", "name:fr": "Jardin", "tourism": "zoo", "type": "multipolygon", "wikidata": "Q1"}
    read = venues(
        json.dumps({"features": [point | {"properties": one} for one in ({"barrier": "gate"}, tags)]})
    )
    (venue,) = read.venues
    assert [venue[field] for field in ("aliases", "category", "wikidata", "lat")] == [
        ["Jardin"],
        "zoo",
        "Q1",
        1,
    ]
    assert (venue["venue_id"].startswith(expected), read.skipped, read.rejects) == (True, 1, [])


def test_an_openstreetmap_extract(venues, posts, tmp_path):
    with osmium.SimpleWriter(path := tmp_path / "city.osm.pbf") as writer:
        for number, (point, tags) in enumerate(
            [
                ((103.0, 1.0), {}),
                ((104.0, 2.0), {"name": "Opp Zoo", "highway": "bus_stop"}),
                (
                    (103.8, 1.3),
                    {"name": "Bugis", "railway": "station", "name:zh": "武吉士", "wikidata": "Q1"},
                ),
                ((2.0, 48.0), {"name": "Far", "amenity": "cafe"}),
                ((103.9, 1.4), {"name": "Katong", "place": "suburb"}),
            ],
            1,
        ):
            writer.add_node(osmium.osm.mutable.Node(id=number, location=point, tags=tags))
        ways = [{"name": "Park", "leisure": "park"}, {"name": "Long Road", "highway": "primary"}, {}]
        for number, tags in enumerate(ways, 1):
            writer.add_way(osmium.osm.mutable.Way(id=number, nodes=[1, 2, 99, 1], tags=tags))
        relations = [
            ({"name": "Bedok", "boundary": "administrative"}, [("w", 3, "outer"), ("w", 99, "outer")]),
            ({"name": "Line 1", "type": "route", "tourism": "attraction"}, [("w", 2, "")]),
            ({"name": "Abroad", "boundary": "administrative"}, [("w", way, "outer") for way in (3, 98, 99)]),
        ]
        for number, (tags, parts) in enumerate(relations, 1):
            writer.add_relation(osmium.osm.mutable.Relation(id=number, members=parts, tags=tags))
    fields = ("venue_id", "name", "aliases", "category", "wikidata", "lat", "lon")
    for content in (path, gzip.compress(path.read_bytes())):
        assert [
            [venue[field] for field in fields]
            for venue in venues(content, bounding_box=(103, 1, 105, 2)).venues
        ] == [
            ["node/3", "Bugis", ["武吉士"], "station", "Q1", 1.3, 103.8],
            ["node/5", "Katong", [], "suburb", None, 1.4, 103.9],
            ["way/1", "Park", [], "park", None, 1.5, 103.5],
            ["relation/1", "Bedok", [], "administrative", None, 1.5, 103.5],
        ]
    with pytest.raises(RefusedFileError, match="cut short"):
        venues(path.read_bytes()[:-20])
    with pytest.raises(RefusedFileError, match="only venues"):
        posts(path)
