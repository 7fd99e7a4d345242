"""What a `command` asks of its host: packages, memory, CPUs, kept files and a read-only drive."""

import json

import manual
import pytest
from manual_reader import Reader
from test_checkouts import said

from hitchhike import load
from hitchhike.model.errors import InputError, RefusedError
from hitchhike.operations.plan import preview
from hitchhike.operations.where import LAB, Where

KEPT_DRIVE = {"ssd1": {"id": "HITCHHIKE-SSD1", "erase": False}}


SNAPPY = r"""
    command:
      source: src
      build:
        - cc -shared -fPIC -o libown.so own.c
        - cc -o prog main.c -L. -lown -Wl,-rpath,"$PWD" -Wl,--no-as-needed -lsnappy
      run: ./prog; nproc; awk '/MemTotal/ {print int($2 / 102400)}' /proc/meminfo; echo {threads}
      # More
    params: {threads: 2}
"""


def test_a_lab_that_fits_the_program(go, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/own.c").write_text("int own(void) { return 0; }\n")
    (tmp_path / "src/main.c").write_text("int own(void);\nint main(void) { return own(); }\n")
    (record,) = go(SNAPPY, LAB).records
    assert "set-up failed: prog needs libsnappy.so.1, which lab lacks" in record.reason
    assert "packages: [libsnappy1v5]" in record.reason

    more = "packages: [libsnappy1v5]\n      memory: 512MiB"
    assert said(go(SNAPPY.replace("# More", more), LAB)) == ["2\n4\n2"]


def test_packages_are_not_installed_on_this_machine(go):
    assert said(go("command: {run: echo ran, packages: [coreutils, awk]}")) == ["ran"]
    with pytest.raises(RefusedError, match="sudo apt-get install no-such-package"):
        go("command: {run: 'true', packages: [coreutils, no-such-package]}")


REPOSITORY = r"""
    mkdir -p /tmp/repository/greeter/DEBIAN /tmp/repository/greeter/usr/bin && cd /tmp/repository
    printf 'Package: greeter\nVersion: 1\nArchitecture: all\n' >about
    printf 'Maintainer: test\nDescription: Greets\n' >>about
    cp about greeter/DEBIAN/control && ln -s echo greeter/usr/bin/greet && dpkg-deb --build greeter
    { cat about; echo Filename: ./greeter.deb; echo Size: $(wc -c <greeter.deb); } >Packages
    echo SHA256: $(sha256sum <greeter.deb | cut -c-64) >>Packages
    cp /etc/apt/sources.list sources
    echo 'deb [trusted=yes] file:/tmp/repository ./' >/etc/apt/sources.list
"""


def test_a_host_gets_its_packages_from_apt(go, inventory, guest):
    where, text = Where(inventory()), "command: {run: greet you, packages: [%s]}"
    guest.run(["sh", "-ec", REPOSITORY])
    try:
        with pytest.raises(RefusedError, match="Unable to locate package no-such"):
            go(text % "no-such", where)
        assert said(go(text % "greeter", where)) == ["you"]
    finally:
        guest.run("cp /tmp/repository/sources /etc/apt/sources.list; dpkg --purge greeter")


def test_each_trial_keeps_the_files_that_it_wrote(go, tmp_path):
    (tmp_path / "scratch").mkdir()
    result = go(r"""
        command:
          setup: mkdir -p 'my logs/deep'
          run:
            - printf '\377\0' > 'my logs/deep/'{n}
            - echo {n} > {n}.csv; echo other > b.csv; echo here > {directory}/LOG
            - test {n} != bad
          cleanup: rm {directory}/LOG
          keep: [my logs, '{n}.csv', '{directory}/LOG', absent]
        params: {directory: scratch}
        matrix: {n: [a, '*', bad]}
    """)
    assert [record.status for record in result.records] == ["ok", "ok", "failed"]
    for record, n in zip(result.records, ["a", "*", "bad"], strict=True):
        top = result.raw(record) / "kept"
        found = {str(p.relative_to(top)): p.read_bytes() for p in top.rglob("*") if p.is_file()}
        assert found == {
            f"my logs/deep/{n}": b"\xff\0",
            f"{n}.csv": f"{n}\n".encode(),
            "directory/LOG": b"here\n",
        }
    result = go("command: {run: 'touch {{n}}', keep: '{{n}}'}")
    assert (result.raw(result.records[0]) / "kept/{n}").exists()
    (record,) = go("command: {run: 'true', keep: absent}").records
    assert "no file was kept" in " ".join(record.notes)


def test_a_read_only_drive_needs_no_erase_and_takes_no_write(go, inventory, guest):
    where, drive = Where(inventory(hitchhike_devices=KEPT_DRIVE)), guest.resolve("ssd1").path
    text = """
        command: {run: 'dd {way}={device} {other} bs=4k count=1 {flag}=direct', readonly: true}
        params: {device: ssd1}
        include:
          - {way: if, other: of=/dev/null, flag: iflag}
          - {way: of, other: if=/dev/urandom, flag: oflag}
    """
    start = f"dd if={drive} bs=4k count=1 iflag=direct status=none | cksum"
    before = guest.run(start).stdout
    read, wrote = go(text, where).records
    assert read.status == "ok" and "not permitted" in wrote.reason
    assert guest.run(start).stdout == before
    assert guest.run(["blockdev", "--getro", drive]).stdout == "0\n"
    with pytest.raises(RefusedError, match="lacks `erase: true`"):
        go(text.replace("readonly: true", "readonly: false"), where)


def test_a_drive_in_use_is_not_made_read_only(go, inventory):
    where = Where(inventory(hitchhike_devices={"root": {"id": "/dev/vda"}}))
    with pytest.raises(RefusedError, match="read-only, and it is in use"):
        go("command: {run: 'ls {device}', readonly: true}\nparams: {device: root}", where)


def test_plan_gives_no_time_that_it_does_not_know(cli, experiment):
    file = experiment("command: {run: 'cat {device}', readonly: true}", "command")
    assert "Time: as long as your program takes" in cli("plan", file).stdout
    plan = json.loads(cli("plan", file, "--format=json").stdout)
    assert (plan["seconds"], plan["overwrites"]) == (None, [])
    ran = cli("run", experiment("command: {run: 'true'}", "command"), "--local")
    assert "[1/1]" in ran.stderr


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("memory: 512", "128MiB"),
        ("memory: much", "much"),
        ("packages: [vim-]", "no package's name"),
        ("packages: a b", "no package's name"),
        ("readonly: perhaps", "readonly"),
        ("keep: '{nope}.csv'", "{nope} has no value"),
        ("window: ready", "window"),
        ("window: {form: a}", "Did you mean 'from'"),
        ("window: {from: '('}", "bad regular expression"),
        ("metrics: {a: {take: sum}}", "has no pattern"),
        ("metrics: {a: {pattern: a, take: average}}", "cannot take 'average'"),
    ],
)
def test_a_bad_key_is_named(experiment, key, words):
    with pytest.raises(InputError, match=words):
        preview(experiment(f"command: {{run: 'true', {key}}}", "command"))


def test_the_porting_guide(tmp_path):
    page = manual.TODAY["porting.md"]
    reader = Reader(page, tmp_path)
    reader.type("hitchhike init")
    reader.type("cd ")
    reader.type("hitchhike plan")
    reader.type("hitchhike run")
    timed = load(reader.folder / "runs/timed")
    assert list(timed.status) == ["ok"] * 2 and timed.checksum.nunique() == 1
    assert "ported" in reader.type("hitchhike run")
    assert "ported" in reader.type("hitchhike show")
    assert not reader.left

    original, ported = load(reader.folder / "runs/counted").itertuples()
    assert (original.fast_path_share, round(ported.fast_path_share, 2)) == (0, 1)
    assert original.instructions_per_op > 5 * ported.instructions_per_op
    files = reader.folder / "runs/counted/inputs/sources/ported/files"
    assert manual.blocks(page, "c")[0] in (files / "rows.c").read_text()
    assert manual.blocks(page, "cmake")[0] in (files / "CMakeLists.txt").read_text()
    assert manual.blocks(page, "yaml")[0] in (reader.folder / "porting.yaml").read_text()
