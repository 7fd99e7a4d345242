"""Debian's web servers under the bridge, and the UDP block server."""

import json
import time

import pytest
from places import APPS, LAB_PREFIX, counting, on_drive

from hitchhike.hosts.host import connect
from hitchhike.lab import hardware, vm

BRIDGE, SERVE, BLOCKS = (
    f"{LAB_PREFIX}/bin/{n}" for n in ("hitchhike-bridge", "serve", "udp-blocks")
)
TOOLS = ["hitchhike-bridge", "serve", "udp-blocks"]
FILES = 200

# Debian's defaults, with its unprivileged workers.
NGINX = """
user www-data; worker_processes 3; pid run/pid; error_log run/errors;
events {}
http {
  sendfile on; tcp_nopush on; access_log run/access;
  server { listen 127.0.0.1:8080; root .; }
}
"""
FETCH = """
import http.client, pathlib, sys, threading, os
def fetch(first):
    for number in range(first, 200, 8):
        for attempt in range(20):
            peer = http.client.HTTPConnection("127.0.0.1", 8080)
            try:
                peer.request("GET", f"/0/{number}")
                answer = peer.getresponse()
                break
            except ConnectionError:  # A worker that ends may close a connection that it never read.
                pass
        assert answer.read() == pathlib.Path(f"0/{number}").read_bytes()
threading.excepthook = lambda failure: (print(failure, file=sys.stderr), os._exit(1))
threads = [threading.Thread(target=fetch, args=[first]) for first in range(8)]
for thread in threads:
    thread.start()
"""


@pytest.fixture(scope="module", params=["lab", pytest.param("stock", marks=pytest.mark.slow)])
def host(request):
    packages = ["nginx", "lighttpd", "iproute2"]
    machine = hardware.build(request.param, tools=TOOLS, packages=packages)
    with vm.running(machine) as spec, connect(spec) as booted:
        yield booted


@pytest.fixture(scope="module")
def files(host):
    with on_drive(host, "xfs") as drive:
        host.run(["chmod", "a+rx", drive.folder])
        # A name that would be syntax in a server's configuration.
        folder = f'{drive.folder}/my "files";'
        host.run([SERVE, "load", f"--files={FILES}", "--file-size=48k", folder])
        yield folder


def serve(host, files, *options):
    words = [SERVE, "run", f"--operations={FILES}", "--connections=16", *options, files]
    with counting(host) as moved:
        report = json.loads(host.run(words, timeout=600).stdout)
    assert report["checked"] and not report["errors"] and report["operations"] >= FILES
    return report, moved


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--setting=sendfile", "--keep-open"],
        ["--workers=2", "--reconnect", "--bridge-option=--batch=8"],
        ["--urgent=2", "--classes", "--bridge-option=--p99=50ms"],
        ["--bridge-option=--all", "--bridge-option=--zero-copy"],
        ["--server=lighttpd"],
    ],
    ids=lambda options: "".join(options[:1]),
)
def test_a_server_sends_the_right_bytes_from_the_fast_path(host, files, options):
    report, moved = serve(host, files, f"--bridge={BRIDGE}", *options)
    counts = report["bridge"]
    assert counts["transfers"] > FILES / 3 and not counts["resets"]
    assert bool(counts["transfers_urgent"]) == ("--classes" in options)
    assert not host.facts.series or moved["fast_segments"] >= counts["transfers"]


@pytest.mark.parametrize("setting", ["nopush", "directio", "threads"])
def test_a_baseline_reads_every_file_from_the_drive(host, files, setting):
    def sectors_read():
        name = host.resolve("ssd1").path.rpartition("/")[2]
        return int(host.run(["cat", f"/sys/block/{name}/stat"]).stdout.split()[2])

    before = sectors_read()
    report, _ = serve(host, files, f"--setting={setting}", f"--operations={2 * FILES}")
    assert (sectors_read() - before) * 512 >= report["bytes"]
    assert report["evictions"] == 1


def test_the_bridge_stands_aside_for_one_connection(host, files):
    counts = serve(host, files, f"--bridge={BRIDGE}", "--connections=1")[0]["bridge"]
    assert (counts["sendfiles_queued"], counts["sendfiles_passed"]) == (64, FILES + 1 - 64)


def test_a_wrong_byte_fails_the_run(host, files):
    host.run([SERVE, "load", "--files=3", f"{files}/few"])
    host.run(["dd", f"of={files}/few/0/1", "seek=2000", "bs=1", "conv=notrunc"], data=b"xy")
    done = host.run(
        [SERVE, "run", "--operations=3", "--connections=1", f"{files}/few"], check=False
    )
    assert done.exit_code == 1 and json.loads(done.stdout)["errors"] >= 1
    refused = host.run([SERVE, "load", "--overwrite", f"{files}/0"], check=False)
    assert refused.exit_code == 2 and "not made by 'serve load'" in refused.stderr


def test_4_nginx_reloads_and_reopens_its_logs_under_load(host, files):
    def nginx(*words):
        return ["nginx", "-p", files, "-c", "run/own.conf", *words]

    host.run(["install", "-D", "/dev/stdin", f"{files}/run/own.conf"], data=NGINX.encode())
    host.run([BRIDGE, "--files", files, "--stats=/tmp/stats", "--batch=16", "--", *nginx()])
    # The loop goes on until the fetching has ended, with success or not.
    both = """python3 -c "$0" & while kill -0 $! 2>/dev/null; do
        "$@" -s reload; sleep 1; "$@" -s reopen; sleep 1; done; wait $!"""
    try:
        host.run(["bash", "-c", both, FETCH, *nginx()], folder=files, timeout=600)
    finally:
        host.run(nginx("-s", "quit"))
        while host.run(["pgrep", "nginx"], check=False).stdout:
            time.sleep(0.2)
    counts = dict(line.split() for line in host.run(["cat", "/tmp/stats"]).stdout.splitlines())
    assert int(counts["sendfiles_queued"]) >= FILES and counts["resets"] == "0"
    assert "alert" not in host.run(["cat", f"{files}/run/errors"]).stdout


@pytest.mark.parametrize(("transport", "mode"), [("sockets", "sockets"), ("xdp", "xdp-copy")])
def test_the_block_server_answers_from_the_fast_path(host, transport, mode):
    host.put(APPS.parent / "experiments/bench/udp.sh", "/tmp/udp.sh")
    words = ["sh", "/tmp/udp.sh", BLOCKS, transport, host.resolve("ssd0").path]
    with counting(host) as moved:
        done = host.run([*words, "--operations=2000", "--size=8m"], timeout=300)
    assert json.loads(done.stderr.splitlines()[0])["mode"] == mode
    assert json.loads(done.stdout)["operations"] == 2000
    assert not host.facts.series or moved["fast_segments"] == 2001

    beyond = host.run([*words, "--size=1000g"], check=False)
    assert beyond.exit_code == 1 and "the server has no block at" in beyond.stderr
