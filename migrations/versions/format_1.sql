CREATE TABLE objects ( /* one row for each build of a code object */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	path TEXT NOT NULL /* where it was read; inside another object, that one's path and its place there */,
	name TEXT NOT NULL /* the file name, or its name inside its parent */,
	kind TEXT NOT NULL /* executable, shared, relocatable, archive, bundle, raw, jit or graph */,
	build_id TEXT /* the GNU build id in hex */,
	sha256 TEXT /* of the file that its code came from, or else its debug information */,
	size INTEGER /* of that file in bytes */,
	arch TEXT /* x86-64, i386, aarch64, arm, riscv64 and so on */,
	isa TEXT /* the instruction set that its code is in, unless marked otherwise */,
	bits INTEGER /* 32 or 64 */,
	big_endian INTEGER /* 1 if its instructions are big-endian */,
	cpu TEXT /* the processor model that it is decoded for, where that matters */,
	target TEXT /* the GPU model, such as gfx90a:xnack- or sm_80 */,
	parent_id INTEGER /* the archive, library or dump that holds it */,
	member INTEGER /* its place among its parent's members, from 0 */,
	container_offset INTEGER /* where it starts in its parent's file; null if compressed */,
	state TEXT NOT NULL /* current, or superseded if only a label or imported data keeps it */,
	has_code INTEGER NOT NULL /* 1 if its code bytes are stored; 0 for a debug-only file */,
	has_lines INTEGER NOT NULL /* 1 if it has line ranges */,
	decoder TEXT /* what decoded its instructions; null if nothing did */,
	debug_path TEXT /* the separate debug file that was read */,
	memory_space INTEGER /* raw image: mask of the memory spaces it is in; null for all */,
	trace_id INTEGER /* raw image: the only trace source that sees it */,
	live_from INTEGER /* JIT code: when it was loaded, in its dump's clock */,
	live_until INTEGER /* JIT code: when other code replaced it */,
	indexed_at TEXT NOT NULL /* when a build last added to it, in UTC (ISO 8601) */,
	FOREIGN KEY(parent_id) REFERENCES objects (id)
);

CREATE INDEX _objects_by_build_id ON objects (build_id);

CREATE INDEX _objects_by_name ON objects (name);

CREATE INDEX _objects_by_parent_id_member ON objects (parent_id, member);

CREATE INDEX _objects_by_sha256 ON objects (sha256);

CREATE TABLE object_paths ( /* every name that an object was given under */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	path TEXT NOT NULL /* absolute, as given and with links resolved */,
	name TEXT NOT NULL /* the path's last part */,
	label TEXT /* the label that pins the object under this path */,
	is_current INTEGER NOT NULL /* 0 once other content has been indexed at this path */,
	size INTEGER /* of the file at this path when it was read */,
	sha256 TEXT /* of that file */,
	stamp TEXT /* its inode and change times; null if they were too recent to vouch for it */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _object_paths_by_name ON object_paths (name);

CREATE INDEX _object_paths_by_object_id ON object_paths (object_id);

CREATE INDEX _object_paths_by_path ON object_paths (path);

CREATE INDEX _object_paths_by_sha256 ON object_paths (sha256) WHERE sha256 IS NOT NULL;

CREATE TABLE problems ( /* what a build could not read */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	kind TEXT NOT NULL /* damaged, missing (a file that debug information refers to), no_decoder or member */,
	message TEXT NOT NULL /* what was lost, and why */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _problems_by_object_id ON problems (object_id);

CREATE TABLE _provenance ( /* what a later build needs to know to tell whether a file adds to an object */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	image_grade INTEGER NOT NULL /* 0 without code bytes, 1 with segments only, 2 with sections */,
	code_digest TEXT /* of its code and addresses: a patched copy keeps the build id */,
	symbol_count INTEGER NOT NULL /* the size of the fullest symbol tables read */,
	debug_grade INTEGER NOT NULL /* 0 for no debug information, 1 for lines, 2 for lines and scopes */,
	debug_sha256 TEXT /* of the file that the debug information came from */,
	debug_link TEXT /* the file name in .gnu_debuglink */,
	awaited TEXT NOT NULL /* JSON array of paths at which a missing file was looked for */,
	complete INTEGER NOT NULL /* 0 if members were left out or left undecoded */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _provenance_by_debug_sha256 ON _provenance (debug_sha256) WHERE debug_sha256 IS NOT NULL;

CREATE INDEX _provenance_by_object_id ON _provenance (object_id);

CREATE TABLE symbols ( /* defined symbols: .symtab, .dynsym and MiniDebugInfo merged, and PLT stubs */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	name TEXT NOT NULL /* as in the file, without its version */,
	demangled TEXT NOT NULL /* the C++ or Rust name; otherwise the same as name */,
	base_name TEXT NOT NULL /* the bare identifier: push_back for any std::vector<T>::push_back(...) */,
	address INTEGER NOT NULL /* its value, without the Thumb bit */,
	size INTEGER NOT NULL /* in bytes */,
	size_inferred INTEGER NOT NULL /* 1 if it had no size and ends at the next symbol or its section's end */,
	kind TEXT NOT NULL /* function, ifunc, plt, object, label, tls or absolute */,
	binding TEXT NOT NULL /* global, weak, local or unique */,
	version TEXT /* such as @@GLIBC_2.14 (the default) or @GLIBC_2.2.5 */,
	exported INTEGER NOT NULL /* 1 if other objects can link to it */,
	file_offset INTEGER /* null if its bytes are not in the file */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _symbols_by_base_name ON symbols (base_name);

CREATE INDEX _symbols_by_name ON symbols (name);

CREATE INDEX _symbols_by_object_id_address ON symbols (object_id, address);

CREATE TABLE _symbol_ranges ( /* symbols flattened into disjoint ranges */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	address INTEGER NOT NULL /* where it starts */,
	size INTEGER NOT NULL /* in bytes */,
	symbol_id INTEGER NOT NULL /* the innermost symbol, and of aliases the most public */,
	PRIMARY KEY (object_id, address),
	FOREIGN KEY(object_id) REFERENCES objects (id),
	FOREIGN KEY(symbol_id) REFERENCES symbols (id)
)
 WITHOUT ROWID;

CREATE TABLE _modes ( /* where code changes instruction set or gives way to data, as Arm's mapping symbols say */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	address INTEGER NOT NULL /* where the change is */,
	isa TEXT /* what follows; null for data */,
	PRIMARY KEY (object_id, address),
	FOREIGN KEY(object_id) REFERENCES objects (id)
)
 WITHOUT ROWID;

CREATE TABLE functions ( /* one row for each body of code, whatever its aliases, so that sizes add up */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	name TEXT /* demangled; null for a stripped function */,
	address INTEGER NOT NULL /* its entry */,
	size INTEGER NOT NULL /* bytes in all its ranges */,
	no_return INTEGER /* 1 if it never returns to its caller; null without instructions */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _functions_by_object_id_address ON functions (object_id, address);

CREATE TABLE function_ranges ( /* the disjoint address ranges of functions; a .cold part is a second range */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	start_address INTEGER NOT NULL /* first byte */,
	end_address INTEGER NOT NULL /* one past the last byte */,
	function_id INTEGER NOT NULL /* the function */,
	PRIMARY KEY (object_id, start_address),
	FOREIGN KEY(object_id) REFERENCES objects (id),
	FOREIGN KEY(function_id) REFERENCES functions (id)
)
 WITHOUT ROWID;

CREATE INDEX _function_ranges_by_function_id ON function_ranges (function_id);

CREATE TABLE _forms ( /* distinct instructions */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	isa TEXT NOT NULL /* its instruction set */,
	mnemonic TEXT NOT NULL /* with its prefixes */,
	operands TEXT NOT NULL /* without a direct target */,
	traits INTEGER NOT NULL /* from bit 0: the flow; bit 4: conditional; bit 5: shows its target; from 6: the size */
);

CREATE TABLE form_ranges ( /* the ids of instruction_forms that an object's instructions lie among; small objects share theirs */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	first_form_id INTEGER NOT NULL /* the same for all the objects that share forms */,
	last_form_id INTEGER NOT NULL /* none of its instructions has a higher one */,
	PRIMARY KEY (object_id, first_form_id),
	FOREIGN KEY(object_id) REFERENCES objects (id)
)
 WITHOUT ROWID;

CREATE INDEX _form_ranges_by_first_form_id ON form_ranges (first_form_id);

CREATE TABLE _released_forms ( /* the form_ranges that the transaction at hand has deleted; empty once it commits */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	first_form_id INTEGER NOT NULL /* as it was */,
	last_form_id INTEGER NOT NULL /* as it was */
);

CREATE TABLE _instructions ( /* one row for each instruction */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	address INTEGER NOT NULL /* where it starts */,
	form_id INTEGER NOT NULL /* its text and class */,
	target INTEGER /* where it branches or calls to */,
	PRIMARY KEY (object_id, address),
	FOREIGN KEY(object_id) REFERENCES objects (id),
	FOREIGN KEY(form_id) REFERENCES _forms (id)
)
 WITHOUT ROWID;

CREATE TABLE _blocks ( /* basic blocks, each with its usual two edges */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	address INTEGER NOT NULL /* where it starts */,
	size INTEGER NOT NULL /* in bytes */,
	function_id INTEGER NOT NULL /* its function */,
	loop_id INTEGER /* its innermost loop */,
	ending INTEGER NOT NULL /* from bit 0: the edge to the next block; from 4: the edge to target; from 8: the exit */,
	target INTEGER /* the block that it jumps to */,
	PRIMARY KEY (object_id, address),
	FOREIGN KEY(object_id) REFERENCES objects (id),
	FOREIGN KEY(function_id) REFERENCES functions (id),
	FOREIGN KEY(loop_id) REFERENCES _loops (id)
)
 WITHOUT ROWID;

CREATE TABLE _more_edges ( /* the edges that do not fit in _blocks: those of jump tables and of imported graphs */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	source INTEGER NOT NULL /* the block it leaves */,
	target INTEGER NOT NULL /* the block it enters */,
	kind INTEGER NOT NULL /* the kind of edge, plus 8 for a back edge */,
	PRIMARY KEY (object_id, source, target, kind),
	FOREIGN KEY(object_id) REFERENCES objects (id)
)
 WITHOUT ROWID;

CREATE TABLE _block_labels ( /* the names that an imported graph gave its blocks */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	address INTEGER NOT NULL /* the block */,
	label TEXT NOT NULL /* its name */,
	PRIMARY KEY (object_id, address),
	FOREIGN KEY(object_id) REFERENCES objects (id)
)
 WITHOUT ROWID;

CREATE TABLE _imported_functions ( /* the functions of an imported graph */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	function_id INTEGER NOT NULL /* the function */,
	original INTEGER /* the entry of the function of the parent object that it stands in for */,
	numbered INTEGER NOT NULL /* 1 if the graph gave no addresses, so that its blocks have numbers in their place */,
	PRIMARY KEY (object_id, function_id),
	FOREIGN KEY(object_id) REFERENCES objects (id),
	FOREIGN KEY(function_id) REFERENCES functions (id)
)
 WITHOUT ROWID;

CREATE INDEX _imported_functions_by_original ON _imported_functions (original) WHERE original IS NOT NULL;

CREATE TABLE _loops ( /* loops */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	function_id INTEGER NOT NULL /* its function */,
	parent_id INTEGER /* the loop around it */,
	header INTEGER NOT NULL /* its first entry */,
	latch INTEGER /* an address in the branch that closes it; null if blocks are numbered */,
	depth INTEGER NOT NULL /* from 1 */,
	blocks INTEGER NOT NULL /* how many, nested loops included */,
	irreducible INTEGER NOT NULL /* 1 if it has several entries */,
	FOREIGN KEY(object_id) REFERENCES objects (id),
	FOREIGN KEY(function_id) REFERENCES functions (id),
	FOREIGN KEY(parent_id) REFERENCES _loops (id)
);

CREATE INDEX _loops_by_function_id ON _loops (function_id);

CREATE INDEX _loops_by_object_id ON _loops (object_id);

CREATE TABLE loop_entries ( /* the blocks through which control enters each loop */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	loop_id INTEGER NOT NULL /* the loop */,
	address INTEGER NOT NULL /* the block's start_address */,
	PRIMARY KEY (object_id, loop_id, address),
	FOREIGN KEY(object_id) REFERENCES objects (id),
	FOREIGN KEY(loop_id) REFERENCES _loops (id)
)
 WITHOUT ROWID;

CREATE TABLE _calls ( /* calls and tail calls */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	address INTEGER NOT NULL /* the instruction */,
	ordinal INTEGER DEFAULT '0' /* tells apart an imported block's calls */,
	caller_id INTEGER NOT NULL /* the function it is in */,
	callee_id INTEGER /* the function it reaches */,
	target INTEGER /* where it goes */,
	tail INTEGER NOT NULL /* 1 for a jump */,
	external TEXT /* the name of a callee that lies outside the object */,
	PRIMARY KEY (object_id, address, ordinal),
	FOREIGN KEY(object_id) REFERENCES objects (id),
	FOREIGN KEY(caller_id) REFERENCES functions (id),
	FOREIGN KEY(callee_id) REFERENCES functions (id)
)
 WITHOUT ROWID;

CREATE INDEX _calls_by_callee_id ON _calls (callee_id) WHERE callee_id IS NOT NULL;

CREATE INDEX _calls_by_external ON _calls (external) WHERE external IS NOT NULL;

CREATE TABLE sections ( /* the object's sections */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	name TEXT NOT NULL /* such as .text */,
	address INTEGER /* null if it is not loaded; laid out by cidx in a relocatable object */,
	size INTEGER NOT NULL /* in bytes */,
	file_offset INTEGER /* within the object; null if its bytes are not in the file */,
	flags INTEGER NOT NULL /* ELF's sh_flags: 1 writable, 2 loaded, 4 executable */,
	type TEXT NOT NULL /* such as PROGBITS */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _sections_by_object_id ON sections (object_id);

CREATE TABLE segments ( /* the object's program headers */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	type TEXT NOT NULL /* such as LOAD */,
	address INTEGER NOT NULL /* where it starts */,
	size INTEGER NOT NULL /* bytes in memory */,
	file_offset INTEGER /* within the object; null if only a debug file was seen */,
	file_size INTEGER /* bytes in the file */,
	flags INTEGER NOT NULL /* ELF's p_flags: 1 executable, 2 writable, 4 readable */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _segments_by_object_id ON segments (object_id);

CREATE TABLE _regions ( /* every address that the object holds, in disjoint ranges: its sections, then the rest of its segments */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	address INTEGER NOT NULL /* where it starts */,
	size INTEGER NOT NULL /* in bytes */,
	file_offset INTEGER /* null if its bytes are not in the file */,
	section TEXT /* the section's name */,
	executable INTEGER NOT NULL /* 1 for code */,
	PRIMARY KEY (object_id, address),
	FOREIGN KEY(object_id) REFERENCES objects (id)
)
 WITHOUT ROWID;

CREATE TABLE _pages ( /* code bytes; each page runs on into the next, so that it holds whole every row that starts in it */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	address INTEGER NOT NULL /* where it starts */,
	size INTEGER NOT NULL /* bytes before the next page starts */,
	bytes BLOB NOT NULL /* the code */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _pages_by_object_id_address ON _pages (object_id, address);

CREATE TABLE kernels ( /* the entry points of GPU code, with what each takes; join functions on object_id and address */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	name TEXT NOT NULL /* demangled */,
	symbol TEXT NOT NULL /* as in the file */,
	target TEXT NOT NULL /* the GPU model, as in objects */,
	address INTEGER NOT NULL /* its entry */,
	size INTEGER NOT NULL /* in bytes; in a cubin, with the callees that lie inside it */,
	file_offset INTEGER /* within the object */,
	registers INTEGER /* for each thread: AMD's VGPRs, NVIDIA's registers */,
	scalar_registers INTEGER /* AMD: SGPRs for each wave */,
	accumulation_registers INTEGER /* AMD: AGPRs for each thread */,
	spills INTEGER /* AMD: VGPR and SGPR spills; NVIDIA: instructions that spill or refill */,
	scalar_spills INTEGER /* AMD: the SGPR spills among those */,
	shared_bytes INTEGER /* static shared memory (LDS) for each block */,
	scratch_bytes INTEGER /* private memory (stack) for each thread */,
	argument_bytes INTEGER /* the size of its arguments */,
	max_threads INTEGER /* the largest block that it was compiled for */,
	wave_size INTEGER /* threads in a wave or warp */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _kernels_by_object_id_address ON kernels (object_id, address);

CREATE TABLE dynamic_entries ( /* the dynamic section */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	ordinal INTEGER NOT NULL /* its place in the section, from 0 */,
	tag TEXT NOT NULL /* such as NEEDED, SONAME or RUNPATH */,
	value INTEGER NOT NULL /* the number or address */,
	text TEXT /* the string, for a tag that names one */,
	PRIMARY KEY (object_id, ordinal),
	FOREIGN KEY(object_id) REFERENCES objects (id)
)
 WITHOUT ROWID;

CREATE TABLE imports ( /* symbols that the object uses and does not define */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	name TEXT NOT NULL /* as in the file */,
	demangled TEXT NOT NULL /* the C++ or Rust name; otherwise the same as name */,
	version TEXT /* the version it asks for, such as GLIBC_2.14 */,
	library TEXT /* the needed library that it expects that version from */,
	binding TEXT NOT NULL /* global or weak */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _imports_by_name ON imports (name);

CREATE INDEX _imports_by_object_id ON imports (object_id);

CREATE TABLE _relocation_kinds ( /* each distinct pair of a type and a symbol */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	number INTEGER NOT NULL /* from 0 in each object */,
	type TEXT NOT NULL /* as in relocations */,
	symbol TEXT /* as in relocations */,
	PRIMARY KEY (object_id, number),
	FOREIGN KEY(object_id) REFERENCES objects (id)
)
 WITHOUT ROWID;

CREATE TABLE _relocations ( /* one row for each relocation */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	address INTEGER NOT NULL /* the place that it changes */,
	ordinal INTEGER NOT NULL /* as in relocations */,
	kind INTEGER NOT NULL /* its number in _relocation_kinds */,
	addend INTEGER /* as in relocations */,
	PRIMARY KEY (object_id, address, ordinal),
	FOREIGN KEY(object_id) REFERENCES objects (id)
)
 WITHOUT ROWID;

CREATE TABLE strings ( /* NUL-terminated UTF-8 text of 4 bytes or more in read-only data */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	address INTEGER NOT NULL /* where it starts */,
	text TEXT NOT NULL /* the string */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _strings_by_object_id_address ON strings (object_id, address);

CREATE TABLE samples ( /* saved profiles: one row for each event, recorded address and blamed instruction */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	profile TEXT NOT NULL /* the name that it was saved under */,
	event TEXT /* such as cpu-clock:u; null if the input named none */,
	object_id INTEGER /* the object it is in; null if unresolved */,
	address INTEGER /* the instruction that is blamed; null if unresolved */,
	raw_address INTEGER /* as recorded, in the object; if unresolved, the number in the input */,
	rule TEXT /* what led from raw_address to address: exact, fall_through, branch, call and so on */,
	candidates TEXT NOT NULL /* JSON array of the other instructions that may be to blame */,
	object TEXT /* the object's path when the profile was saved, or the file that was mapped */,
	symbol TEXT /* perf's name for an unresolved address */,
	unresolved TEXT /* why it reached no indexed code */,
	site INTEGER NOT NULL /* its number within the profile's event */,
	samples INTEGER NOT NULL /* how many fell there */,
	period INTEGER NOT NULL /* the sum of their periods, such as nanoseconds or cycles; else the same as samples */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _samples_by_object_id_address ON samples (object_id, address);

CREATE INDEX _samples_by_profile ON samples (profile);

CREATE TABLE _callers ( /* the sites of call chains that have no samples of their own */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	profile TEXT NOT NULL /* the name that it was saved under */,
	event TEXT /* such as cpu-clock:u; null if the input named none */,
	object_id INTEGER /* the object it is in; null if unresolved */,
	address INTEGER /* the instruction that is blamed; null if unresolved */,
	raw_address INTEGER /* as recorded, in the object; if unresolved, the number in the input */,
	rule TEXT /* what led from raw_address to address: exact, fall_through, branch, call and so on */,
	candidates TEXT NOT NULL /* JSON array of the other instructions that may be to blame */,
	object TEXT /* the object's path when the profile was saved, or the file that was mapped */,
	symbol TEXT /* perf's name for an unresolved address */,
	unresolved TEXT /* why it reached no indexed code */,
	site INTEGER NOT NULL /* its number within the profile's event */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _callers_by_object_id_address ON _callers (object_id, address);

CREATE INDEX _callers_by_profile ON _callers (profile);

CREATE TABLE _profiles ( /* one row for each event of a saved profile */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	profile TEXT NOT NULL /* the name that it was saved under */,
	event TEXT /* such as cpu-clock:u; null if the input named none */,
	pc TEXT NOT NULL /* the rule for its samples: exact, sample or return */,
	attribution TEXT NOT NULL /* that rule and its reason, in words */,
	stacks TEXT NOT NULL /* JSON array of [sites from the innermost, samples, period] */
);

CREATE INDEX _profiles_by_profile ON _profiles (profile);

CREATE TABLE files ( /* the source files that an object's lines and call sites name */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	path TEXT NOT NULL /* joined to its compile directory */,
	name TEXT NOT NULL /* the path's last part */,
	md5 TEXT /* the checksum of its contents, where the compiler recorded one */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _files_by_name ON files (name);

CREATE INDEX _files_by_object_id ON files (object_id);

CREATE TABLE _name_parts ( /* the distinct stretches of long names */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	text TEXT NOT NULL /* the stretch */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _name_parts_by_object_id ON _name_parts (object_id);

CREATE TABLE _stored_names ( /* the distinct names of scopes */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	name TEXT NOT NULL /* demangled */,
	linkage_name TEXT /* mangled, where that differs */,
	first_part_id INTEGER /* set if both names are JSON arrays of their parts, as distances from this one */,
	base_name TEXT /* the bare identifier, where that differs */,
	first_scope_id INTEGER NOT NULL /* the first scope of this name */,
	scopes TEXT NOT NULL /* JSON array of the scopes of this name, as distances from the first */,
	FOREIGN KEY(object_id) REFERENCES objects (id),
	FOREIGN KEY(first_part_id) REFERENCES _name_parts (id),
	FOREIGN KEY(first_scope_id) REFERENCES _scopes (id)
);

CREATE INDEX _stored_names_by_base_name ON _stored_names (coalesce(base_name, name));

CREATE INDEX _stored_names_by_object_id ON _stored_names (object_id);

CREATE TABLE _scopes ( /* functions and inlined copies */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	parent_id INTEGER /* what it is inlined into */,
	name_id INTEGER /* its name */,
	call_file_id INTEGER /* the call site's file */,
	call_line INTEGER /* the call site's line */,
	call_column INTEGER /* the call site's column */,
	address INTEGER NOT NULL /* its lowest address */,
	ranges TEXT NOT NULL /* for each, its distance from address and its size: 0,12;40,8 */,
	FOREIGN KEY(object_id) REFERENCES objects (id),
	FOREIGN KEY(parent_id) REFERENCES _scopes (id),
	FOREIGN KEY(name_id) REFERENCES _stored_names (id),
	FOREIGN KEY(call_file_id) REFERENCES files (id)
);

CREATE INDEX _scopes_by_object_id ON _scopes (object_id);

CREATE TABLE _lines ( /* disjoint line ranges, cut where the innermost scope changes */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	address INTEGER NOT NULL /* where it starts */,
	size INTEGER NOT NULL /* in bytes */,
	file_id INTEGER /* its file */,
	line INTEGER /* its line */,
	col INTEGER /* its column */,
	discriminator INTEGER /* tells apart blocks on one line */,
	scope_id INTEGER /* the innermost scope */,
	earlier TEXT /* distance from file_id, line and column of each row before it: 0,7,2;1,9,5 */,
	PRIMARY KEY (object_id, address),
	FOREIGN KEY(object_id) REFERENCES objects (id),
	FOREIGN KEY(file_id) REFERENCES files (id),
	FOREIGN KEY(scope_id) REFERENCES _scopes (id)
)
 WITHOUT ROWID;

CREATE TABLE _folded_lines ( /* the line ranges of functions folded into another */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	address INTEGER NOT NULL /* where it starts */,
	copy INTEGER NOT NULL /* tells apart the functions at one address, from 1 */,
	size INTEGER NOT NULL /* in bytes */,
	file_id INTEGER /* its file */,
	line INTEGER /* its line */,
	col INTEGER /* its column */,
	discriminator INTEGER /* tells apart blocks on one line */,
	scope_id INTEGER /* the innermost scope */,
	earlier TEXT /* distance from file_id, line and column of each row before it: 0,7,2;1,9,5 */,
	PRIMARY KEY (object_id, address, copy),
	FOREIGN KEY(object_id) REFERENCES objects (id),
	FOREIGN KEY(file_id) REFERENCES files (id),
	FOREIGN KEY(scope_id) REFERENCES _scopes (id)
)
 WITHOUT ROWID;

CREATE TABLE _line_cells ( /* for each band of 16 source lines, the cells of 256 bytes in which its ranges start */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	file_id INTEGER NOT NULL /* its file */,
	first_line INTEGER NOT NULL /* the band's first line */,
	cell INTEGER NOT NULL /* the lowest cell: its address over its size */,
	cells TEXT NOT NULL /* JSON array of all the cells, as distances from the lowest */,
	PRIMARY KEY (object_id, file_id, first_line),
	FOREIGN KEY(object_id) REFERENCES objects (id),
	FOREIGN KEY(file_id) REFERENCES files (id)
)
 WITHOUT ROWID;

CREATE TABLE _imported_lines ( /* line maps from outside, which are laid over the object's own lines */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	address INTEGER NOT NULL /* where it starts */,
	size INTEGER NOT NULL /* in bytes */,
	file TEXT NOT NULL /* its file */,
	line INTEGER NOT NULL /* its line */,
	PRIMARY KEY (object_id, address),
	FOREIGN KEY(object_id) REFERENCES objects (id)
)
 WITHOUT ROWID;

CREATE VIEW instruction_forms ( /* distinct instructions: filter here, then join form_ranges, and instructions on form_id */
	"id" /* unique in the file and never reused */,
	"isa" /* x86-64, i386, a64, a32, t32 and so on */,
	"size" /* in bytes */,
	"mnemonic" /* with its prefixes; .word or .byte for what is not an instruction */,
	"operands" /* without a direct target */,
	"shows_target" /* 1 if the instruction's text ends with its target_address */,
	"flow" /* as in instructions */,
	"conditional" /* as in instructions */
) AS SELECT
  id,
  isa,
  traits >> 6,
  mnemonic,
  operands,
  traits & 32 != 0,
  CASE traits & 15 WHEN 0 THEN 'plain' WHEN 1 THEN 'branch' WHEN 2 THEN 'call' WHEN 3 THEN 'return' WHEN 4 THEN 'indirect' WHEN 5 THEN 'trap' WHEN 6 THEN 'syscall' WHEN 7 THEN 'barrier' WHEN 8 THEN 'wait' WHEN 9 THEN 'data' END,
  traits & 16 != 0
FROM _forms;

CREATE VIEW instructions ( /* every byte of code belongs to exactly one row */
	"object_id" /* the object it belongs to */,
	"address" /* where it starts; unique within an object */,
	"size" /* in bytes */,
	"file_offset" /* within the object */,
	"bytes" /* as in the file */,
	"isa" /* x86-64, i386, a64, a32, t32 and so on */,
	"mnemonic" /* with its prefixes; .word or .byte for data */,
	"operands" /* Intel syntax on x86 */,
	"flow" /* plain, branch, call, return, indirect (a jump), trap, syscall, barrier, wait or data */,
	"conditional" /* 1 under a condition, a predicate or an IT block */,
	"target_address" /* where a direct branch or call goes */,
	"form_id" /* its row in instruction_forms */,
	"function_id" /* the containing function */,
	"function" /* that function's demangled name */,
	"inlined_function" /* the innermost inlined function */,
	"file" /* the innermost source file */,
	"line" /* the innermost source line */,
	"scope_id" /* the innermost scope */,
	"loop_id" /* the innermost loop */
) AS SELECT
  i.object_id,
  i.address,
  (SELECT size FROM instruction_forms WHERE id = i.form_id),
  (SELECT CASE WHEN i.address < r.address + r.size THEN r.file_offset + (i.address - r.address) END FROM _regions r WHERE r.object_id = i.object_id AND r.address <= i.address ORDER BY r.address DESC LIMIT 1),
  (SELECT CASE WHEN i.address < r.address + r.size THEN substr(r.bytes, i.address - r.address + 1, (SELECT size FROM instruction_forms WHERE id = i.form_id)) END FROM _pages r WHERE r.object_id = i.object_id AND r.address <= i.address ORDER BY r.address DESC LIMIT 1),
  (SELECT isa FROM instruction_forms WHERE id = i.form_id),
  (SELECT mnemonic FROM instruction_forms WHERE id = i.form_id),
  (SELECT CASE WHEN shows_target THEN operands || printf('0x%x', i.target) ELSE operands END FROM instruction_forms WHERE id = i.form_id),
  (SELECT flow FROM instruction_forms WHERE id = i.form_id),
  (SELECT conditional FROM instruction_forms WHERE id = i.form_id),
  i.target,
  i.form_id,
  (SELECT CASE WHEN i.address < r.end_address THEN r.function_id END FROM function_ranges r WHERE r.object_id = i.object_id AND r.start_address <= i.address ORDER BY r.start_address DESC LIMIT 1),
  (SELECT CASE WHEN i.address < r.end_address THEN (SELECT name FROM functions WHERE id = r.function_id) END FROM function_ranges r WHERE r.object_id = i.object_id AND r.start_address <= i.address ORDER BY r.start_address DESC LIMIT 1),
  (SELECT CASE WHEN i.address < r.address + r.size THEN (SELECT (SELECT name FROM _names WHERE id = s.name_id) FROM _scopes s WHERE s.id = r.scope_id AND s.parent_id IS NOT NULL) END FROM _lines r WHERE r.object_id = i.object_id AND r.address <= i.address ORDER BY r.address DESC LIMIT 1),
  (SELECT CASE WHEN i.address < r.address + r.size THEN (SELECT path FROM files WHERE id = r.file_id) END FROM _lines r WHERE r.object_id = i.object_id AND r.address <= i.address ORDER BY r.address DESC LIMIT 1),
  (SELECT CASE WHEN i.address < r.address + r.size THEN r.line END FROM _lines r WHERE r.object_id = i.object_id AND r.address <= i.address ORDER BY r.address DESC LIMIT 1),
  (SELECT CASE WHEN i.address < r.address + r.size THEN r.scope_id END FROM _lines r WHERE r.object_id = i.object_id AND r.address <= i.address ORDER BY r.address DESC LIMIT 1),
  (SELECT CASE WHEN i.address < r.address + r.size THEN r.loop_id END FROM _blocks r WHERE r.object_id = i.object_id AND r.address <= i.address ORDER BY r.address DESC LIMIT 1)
FROM _instructions i;

CREATE VIEW blocks ( /* disjoint basic blocks; a call ends a block, and padding that nothing reaches is in none */
	"object_id" /* the object it belongs to */,
	"start_address" /* first byte; names the block within its object */,
	"end_address" /* one past the last byte */,
	"function_id" /* its function */,
	"loop_id" /* its innermost loop */,
	"exit" /* how it leaves the function: return, tail_call, no_return, trap or unresolved */,
	"unresolved" /* 1 if it ends in a jump to unknown targets */,
	"label" /* its name in an imported graph */
) AS SELECT
  b.object_id,
  b.address,
  b.address + b.size,
  b.function_id,
  b.loop_id,
  CASE b.ending >> 8 WHEN 1 THEN 'return' WHEN 2 THEN 'tail_call' WHEN 3 THEN 'no_return' WHEN 4 THEN 'trap' WHEN 5 THEN 'unresolved' END,
  b.ending >> 8 = 5,
  (SELECT label FROM _block_labels n WHERE n.object_id = b.object_id AND n.address = b.address)
FROM _blocks b;

CREATE VIEW edges ( /* control flow between the blocks of a function; calls holds the flow between functions */
	"object_id" /* the object it belongs to */,
	"source_address" /* the start_address of the block it leaves */,
	"target_address" /* the start_address of the block it enters */,
	"kind" /* fall_through, direct, taken, not_taken, call_fall_through or indirect */,
	"is_back_edge" /* 1 if it runs from inside a loop to one of that loop's entries */
) AS SELECT object_id, address, address + size, CASE ending & 7 WHEN 0 THEN 'none' WHEN 1 THEN 'fall_through' WHEN 2 THEN 'direct' WHEN 3 THEN 'taken' WHEN 4 THEN 'not_taken' WHEN 5 THEN 'call_fall_through' WHEN 6 THEN 'indirect' END, ending & 8 != 0
FROM _blocks WHERE ending & 15
UNION ALL
SELECT object_id, address, target, CASE ending >> 4 & 7 WHEN 0 THEN 'none' WHEN 1 THEN 'fall_through' WHEN 2 THEN 'direct' WHEN 3 THEN 'taken' WHEN 4 THEN 'not_taken' WHEN 5 THEN 'call_fall_through' WHEN 6 THEN 'indirect' END, ending >> 4 & 8 != 0
FROM _blocks WHERE target IS NOT NULL
UNION ALL
SELECT object_id, source, target, CASE kind & 7 WHEN 0 THEN 'none' WHEN 1 THEN 'fall_through' WHEN 2 THEN 'direct' WHEN 3 THEN 'taken' WHEN 4 THEN 'not_taken' WHEN 5 THEN 'call_fall_through' WHEN 6 THEN 'indirect' END, kind & 8 != 0
FROM _more_edges;

CREATE VIEW calls ( /* every call and tail call */
	"object_id" /* the object it belongs to */,
	"address" /* the instruction; its block, if an imported graph says no more */,
	"caller_id" /* the function it is in */,
	"caller" /* that function's name */,
	"callee_id" /* the function it reaches, if that is in this object */,
	"callee" /* the name of what it reaches, such as memcpy@plt */,
	"external" /* the same, if that lies outside the object; indexed */,
	"target_address" /* where it goes */,
	"is_tail_call" /* 1 for a jump to another function */,
	"loop_id" /* the innermost loop around it */
) AS SELECT
  c.object_id,
  c.address,
  c.caller_id,
  (SELECT name FROM functions WHERE id = c.caller_id),
  c.callee_id,
  coalesce(c.external, (SELECT name FROM functions WHERE id = c.callee_id)),
  c.external,
  c.target,
  c.tail,
  (SELECT CASE WHEN c.address < r.address + r.size THEN r.loop_id END FROM _blocks r WHERE r.object_id = c.object_id AND r.address <= c.address ORDER BY r.address DESC LIMIT 1)
FROM _calls c;

CREATE VIEW loops ( /* loops by Havlak's definition, irreducible ones included */
	"id" /* unique in the file and never reused */,
	"object_id" /* the object it belongs to */,
	"function_id" /* its function */,
	"function" /* that function's name */,
	"parent_id" /* the loop around it */,
	"header_address" /* its first entry; loop_entries has them all */,
	"depth" /* 1 for an outermost loop */,
	"blocks" /* how many it has, nested loops included */,
	"irreducible" /* 1 if it has several entries */,
	"file" /* the source file of the branch that closes it */,
	"line" /* that branch's line */
) AS SELECT
  l.id,
  l.object_id,
  l.function_id,
  (SELECT name FROM functions WHERE id = l.function_id),
  l.parent_id,
  l.header,
  l.depth,
  l.blocks,
  l.irreducible,
  coalesce((SELECT CASE WHEN l.latch < r.address + r.size THEN (SELECT path FROM files WHERE id = r.file_id) END FROM _lines r WHERE r.object_id = l.object_id AND r.address <= l.latch ORDER BY r.address DESC LIMIT 1), (SELECT (SELECT CASE WHEN g.latch < r.address + r.size THEN (SELECT path FROM files WHERE id = r.file_id) END FROM _lines r WHERE r.object_id = g.object_id AND r.address <= g.latch ORDER BY r.address DESC LIMIT 1) FROM (SELECT parent_id AS object_id, l.latch FROM objects WHERE id = l.object_id AND kind = 'graph') g)),
  coalesce((SELECT CASE WHEN l.latch < r.address + r.size THEN r.line END FROM _lines r WHERE r.object_id = l.object_id AND r.address <= l.latch ORDER BY r.address DESC LIMIT 1), (SELECT (SELECT CASE WHEN g.latch < r.address + r.size THEN r.line END FROM _lines r WHERE r.object_id = g.object_id AND r.address <= g.latch ORDER BY r.address DESC LIMIT 1) FROM (SELECT parent_id AS object_id, l.latch FROM objects WHERE id = l.object_id AND kind = 'graph') g))
FROM _loops l;

CREATE VIEW relocations ( /* a linked object's dynamic relocations; in a relocatable object, those of its loaded sections */
	"object_id" /* the object it belongs to */,
	"ordinal" /* its place among the object's relocations, from 0 */,
	"address" /* the place that it changes */,
	"type" /* such as R_X86_64_JUMP_SLOT; its number where cidx knows no name */,
	"symbol" /* the symbol's or the section's name */,
	"addend" /* null if it is stored at the place itself */
) AS SELECT
  r.object_id,
  r.ordinal,
  r.address,
  (SELECT type FROM _relocation_kinds WHERE object_id = r.object_id AND number = r.kind),
  (SELECT symbol FROM _relocation_kinds WHERE object_id = r.object_id AND number = r.kind),
  r.addend
FROM _relocations r;

CREATE VIEW needed_libraries ( /* the libraries that the dynamic linker loads for an object */
	"object_id" /* the object that needs it */,
	"name" /* such as libc.so.6 */
) AS SELECT
  object_id,
  text
FROM dynamic_entries WHERE tag = 'NEEDED';

CREATE VIEW exports ( /* symbols that other objects can link to */
	"object_id" /* the object that defines it */,
	"name" /* as in the file */,
	"demangled" /* the C++ or Rust name; otherwise the same as name */,
	"version" /* such as GLIBC_2.14 */,
	"is_default" /* 1 if a new link would choose it */,
	"address" /* its value */,
	"size" /* in bytes */,
	"kind" /* as in symbols */,
	"binding" /* global, weak or unique */
) AS SELECT
  object_id,
  name,
  demangled,
  ltrim(version, '@'),
  coalesce(version LIKE '@@%', 1),
  address,
  size,
  kind,
  binding
FROM symbols WHERE exported;

CREATE VIEW _names ( /* the distinct names of scopes, each in one piece */
	"id" /* as in _stored_names */,
	"object_id" /* the object it belongs to */,
	"name" /* demangled */,
	"linkage_name" /* mangled, where that differs */,
	"base_name" /* the bare identifier */,
	"first_scope_id" /* as in _stored_names */,
	"scopes" /* as in _stored_names */
) AS SELECT
  n.id,
  n.object_id,
  iif(n.first_part_id IS NULL, n.name, (SELECT group_concat((SELECT text FROM _name_parts WHERE id = n.first_part_id + p.value), '') FROM json_each(n.name) p)),
  iif(n.first_part_id IS NULL, n.linkage_name, (SELECT group_concat((SELECT text FROM _name_parts WHERE id = n.first_part_id + p.value), '') FROM json_each(n.linkage_name) p)),
  coalesce(n.base_name, n.name),
  n.first_scope_id,
  n.scopes
FROM _stored_names n;

CREATE VIEW line_ranges ( /* disjoint address ranges with their innermost source position */
	"object_id" /* the object it belongs to */,
	"start_address" /* first byte */,
	"end_address" /* one past the last byte */,
	"file_id" /* its row in files */,
	"file" /* the source file */,
	"line" /* null where the compiler gave line 0 */,
	"column" /* from 1 */,
	"discriminator" /* tells apart blocks on one line */,
	"scope_id" /* the innermost scope */
) AS SELECT
  l.object_id,
  l.address,
  l.address + l.size,
  l.file_id,
  (SELECT path FROM files WHERE id = l.file_id),
  l.line,
  l.col,
  l.discriminator,
  l.scope_id
FROM _lines l;

CREATE VIEW line_alternatives ( /* other source positions of code that line_ranges already covers */
	"object_id" /* the object it belongs to */,
	"start_address" /* first byte */,
	"end_address" /* one past the last byte */,
	"file" /* the source file */,
	"line" /* null where the compiler gave line 0 */,
	"column" /* from 1 */,
	"scope_id" /* the innermost scope of a folded function */,
	"reason" /* folded (the linker merged identical functions) or earlier (a row at the same address) */,
	"copy" /* tells apart the functions folded at one address; 0 is the one in line_ranges */
) AS SELECT l.object_id, l.address, l.address + l.size, (SELECT path FROM files WHERE id = l.file_id), l.line, l.col, l.scope_id, 'folded', l.copy
FROM _folded_lines l
UNION ALL
SELECT l.object_id, l.address, l.address + l.size, (SELECT path FROM files WHERE id = l.file_id + (e.value ->> 0)), nullif(e.value ->> 1, 0), nullif(e.value ->> 2, 0), NULL, 'earlier', 0
FROM _lines l, json_each('[[' || replace(l.earlier, ';', '],[') || ']]') e WHERE l.earlier IS NOT NULL
UNION ALL
SELECT l.object_id, l.address, l.address + l.size, (SELECT path FROM files WHERE id = l.file_id + (e.value ->> 0)), nullif(e.value ->> 1, 0), nullif(e.value ->> 2, 0), NULL, 'earlier', l.copy
FROM _folded_lines l, json_each('[[' || replace(l.earlier, ';', '],[') || ']]') e WHERE l.earlier IS NOT NULL;

CREATE VIEW line_index ( /* the indexed way from source lines to code: disjoint stretches in which the lines' ranges and alternatives start */
	"object_id" /* the object it belongs to */,
	"file_id" /* its row in files */,
	"first_line" /* the first of the lines */,
	"last_line" /* the last of them */,
	"first_address" /* the stretch's first byte */,
	"last_address" /* its last byte */
) AS SELECT
  c.object_id,
  c.file_id,
  c.first_line,
  c.first_line + 15,
  (c.cell + s.value) * 256,
  (c.cell + s.value) * 256 + 255
FROM _line_cells c, json_each(c.cells) s;

CREATE VIEW scopes ( /* functions and their inlined copies, as the debug information nests them */
	"id" /* unique in the file and never reused */,
	"object_id" /* the object it belongs to */,
	"parent_id" /* the scope it is inlined into */,
	"name" /* demangled */,
	"name_id" /* equal for scopes of one name in one object: group by it */,
	"inlined" /* 1 for an inlined copy, 0 for a function */,
	"call_file" /* the file of the call that was inlined */,
	"call_line" /* that call's line */,
	"call_column" /* that call's column */,
	"address" /* its lowest address */,
	"size" /* bytes in all its ranges, nested scopes included */
) AS SELECT
  s.id,
  s.object_id,
  s.parent_id,
  (SELECT name FROM _names WHERE id = s.name_id),
  s.name_id,
  s.parent_id IS NOT NULL,
  (SELECT path FROM files WHERE id = s.call_file_id),
  s.call_line,
  s.call_column,
  s.address,
  iif(instr(s.ranges, ';'), (SELECT sum(value ->> 1) FROM json_each('[[' || replace(s.ranges, ';', '],[') || ']]')), CAST(substr(s.ranges, instr(s.ranges, ',') + 1) AS INTEGER))
FROM _scopes s;

CREATE VIEW scope_ranges ( /* the address ranges of scopes, which overlap as scopes nest; indexed by scope_id */
	"object_id" /* the object it belongs to */,
	"scope_id" /* the scope */,
	"start_address" /* first byte */,
	"end_address" /* one past the last byte */
) AS SELECT
  s.object_id,
  s.id,
  s.address + (r.value ->> 0),
  s.address + (r.value ->> 0) + (r.value ->> 1)
FROM _scopes s, json_each('[[' || replace(s.ranges, ';', '],[') || ']]') r;

CREATE VIEW scope_names ( /* the indexed way from a name to its scopes: filter on base_name */
	"object_id" /* the object it belongs to */,
	"base_name" /* the bare identifier, as in symbols */,
	"name" /* demangled */,
	"scope_id" /* a function or an inlined copy of this name */
) AS SELECT
  n.object_id,
  n.base_name,
  n.name,
  n.first_scope_id + s.value
FROM _names n, json_each(n.scopes) s;

ANALYZE sqlite_schema;

INSERT INTO sqlite_stat1 VALUES ('object_paths', '_object_paths_by_name', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('object_paths', '_object_paths_by_object_id', '100000000 100000');

INSERT INTO sqlite_stat1 VALUES ('object_paths', '_object_paths_by_path', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('object_paths', '_object_paths_by_sha256', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('problems', '_problems_by_object_id', '100000000 100000');

INSERT INTO sqlite_stat1 VALUES ('_provenance', '_provenance_by_debug_sha256', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('_provenance', '_provenance_by_object_id', '100000000 100000');

INSERT INTO sqlite_stat1 VALUES ('symbols', '_symbols_by_base_name', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('symbols', '_symbols_by_name', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('symbols', '_symbols_by_object_id_address', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('_symbol_ranges', '_symbol_ranges', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('_modes', '_modes', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('functions', '_functions_by_object_id_address', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('function_ranges', '_function_ranges_by_function_id', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('function_ranges', 'function_ranges', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('form_ranges', '_form_ranges_by_first_form_id', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('form_ranges', 'form_ranges', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('_instructions', '_instructions', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('_blocks', '_blocks', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('_more_edges', '_more_edges', '100000000 100000 2 2 2');

INSERT INTO sqlite_stat1 VALUES ('_block_labels', '_block_labels', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('_imported_functions', '_imported_functions', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('_imported_functions', '_imported_functions_by_original', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('_loops', '_loops_by_function_id', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('_loops', '_loops_by_object_id', '100000000 100000');

INSERT INTO sqlite_stat1 VALUES ('loop_entries', 'loop_entries', '100000000 100000 2 2');

INSERT INTO sqlite_stat1 VALUES ('_calls', '_calls', '100000000 100000 2 2');

INSERT INTO sqlite_stat1 VALUES ('_calls', '_calls_by_callee_id', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('_calls', '_calls_by_external', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('sections', '_sections_by_object_id', '100000000 100000');

INSERT INTO sqlite_stat1 VALUES ('segments', '_segments_by_object_id', '100000000 100000');

INSERT INTO sqlite_stat1 VALUES ('_regions', '_regions', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('_pages', '_pages_by_object_id_address', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('kernels', '_kernels_by_object_id_address', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('dynamic_entries', 'dynamic_entries', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('imports', '_imports_by_name', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('imports', '_imports_by_object_id', '100000000 100000');

INSERT INTO sqlite_stat1 VALUES ('_relocation_kinds', '_relocation_kinds', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('_relocations', '_relocations', '100000000 100000 2 2');

INSERT INTO sqlite_stat1 VALUES ('strings', '_strings_by_object_id_address', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('samples', '_samples_by_object_id_address', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('samples', '_samples_by_profile', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('_callers', '_callers_by_object_id_address', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('_callers', '_callers_by_profile', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('_profiles', '_profiles_by_profile', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('files', '_files_by_name', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('files', '_files_by_object_id', '100000000 100000');

INSERT INTO sqlite_stat1 VALUES ('_name_parts', '_name_parts_by_object_id', '100000000 100000');

INSERT INTO sqlite_stat1 VALUES ('_stored_names', '_stored_names_by_base_name', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('_stored_names', '_stored_names_by_object_id', '100000000 100000');

INSERT INTO sqlite_stat1 VALUES ('_scopes', '_scopes_by_object_id', '100000000 100000');

INSERT INTO sqlite_stat1 VALUES ('_lines', '_lines', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('_folded_lines', '_folded_lines', '100000000 100000 2 2');

INSERT INTO sqlite_stat1 VALUES ('_line_cells', '_line_cells', '100000000 100000 2 2');

INSERT INTO sqlite_stat1 VALUES ('_imported_lines', '_imported_lines', '100000000 100000 2');
