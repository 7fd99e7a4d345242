import pytest
from places import LAB_PREFIX, Place, on_drive

from hitchhike.hosts.host import connect
from hitchhike.hosts.inventory import from_variables


@pytest.fixture(scope="module")
def here(apps_prefix, tmp_path_factory):
    """A scratch file on this machine, whatever its kernel."""
    folder = tmp_path_factory.mktemp("apps")
    with connect(from_variables("here", {"ansible_connection": "local"})) as host:
        place = Place(host, str(apps_prefix), str(folder), str(folder / "target"))
        place.restamp()
        for engine in ("libaio", "io_uring"):
            tried = place.program("reads", "--engine", engine, "--ios=1", place.target, check=False)
            # A container may forbid these. The tests in the lab VM still cover them.
            if any(word in tried.stderr for word in ("not available", "io_setup", "O_DIRECT")):
                pytest.skip(tried.stderr)
        yield place


@pytest.fixture(scope="module")
def drive(request, lab):
    """The lab's ssd1: raw, or with the file system that is this fixture's parameter."""
    with on_drive(lab, getattr(request, "param", "raw")) as place:
        yield place


@pytest.fixture(scope="module")
def stock(stock_lab):
    """The lab's ssd0, to read only, on a kernel without the series."""
    return Place(stock_lab, LAB_PREFIX, "/tmp", stock_lab.resolve("ssd0").path)
