import pytest

from hitchhike.model.errors import InputError
from hitchhike.operations.plan import preview
from hitchhike.runner.job import Job


@pytest.fixture
def planned(experiment):
    return lambda text: preview(experiment(text, "serve")).plan


def test_the_bridges_options_multiply_only_the_cells_under_it(planned):
    cells = planned("matrix: {bridge: [false, true, ALL], p99: [300us, 1000us]}").cells
    assert [(cell["bridge"], cell["p99"]) for cell in cells] == [
        (False, None),
        *((bridge, p99) for bridge in (True, "all") for p99 in ("300us", "1ms")),
    ]


def test_a_setting_without_sendfile_is_skipped_under_the_bridge(planned):
    plan = planned("params: {bridge: true}\nmatrix: {setting: [sendfile, directio]}")
    assert [bool(needs.skip) for needs in Job(plan).needs] == [False, True]


def test_no_server_is_installed_on_a_users_host(planned):
    (needs,) = Job(planned("params: {server: lighttpd}")).needs
    assert (needs.packages, needs.lab_packages) == ((), ("lighttpd",))


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ("bridge: most", "Write false, true or all"),
        ("bridge: true, p99: 300", "not a time"),
        ("bridge: true, p99: 10ns", "not between 1us and 60s"),
        ("filesystem: none", "keeps its data in files"),
        ("server: apache", "unknown server"),
        ("file_size: 2GiB", "2GiB"),
    ],
)
def test_wrong_parameters_are_refused(planned, wrong, said):
    with pytest.raises(InputError, match=said):
        planned(f"params: {{{wrong}}}")
