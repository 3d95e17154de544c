import pytest
from amazon import serving_aws
from commands import Migration
from firestore import serving_firestore
from mysql import FromMySql, serving_mysql

from storage import serving_storage


@pytest.fixture
def firestore():
    with serving_firestore() as database:
        yield database


@pytest.fixture
def migration(firestore, server, tmp_path):
    return Migration(firestore, server, tmp_path)


@pytest.fixture
def aws():
    with serving_aws() as account:
        yield account


@pytest.fixture
def storage():
    with serving_storage() as bucket:
        yield bucket


@pytest.fixture(scope="session")
def mysql(tmp_path_factory):
    with serving_mysql(tmp_path_factory.mktemp("mysql")) as running:
        yield running


@pytest.fixture
def site(mysql, server, tmp_path):
    """The sample, on its way to the local server's store."""
    return FromMySql(mysql.create(), server.data, tmp_path)
