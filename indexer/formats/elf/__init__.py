"""Reading ELF files: headers, sections, symbols and dynamic linking."""
