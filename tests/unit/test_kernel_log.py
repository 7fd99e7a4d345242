"""Which lines of the kernel log fail a trial. The messages are as Linux 6.12 words them."""

import pytest

from hitchhike.runner.kernel_log import judge


@pytest.mark.parametrize(
    ("level", "text"),
    [
        (4, "Oops: 0002 [#1] PREEMPT SMP NOPTI"),
        (1, "BUG: kernel NULL pointer dereference, address: 0000000000000008"),
        (4, "WARNING: CPU: 3 PID: 812 at drivers/iommu/dma-iommu.c:1207"),
        (3, "INFO: task fio:812 blocked for more than 120 seconds."),
        (3, "critical medium error, dev nvme0n1, sector 8 op 0x0:(READ) flags 0x0"),
        (4, "nvme nvme0: I/O tag 12 (100c) opcode 0x2 (I/O Cmd) QID 1 timeout, aborting"),
        (3, "nvme nvme0: Device not ready; aborting initialisation, CSTS=0x0"),
        (3, "DMAR: [DMA Write NO_PASID] Request device [00:05.0] fault addr 0xfff00000"),
        (3, "nvme 0000:41:00.0: AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x0021]"),
        (2, "EXT4-fs error (device dm-0): ext4_find_extent:936: inode #12: bad header/extent"),
        (1, "XFS (md127): Metadata corruption detected at xfs_buf_ioend+0x51/0x480"),
    ],
)
def test_a_fault_fails(level, text):
    news, _ = judge(f"{level},8,1500000,-;{text}\n SUBSYSTEM=pci\n", 7)
    assert (news.faults, news.notes, news.lines) == ([text], [], [f"[    1.500000] {text}"])


@pytest.mark.parametrize(
    "text",
    [
        "nvme nvme0: using unchecked data buffer",
        "workqueue: iomap_dio_complete_work hogged CPU for >10000us 4 times, consider switching",
        "Spectre V2 : WARNING: Unprivileged eBPF is enabled with eIBRS on",
        "operation not supported error, dev loop0, sector 16256 op 0x9:(WRITE_ZEROES)",
        "MDS CPU bug present and SMT on, data leak possible.",
    ],
)
def test_another_warning_is_a_note(text):
    news, _ = judge(f"4,8,1,-;{text}\n", 7)
    assert (news.faults, news.notes) == ([], [f"the kernel logged: {text}"])


def test_a_gap_in_the_numbers_is_noted_and_chatter_is_not():
    records = "6,8,1,-;nvme nvme0: 1/0/1 queues\n4,9,2,-;[UFW BLOCK] IN=eth0 OUT= SRC=192.0.2.1\n"
    news, last = judge(records, 7)
    assert (news.lines, news.notes, last) == ([], [], 9)
    assert "overflowed" in judge(records, 5)[0].notes[0]
