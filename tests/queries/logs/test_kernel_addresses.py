"""Kernel logs, symbolized by kallsyms."""

from tests.indexer.formats.test_kallsyms import MODULE, MODULE_LINES, SLIDE, TEXT, write_table
from tests.support import build_test_index, run_cidx


def test_log_addresses_are_certain_only_with_the_kernel_offset(work):
    index = build_test_index(write_table(work, "kallsyms", module_lines=MODULE_LINES))
    log = f"""
        [    9.1] RIP: 0010:{TEXT + SLIDE + 0x180:#x}
        [    9.1] Call Trace:
        [    9.1]  {TEXT + SLIDE + 0x180:#x}
        [    9.2] Kernel Offset: {SLIDE:#x} from {TEXT:#x} (relocation range: 0xffffffff80000000-0xffffffffbfffffff)
        [    0.0] Linux version 6.1
        [    3.0]  [<{TEXT + 0x104:x}>]
        [    3.0]  [<{MODULE + 4:x}>]
        [    4.0] Call Trace:
        [    4.0]  [<{TEXT + 0x104:x}>] do_read+0x4/0x80
        [    4.0]  snd_read+0x4/0x80 [snd_hda]
    """
    records = run_cidx("symbolize", work.write("dmesg", log), "--format", "json", "--db", index.db).records
    assert [(record["symbol"], bool(record["doubtful"])) for record in records] == [
        ("copy_page", False),
        ("do_read", False),
        ("do_read", True),
        ("snd_read", True),
        ("do_read", False),
        ("snd_read", False),
    ]
