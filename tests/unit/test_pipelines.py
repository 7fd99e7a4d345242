"""A program that dies before a pipe fails its command, and lines that work keep working."""

import subprocess
import sys

import pytest

from hitchhike.operations.run import Request, run
from hitchhike.operations.where import Where
from hitchhike.workloads.command.template import Template

SHELLS = (["dash"], ["bash", "--posix"])
KILLED = "sh -c 'echo ops=12; kill -KILL $$'"
FAILS = "sh -c 'echo ops=12; exit 1'"

# In each, @ stands before a pipe.
PLACES = [
    "@ | tee log",
    "@|cat|cat",
    "echo in | @ | cat",
    "@ 2>&1 | grep ops | tail -n1 >|log",
    "@ 2>/dev/null | cat # a | comment",
    "A=1 env B=2 @ |\n\tcat",
    "@ \\\n| cat\necho later",
    "@ <<EOT | cat\na | b\nEOT",
    "cd . && @ | cat",
    "@ | cat && echo then",
    "@ | cat || exit",
    "@ | grep ops && echo then",
    "@ 2>&1 | grep -E ops >log || exit",
    "f() { @ | cat; }; f",
    "f()\n(\n@ | cat\n)\nf",
    "f() { @; echo after; }; f | cat",
    "(@ | cat)",
    "{ echo a; @; echo b; } | cat",
    "{ (@ | cat) } | cat",
    "for i in do 2; do @; done | cat",
    "set -- 1; for i do @ | cat; done",
    "while :; do @ | cat; break; done",
    "if false; then :; elif true; then @ | cat; else :; fi",
    "case a in b|c) ;; (a|d) @ | cat ;; esac",
    "case a in a) @;; esac | cat",
    "x=$(@ | tail -n1)",
    'x="$(case a in a) @ | cat;; esac)"',
    "x=`@ | cat`",
    "@ | cat & pid=$!; wait $pid",
    "exec 9>log 8>&1; @ | cat >&9",
    "set -u; IFS=:; @ | cat",
    "exec @ | cat",
]
WORKING = [
    "yes | head -n1",
    "yes | cat | tee /dev/null | head -n2 | wc -l",
    "while :; do echo y; done | head -n1",
    f"{sys.executable} -Sc 'while True: print(1)' 2>/dev/null | head -n1",
    "echo a | grep b | wc -l",
    "n=$(echo a | LC_ALL=C /bin/grep -c b | cat); echo $n",
    "echo a | diff - /dev/null | wc -l",
    "ls *.absent 2>/dev/null | wc -l",
    "command -v absent | wc -l",
    'printf "a\\nb\\n" | while read x; do [ $x = a ] && echo $x; done | sort',
    f"if {FAILS} | grep -q ops; then echo has; else echo lacks; fi",
    f"{FAILS} | grep -q ops && echo has",
    f"{FAILS} | grep ops >/dev/null 2>&1 && echo has",
    f"{FAILS} --help 2>&1 | grep ops || echo lacks",
    "{ yes | cat; } | head -n1",
    "yes | sh -c 'exec <&-; sleep 0.1; echo closed'",
    "! echo a | grep b",
    "echo a | grep b || echo none",
    f"{KILLED} | cat || true",
    f"{{ {FAILS} || true; }} | cat",
    'false || echo "status $?" | cat',
    "echo a | sh -c 'exit 7' || echo $?",
    "exec 9>&1; echo a | cat >&9; { echo b >&3; } 3>&1 | cat",
    "cat <<A | cat - /dev/fd/3 3<<B\none\nA\ntwo\nB",
    "trap 'echo end' EXIT; echo a | cat; { trap 'echo inner' EXIT; } | cat",
    "true | sleep 9 & cat /proc/$!/cmdline >/dev/null; kill $!; wait $! || echo $?",
    "sleep 9 & jobs -p | wc -l; kill $!",
    "echo 'a | b' \"c | d\" e\\|f $((1 | 2)) ${x:-g|h} `echo i | tr i j`",
    "set -- one; status=a; echo $1 $status | cat; echo $status",
]


def ran(script, shell, folder):
    done = subprocess.run(
        [*shell, "-ec", script], cwd=folder, input="", capture_output=True, text=True, timeout=60
    )
    return done.returncode, done.stdout


@pytest.mark.parametrize("shell", SHELLS, ids=" ".join)
@pytest.mark.parametrize("place", PLACES)
def test_the_status_is_that_of_the_program_before_the_pipe(place, shell, tmp_path):
    for program, status in ((KILLED, 137), (FAILS, 1), ("sh -c 'echo ops=12'", 0)):
        script = Template(place.replace("@", program)).script({})
        assert ran(script, shell, tmp_path)[0] == status, program


@pytest.mark.parametrize("shell", SHELLS, ids=" ".join)
@pytest.mark.parametrize("line", WORKING)
def test_a_line_that_worked_does_the_same(line, shell, tmp_path):
    before = ran(line, shell, tmp_path)
    assert before[0] == 0
    assert ran(Template(line).script({}), shell, tmp_path) == before


@pytest.mark.parametrize(
    "line",
    [
        "[[ a =~ a|b ]] && echo a | cat",
        "function f { echo a |& cat; }; f &>log | cat",
        "x=(a b); cat <(echo ${x[1]} | cat) - <<<c | cat",
        "false | true; echo ${PIPESTATUS[0]}",
    ],
)
def test_so_does_one_for_a_host_whose_sh_is_bash(line, tmp_path):
    before = ran(line, SHELLS[1], tmp_path)
    assert before[0] == 0
    assert ran(Template(line).script({}), SHELLS[1], tmp_path) == before


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("false | true", 1),
        ("absent-program | cat", 127),
        ("grep a absent-file | cat", 2),
        ("cat absent-file | cat", 1),
        (f"{KILLED} | head -n1", 137),
        (f"{KILLED} | grep -q ops && echo has", 137),
        ("sh -c 'echo ops=12; kill -PIPE $$' | tee log", 141),
        (f"if ! {FAILS} | cat; then exit 5; fi", 5),
        ("echo a | | cat", 2),
    ],
)
def test_what_is_no_excuse(line, status, tmp_path):
    assert ran(Template(line).script({}), SHELLS[0], tmp_path)[0] == status


def test_every_line_of_an_experiment_is_covered(experiment, tmp_path, monkeypatch):
    monkeypatch.setenv("HITCHHIKE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("hitchhike.runner.programs._prefix", lambda *_: None)
    keys = ("build", "setup", "run", "cleanup")
    lines = "".join(f"  {key}: expr {{where}} != {key} | cat\n" for key in keys)
    file = experiment(f"command:\n{lines}matrix: {{where: [{', '.join(keys)}, none]}}", "command")
    records = sorted(
        run(Request(file, tmp_path / "out"), Where(local=True)).records, key=lambda r: r.cell
    )
    assert [record.status for record in records] == ["failed"] * 4 + ["ok"]
    assert all("expr failed before a pipe" in record.reason for record in records[:4])
