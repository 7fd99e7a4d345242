"""A command's placeholders have their values in every construct of the shell."""

import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hitchhike.experiment import plan, schema
from hitchhike.model.errors import InputError
from hitchhike.runner.job import Job
from hitchhike.workloads.command.template import Template

# What /bin/sh is on Debian and Ubuntu, and on other distributions.
SHELLS = (["dash"], ["bash", "--posix"])
AWKWARD = [" ", "\t", "\n", "\r", "'", '"', "\\", "`id`", "$(id)", "$1", "${v}", "{v}", "*", "?"]
AWKWARD += ["[a-z]", "~", "#", ";", "&", "|", ")", "}", "-n", "%s", "\nEOT\n"]
values = st.lists(
    st.sampled_from(AWKWARD) | st.characters(codec="utf-8", exclude_characters="\0"), max_size=6
).map("".join)

# Each prints the value between < and >.
USES = [
    "printf '<%s>' {v}",
    'printf %s "<{v}>"',
    "printf %s '<{v}>'",
    "printf %s \\<{V}\\>",
    "x={v}; printf '<%s>' \"$x\"",
    "for x in {v}; do printf '<%s>' \"$x\"; done",
    "printf '<%s>' ${unset:-{v}}",
    'printf %s "<${unset:-{v}}>"',
    "x={v}.; printf '<%s>' {v}\"${x#{v}.}${x#'{v}'.}\"",
    "case {v} in {v}) printf '<%s>' {v} ;; esac",
    "printf %s \"`printf '<%s>' {v}`\"",
    'x=`printf %s "<{v}>"`; printf %s "$x"',
    "printf %s a#b >/dev/null; printf '<%s>' {v} # it's {w}",
    'x=$(cat <<EOT\n<{v}>\nEOT\n); printf %s "$x"',
    'x=$(cat <<-EOT\n\tit\'s " #<{v}>\n\tEOT\n); printf %s "${x#*#}"',
    "x=$(cat <<EOT\n$(printf '<%s>' {v})\nEOT\n); printf %s \"$x\"",
    "x=$(cat <<'A' >/dev/null && cat <<B\nit's\nA\n<{v}>\nB\n); printf %s \"$x\"",
    'x="\\{v}"; printf \'<%s>\' "${x#?}"',
    ": $((1 << 2)); printf '<%s>' \\\n{v}",
    "(trap 'printf \"<%s>\" {v}' EXIT)",
    "(trap \"printf %s '<{v}>'\" EXIT)",
]
# Each runs what stands for @ once.
CONSTRUCTS = [
    "f() {\n@\n}\nf one two",
    "g() (\n@\n)\ng",
    "set -- one two\n@",
    "(\n@\n)",
    "{\n@\n} | cat",
    "{\n@\n} &\nwait",
    "for i in 1; do\n@\ndone",
    "while :; do\n@\nbreak; done",
    "if true; then\n@\nfi",
    "case a in (b) ;; a)\n@\n;; esac",
    'printf %s "$(\n@\n)"',
    'printf %s "$(case a in a)\n@\n;; esac)"',
    "IFS='</>'\n@",
    # By itself in $(...), where bash 5.2 drops the first semicolon after a here-document.
    ": $(cat <<'END'\nit's a \" and a ) and {{v}}\nEND\n)\n@",
]


def said(text, shell, **given):
    template = Template(text)
    for name in template.names:
        template.check_place(name)
        template.check_value(name, given[name])
    return subprocess.check_output([*shell, "-ec", template.script(given)]).decode()


@settings(max_examples=200)
@given(
    values, st.sampled_from(USES), st.lists(st.sampled_from(CONSTRUCTS), max_size=3, unique=True)
)
def test_any_value_arrives_unchanged_in_any_nest_of_constructs(value, use, constructs):
    text = use
    for construct in constructs:
        text = construct.replace("@", text)
    for shell in SHELLS:
        assert said(text, shell, v=value) == f"<{value}>", shell


@pytest.mark.parametrize("shell", SHELLS, ids=" ".join)
@pytest.mark.parametrize("value", ["", "".join(AWKWARD)], ids=["empty", "awkward"])
def test_every_use_in_every_construct(shell, value):
    for construct in CONSTRUCTS:
        text = "\n".join(construct.replace("@", use) for use in USES)
        assert said(text, shell, v=value) == f"<{value}>" * len(USES), construct


@settings(max_examples=25)
@given(st.integers(-(2**40), 2**40), st.sampled_from(CONSTRUCTS))
@example(-3, CONSTRUCTS[0])
def test_a_number_arrives_in_arithmetic(number, construct):
    use = 'echo $(( ({n}+1) * 2 )) "$((1-{n}))" $(( $(echo {n}) )) {n} | tr -d "\\n"'
    for shell in SHELLS:
        found = said(construct.replace("@", use), shell, n=number)
        assert found == f"{(number + 1) * 2} {1 - number} {number} {number}"


def test_braces_that_are_no_placeholders():
    text = r"""echo ${HOME} '${HOME}' ${x:-y} \{x} '{"a": {"b": {n}}}' | awk '{print $1}' # {x}"""
    assert Template(text).names == ["n"]
    assert said("x=1; echo {{x}} ${{x}} '{{x}}'", SHELLS[0]) == "{x} 1 {x}\n"


@pytest.fixture
def job(experiment):
    return lambda text: Job(plan.make(schema.load(experiment(text, "command"))))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("command: {run: \"cat <<'E'\\n{n}\\nE\"}\nparams: {n: 1}", "quoted here-document"),
        ('command: {run: "cat <<\\\\E\\n{device}\\nE"}', "quoted here-document"),
        ('command: {run: "cat <<{n}\\n1"}\nparams: {n: 1}', "delimiter"),
        ("command: {run: 'echo $(({n}))'}\nmatrix: {n: [1, 4k]}", "'4k' is not a whole number"),
        ("command: {run: 'echo $(({n}))'}\nparams: {n: 010}", "leading zero"),
        ("command: {run: 'echo $(({n}))'}\nparams: {n: ''}", "arithmetic"),
        ("command: {run: x, cleanup: 'echo $(({device}))'}", "command.cleanup, .* arithmetic"),
        ('command: {run: "x {n}"}\nparams: {n: "a\\0b"}', "NUL"),
        ("command: {build: 'make {device}', run: x}", "until a trial begins"),
        ("command: {build: 'make {size}', run: 'x {device}'}", "until a trial begins"),
        ("command: {build: 'make {n}', run: x}", "command.build, {n} has no value"),
    ],
)
def test_plan_refuses_what_cannot_work(job, text, words):
    with pytest.raises(InputError, match=words):
        job(text)


def test_plan_takes_a_trials_own_numbers_in_arithmetic(job):
    assert job("command: {run: 'x {device} $(({size} / 2 + {seed} + {repeat}))'}").plan.cells
