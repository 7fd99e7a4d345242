import pytest

from hitchhike.model.errors import InputError
from hitchhike.operations.plan import preview
from hitchhike.runner.job import Job


@pytest.fixture
def planned(experiment):
    return lambda text: preview(experiment(text, "lookups")).plan


def test_engine_and_patience_multiply_only_the_places_that_use_them(planned):
    axes = "place: [library, host, select], engine: [psync, libaio], patience: [1us, 3000ns]"
    cells = planned(f"matrix: {{{axes}}}").cells
    assert [(c["place"], c["engine"], c["patience"], c["in_flight"]) for c in cells] == [
        ("library", "psync", None, 1),
        ("library", "libaio", None, 128),
        ("host", "hitchhike-uring", None, 128),
        ("select", "hitchhike-uring", "1us", 128),
        ("select", "hitchhike-uring", "3us", 128),
    ]


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ("", "needs a drive that runs steps"),
        ("drive_model: h5300", "needs a drive that runs steps"),
        ("drive_model: optane, volume: linear", "needs a raw drive"),
        ("drive_model: {like: h5300, cores: 2}", None),
        ("cpu_speed: 2", None),
    ],
)
def test_device_is_skipped_without_a_drive_for_it(planned, more, reason):
    (needs,) = Job(planned(f"params: {{place: device, {more}}}")).needs
    assert needs.skip.startswith(reason) if reason else needs.skip is None


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ("place: drive", "unknown place"),
        ("fanout: 1", "two links at least"),
        ("levels: 20", "records at most"),
        ("levels: 1, range: 11", "only 10 records"),
        ("padding: 2049", "too many turns"),
        ("place: select, patience: 2", "not a time"),
    ],
)
def test_wrong_parameters_are_refused(planned, wrong, said):
    with pytest.raises(InputError, match=said):
        planned(f"params: {{{wrong}}}")
