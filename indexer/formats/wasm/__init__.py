"""Reading WebAssembly modules. An address is an offset in the module's file, as engines print it."""
