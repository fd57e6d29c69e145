"""Writing perf.data, from Linux's perf.data-file-format.txt and linux/perf_event.h."""

import struct

IP_TID_TIME, CHAIN, CPU, PERIOD, IDENTIFIER = 7, 1 << 5, 1 << 7, 1 << 8, 1 << 16
FIELDS = IP_TID_TIME | CHAIN | CPU | PERIOD | IDENTIFIER
USER_MARK, KERNEL_MARK, DEFERRED_MARK = 2**64 - 512, 2**64 - 128, 2**64 - 640
TIMER, CYCLES = (1, 0, "cpu-clock"), (0, 0, "cycles")


def _pack_record(kind, body, misc=0):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def _pack_timed_record(kind, body, pid, time, misc=0):
    return _pack_record(
        kind, body + bytes(-len(body) % 8) + struct.pack("<iiQQQ", pid, pid, time, 0, 1), misc
    )


def pack_mmap(pid, time, start, size, offset, path, build_id=""):
    digest = bytes.fromhex(build_id)
    body = struct.pack("<iiQQQB3x20sII", pid, pid, start, size, offset, len(digest), digest, 5, 2)
    return _pack_timed_record(10, body + str(path).encode() + b"\0", pid, time, 1 << 14 if digest else 0)


def pack_fork(pid, time, parent):
    return _pack_timed_record(7, struct.pack("<iiiiQ", pid, parent, pid, parent, time), pid, time)


def pack_exec(pid, time):
    return _pack_timed_record(3, struct.pack("<ii", pid, pid) + b"new\0", pid, time, 1 << 13)


def pack_comm(pid, time, name):
    return _pack_timed_record(3, struct.pack("<ii", pid, pid) + name.encode() + b"\0", pid, time)


def pack_lost_samples(count, is_filtered=False):
    return _pack_timed_record(13, struct.pack("<Q", count), 1, 0, is_filtered << 15)


def pack_lost(count):
    return _pack_timed_record(2, struct.pack("<QQ", 1, count), 1, 0)


def pack_sample(pid, time, address, *callers, period=1, event=0):
    chain = [KERNEL_MARK if address >> 63 else USER_MARK, address, *callers]
    return _pack_sample_record(pid, time, address, chain, period, event)


def _pack_sample_record(pid, time, address, chain, period=1, event=0):
    layout = f"<QQiiQQQQ{len(chain)}Q"
    return _pack_record(
        9, struct.pack(layout, event + 1, address, pid, pid, time, 0, period, len(chain), *chain)
    )


def pack_deferred_sample(pid, time, address, cookie, *kernel_frames):
    chain = [*([KERNEL_MARK, *kernel_frames] if kernel_frames else []), DEFERRED_MARK, cookie]
    return _pack_sample_record(pid, time, address, chain)


def pack_deferred_chain(pid, time, cookie, *frames):
    return _pack_timed_record(22, struct.pack(f"<QQ{len(frames)}Q", cookie, len(frames), *frames), pid, time)


def pack_perf_data(*records, events=(TIMER,), monotonic=False):
    flags = 1 << 18 | monotonic << 25
    attributes = [
        struct.pack("<IIQQQQQ44xi32x", event[0], 128, event[1], 1, FIELDS, 0, flags, 1) for event in events
    ]
    ids = b"".join(struct.pack("<Q", index + 1) for index in range(len(events)))
    table = b"".join(
        attribute + struct.pack("<QQ", 104 + 8 * index, 8) for index, attribute in enumerate(attributes)
    )
    data, start = b"".join(records), 104 + len(ids) + len(table)
    names = struct.pack("<II", len(events), 128) + b"".join(
        attribute + struct.pack("<II64s", 0, 64, event[2].encode())
        for attribute, event in zip(attributes, events, strict=True)
    )
    header = struct.pack(
        "<8s6Q16xQ24x", b"PERFILE2", 104, 144, 104 + len(ids), len(table), start, len(data), 1 << 12
    )
    return header + ids + table + data + struct.pack("<QQ", start + len(data) + 16, len(names)) + names
