"""GPU kernels."""

from cidx.store.schema.define import define_address, define_integer, define_table, define_text

kernels = define_table(
    "kernels",
    "image",
    "the entry points of GPU code, with what each takes; join functions on object_id and address",
    define_text("name", "demangled"),
    define_text("symbol", "as in the file"),
    define_text("target", "the GPU model, as in objects"),
    define_address("address", "its entry"),
    define_integer("size", "in bytes; in a cubin, with the callees that lie inside it"),
    define_address("file_offset", "within the object", null=True),
    define_integer(
        "registers", "for each thread: AMD's VGPRs without its AGPRs, NVIDIA's registers", null=True
    ),
    define_integer("scalar_registers", "AMD: SGPRs for each wave", null=True),
    define_integer("accumulation_registers", "AMD: AGPRs for each thread", null=True),
    define_integer(
        "spills", "AMD: VGPR and SGPR spills; NVIDIA: instructions that spill or refill", null=True
    ),
    define_integer("scalar_spills", "AMD: the SGPR spills among those", null=True),
    define_integer("shared_bytes", "static shared memory (LDS) for each block", null=True),
    define_integer("scratch_bytes", "private memory (stack) for each thread", null=True),
    define_integer("argument_bytes", "the size of its arguments", null=True),
    define_integer("max_threads", "the largest block that it was compiled for", null=True),
    define_integer("wave_size", "threads in a wave or warp", null=True),
    indexes=["object_id address"],
)
