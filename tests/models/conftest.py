import pyarrow as pa
import pytest

from dlocrl.readers import read_labels
from dlocrl_models.annotator import Annotator


@pytest.fixture(scope="session")
def folders(trained_original):
    return trained_original.models.link, trained_original.catalogs.link


@pytest.fixture(scope="session")
def annotator(folders):
    return Annotator.load(*folders)


@pytest.fixture(scope="session")
def labelled(trained_original):
    return [tweet for path in trained_original.inbox_files("labels") for tweet in read_labels(path).tweets]


@pytest.fixture(scope="session")
def as_table():
    def table(*texts, lat=None, lon=None):
        points = {
            name: pa.array([at] * len(texts), pa.float64()) for name, at in (("lat", lat), ("lon", lon))
        }
        return pa.table({"text": pa.array(texts, pa.string()), **points})

    return table
