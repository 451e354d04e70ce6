import pytest

from tests.cluster.site import Site
from tests.servers.broker import Broker
from tests.servers.postgres import Postgres
from tests.servers.support import serve


@pytest.fixture(scope="session")
def broker():
    yield from serve(Broker)


@pytest.fixture(scope="session")
def postgres():
    yield from serve(Postgres)


@pytest.fixture
def site(broker, postgres, tmp_path):
    with Site(broker, postgres, tmp_path) as site:
        yield site
