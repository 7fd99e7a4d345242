"""dm and md devices, which last until the test ends. Sizes and offsets are in bytes."""

from drives import Disk


def linear(size, member, offset=0):
    return size, f"linear {member} {offset // 512}"


def striped(size, chunk, *members, offset=0):
    legs = " ".join(f"{member} {offset // 512}" for member in members)
    return size, f"striped {len(members)} {chunk // 512} {legs}"


def error(size):
    return size, "error"


def load(vm, volume, *targets):
    """Load a table of these targets, one after the other. The next resume makes it live."""
    lines, start = [], 0
    for size, target in targets:
        lines.append(f"{start // 512} {size // 512} {target}")
        start += size
    vm.hht("dm", volume.name, "load", *lines)


def exists(vm, volume):
    return not vm.status(f"test -e {volume.sys}")[0]


def _remove(vm, volume, command):
    # A ring that has just been closed holds its files a moment longer.
    vm.wait_until(f"test ! -e {volume.sys} || {command}")


def mapped(vm, name, *targets):
    volume = Disk(name)
    vm.hht("dm", name, "create")
    load(vm, volume, *targets)
    vm.hht("dm", name, "resume")
    vm.find(volume)
    vm.afterwards(_remove, vm, volume, f"hht dm {name} remove")
    return volume


def stop_command(array):
    return f"echo clear >{array.sys}/md/array_state"


def _stop(vm, array):
    _remove(vm, array, stop_command(array))
    vm.wait_until(lambda: not exists(vm, array))


def raid0(vm, name, chunk, sizes, offset=0, layout=1):
    """Return an array of so much of each member, without a superblock."""
    steps = [
        f"echo md_{name} >/sys/module/md_mod/parameters/new_array",
        f"cd /sys/block/md_{name}/md",
        "echo none >metadata_version",
        "echo raid0 >level",
        f"echo {len(sizes)} >raid_disks",
        f"echo {chunk} >chunk_size",
        f"echo {layout} >layout",
    ]
    for slot, (member, size) in enumerate(sizes.items()):
        steps += [
            f"cat {member.sys}/dev >new_dev",
            f"member=dev-$(basename $(readlink {member}))",
            f"echo {offset // 512} >$member/offset",
            f"echo {size // 1024} >$member/size",
            f"echo {slot} >$member/slot",
        ]
    vm.run(" && ".join([*steps, "echo active >array_state"]))
    array = Disk(name)
    vm.find(array)
    vm.afterwards(_stop, vm, array)
    return array
