"""Leaving the drivers of absent hardware out of a configuration, with Linux's localmodconfig."""

import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from hitchhike.builds import cache, kbuild
from hitchhike.model import kconfig, progress

# Patterns for the paths of the Kconfig files whose modules all stay. These are loaded when someone
# first wants them, so that they are not loaded now says nothing.
_KEPT = (
    # File systems, networking, ciphers and the block layer: all that is no driver or radio.
    "(?!drivers/|sound/|net/(wireless|mac80211|mac802154|ieee802154|bluetooth|nfc|can|ax25|atm)/)",
    "drivers/(cpufreq|md|nvme|uio|vfio|vhost)/",
    "drivers/block/(Kconfig|null_blk/|zram/)",
    "drivers/net/Kconfig",
)
# What a rescue through the console takes: a keyboard and a disk on USB.
_FOR_RESCUE = (
    *("xhci_pci", "ehci_pci", "uhci_hcd", "ohci_pci", "usbhid", "hid_generic", "evdev"),
    *("usb_storage", "uas", "sd_mod", "sr_mod"),
)


def trimmed(config: Mapping[str, str], loaded: Collection[str], source: Path) -> dict[str, str]:
    """Return a configuration without the modules that a host with these loaded does not need."""
    with (
        progress.step("Choosing the kernel's modules"),
        tempfile.TemporaryDirectory(dir=cache.folder("objects")) as scratch,
    ):
        build, log = Path(scratch), cache.folder("logs") / "trimming.log"
        log.write_text("")
        (build / ".config").write_text(kconfig.render(config))
        (build / "loaded").write_text("".join(f"{name}\n" for name in (*loaded, *_FOR_RESCUE)))
        kbuild.make(source, log, f"O={build}", "olddefconfig")
        whole = kconfig.parse((build / ".config").read_text())
        # The script follows the order of Perl's hashes, and a host's kernels must all be alike.
        settings = {"LSMOD": "loaded", "LMC_KEEP": ":".join(_KEPT), "PERL_HASH_SEED": "0"}
        kbuild.make(source, log, f"O={build}", "localmodconfig", env=settings)
        left = kconfig.parse((build / ".config").read_text())
    absent = [name for name in whole if whole[name] == "m" and left.get(name, "n") == "n"]
    return {**config, **dict.fromkeys(absent, "n")}
