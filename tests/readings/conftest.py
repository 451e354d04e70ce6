import pytest

from tests.readings.rig import FEEDS


@pytest.fixture(params=FEEDS)
def how(request):
    return request.param


@pytest.fixture(params=[1, 5, 15, 60], ids="every {} min".format)
def minutes(request):
    return request.param


@pytest.fixture(params=[0, 15], ids="{} days known".format)
def days(request):
    return request.param
