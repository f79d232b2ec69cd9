import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dlocrl.errors import RefusedFileError
from dlocrl.readers.titles import readable_title, readable_titles


def parquet(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file)
    return file.getvalue()


def test_one_table_with_any_figure_missing(build):
    built = build(
        "Our names\n\n"
        "Title;Name;Type;Count;In-links;Page views;Link probability;Summary\n"
        "Tern_Air;Tern;company|airline;1.200;30;1.002,5;0,25;Flies.\n"
        "Tern Air;TERN;company;5;30;;;\n"
        ";;;;;;;\n"
        "http://dbpedia.org/resource/Tern_%28bird%29;tern;NA;;;;;\n"
        ";None;band;;;;;\n"
    )
    assert [list(row.values())[1:] for row in built.entities.values()] == [
        ["Tern (bird)", None, None, [], None],
        ["Tern Air", 30, 1002.5, ["airline", "company"], "Flies."],
        ["None", None, None, ["band"], None],
    ]
    airline, bird = built.names["tern", "Tern Air"], built.names["tern", "Tern (bird)"]
    assert (airline["name"], airline["anchor_count"], bird["anchor_count"]) == ("Tern", 1205, None)
    assert (bird["link_probability"], bird["capitalisation_probability"]) == (0.25, None)
    assert built.flags("tern", "Tern (bird)") == {"title", "qualified", "listed"}
    assert built.flags("none", "None") == {"listed"}


def test_tables_that_have_lost_their_capitals_join_those_that_have_not(build):
    built = build(
        "page_title\nada_vale\nvale\napple\napples\nprobe\nely,_nevada\nipod\n",
        parquet(
            redirect=["vale", "apple", "apples", "a._vale", "lady_v", "probe"],
            title=["ada_vale", "probe", "apple", "lady_v", "ada_vale", "probe"],
        ),
        parquet(name=["VALE", "iPod", "IPOD", "the owls", "The_Owls"], type=[["a"], ["b"], [], ["c"], ["d"]]),
        "title\tinlinks\nAda_Vale\t7\nRed_Meat\t1\nRed_meat\t2\n",
    )
    assert {title: (row["inlink_count"], row["types"]) for title, row in built.entities.items()} == {
        "Ada Vale": (7, ["a"]),
        "Red Meat": (1, []),
        "Red meat": (2, []),
        "iPod": (None, ["b"]),
        "The Owls": (None, ["c", "d"]),
        **dict.fromkeys(("apple", "probe", "ely, nevada"), (None, [])),
    }
    assert built.flags("avale", "Ada Vale") == built.flags("apple", "probe") == {"redirect"}
    assert built.flags("apples", "apple") == {"redirect"}


def test_a_table_adds_to_a_dump_and_overrides_its_figures(build, dump):
    built = build(
        dump({"Tern Air": "[[Ely]]", "Ely": "[[Tern Air|Tern]]", "TA": "> Tern Air"}),
        "title,name,count,inlinks,type\nTERN AIR,Tern,9,,\nTA,,,5,company\nNew Band,,,,\n",
    )
    assert built.column("inlink_count") == {"Ely": 1, "New Band": None, "Tern Air": 5}
    assert built.entities["Tern Air"]["types"] == ["company"]
    assert built.names["tern", "Tern Air"]["anchor_count"] == 9


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("title,inlinks\nA,1\nB,-1\n", "line 3: inlink_count is not a whole number"),
        ('title,views\nA,"1,234"\n', "line 2: page_views is not"),
        ("name,link_probability\nA,25\n", "from 0 to 1"),
        ("title,count\nA,1\n", "anchor_count is given with no name"),
        ("title,type\n,band\n", "no title and no name"),
        ("title,type\nEly, Nevada,city\n", "3 cells"),
        ("name,alias\nA,B\n", "name and alias"),
    ],
)
def test_a_bad_row_refuses_its_table(build, table, cause):
    with pytest.raises(RefusedFileError, match=cause):
        build(table)


def test_a_column_of_titles_is_cleaned_like_each_one():
    titles = ["A_b", " A", "A__b_", "A\tb", "e\u0301", "100%25", "_", "https://en.wikipedia.org/wiki/A%26B#C"]
    expected = ["A b", "A", "A b", "A b", "é", "100%25", None, "A&B"]
    assert readable_titles(pa.array(titles)).to_pylist() == expected
    assert [readable_title(title) or None for title in titles] == expected
