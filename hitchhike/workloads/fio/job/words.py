"""The values that fio takes for options which are no plain numbers, and their bounds."""

import re

from hitchhike.model.errors import suggest

CHOICES = {
    name: choices.split()
    for name, choices in {
        "rw_sequencer": "sequential identical",
        "io_submit_mode": "inline offload",
        "random_generator": "tausworthe lfsr tausworthe64",
        "random_distribution": "random zipf pareto normal zoned zoned_abs",
        "file_service_type": "random zipf pareto normal gauss roundrobin sequential",
        "fallocate": "none native posix keep truncate 0 1",
        "fadvise_hint": "0 1 random sequential noreuse",
        "clocksource": "gettimeofday clock_gettime cpu",
        "verify": """0 md5 crc64 crc32 crc32c-intel crc32c crc16 crc7 sha1 sha256 sha512 sha3-224
            sha3-256 sha3-384 sha3-512 xxhash meta pattern null""",
        "lockfile": "none exclusive readwrite",
        "zonemode": "none strided zbd",
        "rate_process": "linear poisson",
        "sync": "none 0 sync 1 dsync",
        "cpus_allowed_policy": "shared split",
        "continue_on_error": "none read write io verify all 0 1",
        "thinktime_blocks_type": "complete issue",
        "log_window_value": "avg max both 0 1",
    }.items()
}
"""Each may be followed by a colon and more."""

_PERCENTAGES = ("rwmixread", "rwmixwrite", "trim_percentage", "buffer_compress_percentage")
_DECIMAL = r"\d+(\.\d*)?|\.\d+"


def check(option: str, value: str | int) -> str | int:
    """Return a value, or raise ValueError if fio would not take it."""
    word, _, rest = str(value).partition(":")
    if option in CHOICES and word not in CHOICES[option]:
        raise ValueError(f"unknown value '{word}'\n{suggest(word, CHOICES[option])}")
    if option == "random_distribution" and word in ("zipf", "pareto") and rest:
        _check_skew(word, rest.partition(":")[0])
    if option in _PERCENTAGES and not 0 <= int(value) <= 100:
        raise ValueError(f"{value} is no percentage\nWrite it like 70.")
    if option == "percentile_list":
        ranks = str(value).split(":")
        if not all(re.fullmatch(_DECIMAL, rank) and 0 < float(rank) <= 100 for rank in ranks):
            raise ValueError(f"'{value}' is not a list of percentiles\nWrite it like 99:99.99.")
    return value


def _check_skew(law: str, text: str) -> None:
    number = float(text) if re.fullmatch(_DECIMAL, text) else 1
    if number == 1 or (law == "pareto" and not 0 < number < 1):
        example = "zipf:0.99, or set distribution" if law == "zipf" else "pareto:0.9"
        raise ValueError(f"fio cannot take {law}:{text}\nWrite it like {example}.")
