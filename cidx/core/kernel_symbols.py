"""What builds and queries both know about the symbol tables of Linux: kallsyms and System.map."""

KALLSYMS_KIND = "kallsyms"  # of a table, and of each module in it
# In `_provenance.digests`. As `objects.build_id` it would make the table a rival of vmlinux.
KERNEL_BUILD_ID_KEY = "kernel_build_id"
