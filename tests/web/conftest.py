import httpx
import pytest

from stream_ad.config import Register, SiteSettings
from stream_ad.service.runner import Service
from tests.service.rig import DEADLINE, Rig


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


@pytest.fixture
def api(rig):
    """A client of the web role alone. Tests step the other roles themselves."""
    register = Register(SiteSettings(timezone="Europe/Brussels"))
    with rig.database, Service(rig.settings(http={"port": 0}), register, ["web"]) as service:
        service.start()
        with httpx.Client(
            base_url=f"{service.url}/api/v1", timeout=DEADLINE, trust_env=False
        ) as client:
            yield client
