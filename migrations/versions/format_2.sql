CREATE TABLE _call_frames ( /* the call-frame information of .eh_frame */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	address INTEGER NOT NULL /* where its first function starts */,
	size INTEGER NOT NULL /* bytes of code up to the end of its last function */,
	entries BLOB NOT NULL /* the call-frame instructions of a run of functions, compressed */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _call_frames_by_object_id_address ON _call_frames (object_id, address);

CREATE TABLE _debug_call_frames ( /* the call-frame information of .debug_frame */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	address INTEGER NOT NULL /* where its first function starts */,
	size INTEGER NOT NULL /* bytes of code up to the end of its last function */,
	entries BLOB NOT NULL /* the call-frame instructions of a run of functions, compressed */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _debug_call_frames_by_object_id_address ON _debug_call_frames (object_id, address);

CREATE TABLE objects ( /* one row for each build of a code object */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	path TEXT NOT NULL /* where it was read; inside another object, that one's path and its name there */,
	name TEXT NOT NULL /* the file name, or its name inside its parent */,
	kind TEXT NOT NULL /* executable, shared, relocatable, archive, package, bundle, universal, overlay, raw, jit, kallsyms or graph */,
	build_id TEXT /* the GNU build id in hex, or the format's equivalent */,
	sha256 TEXT /* of the file that its code came from, or else its debug information */,
	size INTEGER /* of that file in bytes */,
	arch TEXT /* x86-64, i386, aarch64, arm, riscv64 and so on */,
	isa TEXT /* the instruction set that its code is in, unless marked otherwise */,
	bits INTEGER /* 32 or 64 */,
	big_endian INTEGER /* 1 if its instructions are big-endian */,
	cpu TEXT /* the processor model that it is decoded for, where that matters */,
	target TEXT /* the GPU model, such as gfx90a:xnack- or sm_80 */,
	parent_id INTEGER /* the archive, package, library or dump that holds it */,
	member INTEGER /* its index among its parent's members, from 0; null in a package */,
	container_offset INTEGER /* where it starts in its parent's file; null if compressed */,
	state TEXT NOT NULL /* current; superseded if only a label or other data keeps it; replaced in a history file */,
	has_code INTEGER NOT NULL /* 1 if its code bytes are stored; 0 for a debug-only file or a lines-only build */,
	has_lines INTEGER NOT NULL /* 1 if it has line ranges */,
	decoder TEXT /* what decoded its instructions; null if nothing did */,
	debug_path TEXT /* the separate debug file that was read */,
	memory_space INTEGER /* raw image: mask of the memory spaces it is in; null for all */,
	trace_id INTEGER /* raw image: the only trace source that sees it */,
	live_from INTEGER /* JIT code: when it was loaded, in its dump's clock */,
	live_until INTEGER /* JIT code: when other code replaced it */,
	lines_only INTEGER /* 1 if a lines-only build left out its code, or else null */,
	indexed_at TEXT NOT NULL /* when a build last added to it, in UTC (ISO 8601) */,
	format TEXT /* of its file: elf, macho, pe, wasm, ar, zip, jit, raw and so on */,
	FOREIGN KEY(parent_id) REFERENCES objects (id)
);

CREATE INDEX _objects_by_build_id ON objects (build_id);

CREATE INDEX _objects_by_name ON objects (name);

CREATE INDEX _objects_by_parent_id_member ON objects (parent_id, member);

CREATE INDEX _objects_by_sha256 ON objects (sha256);

CREATE TABLE problems ( /* what a build could not read */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	kind TEXT NOT NULL /* damaged, unsupported, missing (a file that it refers to), no_decoder or member */,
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
	awaited TEXT NOT NULL /* JSON object: the stamp of each path at which a debug file was read or searched for */,
	complete INTEGER NOT NULL /* 0 if members were left out or left undecoded */,
	digests TEXT /* JSON object: checksums of its layout, data and debug information */,
	is_image_outdated INTEGER /* 1 if an earlier format wrote its image and code layers */,
	is_debug_outdated INTEGER /* 1 if an earlier format wrote its debug layer */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _provenance_by_debug_sha256 ON _provenance (debug_sha256) WHERE debug_sha256 IS NOT NULL;

CREATE INDEX _provenance_by_object_id ON _provenance (object_id);

CREATE TABLE _former_paths ( /* the builds that each path has had */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	root_id INTEGER NOT NULL /* the object's id, in objects or in _history */,
	path TEXT NOT NULL /* as in object_paths */,
	name TEXT NOT NULL /* the path's last part */,
	sha256 TEXT /* of the file that was at this path */,
	replaced_at TEXT NOT NULL /* when other content was indexed at this path, in UTC (ISO 8601) */
);

CREATE INDEX _former_paths_by_name ON _former_paths (name);

CREATE INDEX _former_paths_by_path ON _former_paths (path);

CREATE INDEX _former_paths_by_root_id ON _former_paths (root_id);

CREATE INDEX _former_paths_by_sha256 ON _former_paths (sha256);

CREATE TABLE _history ( /* replaced objects and their members, which keep their ids; their rows are in the files of INDEX.history/ */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	root_id INTEGER NOT NULL /* the outermost object that contains it, or itself */,
	file TEXT NOT NULL /* the name of the history file */,
	path TEXT NOT NULL /* as in objects */,
	build_id TEXT /* as in objects */,
	debug_sha256 TEXT /* as in _provenance */,
	replaced_at TEXT NOT NULL /* when it lost its last path, in UTC (ISO 8601) */
);

CREATE INDEX _history_by_build_id ON _history (build_id);

CREATE INDEX _history_by_debug_sha256 ON _history (debug_sha256);

CREATE INDEX _history_by_root_id ON _history (root_id);

CREATE TABLE functions ( /* one row for each body of code, whatever its aliases, so that sizes add up */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	name TEXT /* demangled; null for a stripped function */,
	address INTEGER NOT NULL /* its entry */,
	size INTEGER NOT NULL /* bytes in all its ranges */,
	no_return INTEGER /* 1 if it never returns to its caller; null without instructions */,
	file TEXT /* the source file of its declaration */,
	line INTEGER /* the line of its declaration */,
	frame_size INTEGER /* bytes of stack, from call-frame information; null if dynamic or unknown */,
	fingerprint INTEGER /* equal for the same code at any address; null without instructions */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _functions_by_object_id_address ON functions (object_id, address);

CREATE TABLE _constants ( /* the pages of read-only data that fingerprints cover, to compute them again without the file */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	address INTEGER NOT NULL /* where it starts */,
	bytes BLOB NOT NULL /* compressed by zlib */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _constants_by_object_id_address ON _constants (object_id, address);

CREATE TABLE _loop_call_sites ( /* the source positions of the loops whose latch is in an inlined copy that holds only part of the loop */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	loop_id INTEGER NOT NULL /* the loop */,
	file TEXT /* of the call that leads to the latch from the innermost scope around the whole loop */,
	line INTEGER /* that call's line */,
	PRIMARY KEY (object_id, loop_id),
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
	external TEXT /* the name of a callee that lies outside the object, or behind a PLT stub */,
	in_stub INTEGER DEFAULT '0' /* 1 if the caller is a PLT stub */,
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
	flags INTEGER NOT NULL /* 1 writable, 2 loaded, 4 executable; in ELF, the rest of sh_flags too */,
	type TEXT NOT NULL /* such as PROGBITS */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _sections_by_object_id ON sections (object_id);

CREATE TABLE segments ( /* the object's program headers or segment commands */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	type TEXT NOT NULL /* LOAD if it is mapped; otherwise ELF's p_type, such as INTERP */,
	address INTEGER NOT NULL /* where it starts */,
	size INTEGER NOT NULL /* bytes in memory */,
	file_offset INTEGER /* within the object; null if only a debug file was seen */,
	file_size INTEGER /* bytes in the file */,
	flags INTEGER NOT NULL /* 1 executable, 2 writable, 4 readable */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _segments_by_object_id ON segments (object_id);

CREATE TABLE kernels ( /* the entry points of GPU code, with what each takes; join functions on object_id and address */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	name TEXT NOT NULL /* demangled */,
	symbol TEXT NOT NULL /* as in the file */,
	target TEXT NOT NULL /* the GPU model, as in objects */,
	address INTEGER NOT NULL /* its entry */,
	size INTEGER NOT NULL /* in bytes; in a cubin, with the callees that lie inside it */,
	file_offset INTEGER /* within the object */,
	registers INTEGER /* for each thread: AMD's VGPRs without its AGPRs, NVIDIA's registers */,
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

CREATE TABLE dynamic_entries ( /* the dynamic section, or the Mach-O load commands that name a library or a search path */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	ordinal INTEGER NOT NULL /* its place in the section, from 0 */,
	tag TEXT NOT NULL /* such as NEEDED, SONAME or RUNPATH */,
	value INTEGER NOT NULL /* the number or address */,
	text TEXT /* the string, for a tag that names one */,
	PRIMARY KEY (object_id, ordinal),
	FOREIGN KEY(object_id) REFERENCES objects (id)
)
 WITHOUT ROWID;

CREATE TABLE _reference_names ( /* the symbols that an object refers to and has no address for: undefined, common or thread-local */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	name TEXT NOT NULL /* as in the file */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _reference_names_by_name ON _reference_names (name);

CREATE INDEX _reference_names_by_object_id ON _reference_names (object_id);

CREATE TABLE _data_references ( /* one row for each reference */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	address INTEGER NOT NULL /* the instruction's or the pointer's */,
	kind INTEGER NOT NULL /* 0 to 3 as in data_references, plus 8 if it is inferred; 4 for a GOT slot */,
	target INTEGER /* null if there is a name */,
	name_id INTEGER /* the target's symbol */,
	name_offset INTEGER /* from that symbol to the target */,
	PRIMARY KEY (object_id, address, kind),
	FOREIGN KEY(object_id) REFERENCES objects (id),
	FOREIGN KEY(name_id) REFERENCES _reference_names (id)
)
 WITHOUT ROWID;

CREATE INDEX _data_references_by_name_id ON _data_references (name_id) WHERE name_id IS NOT NULL;

CREATE INDEX _data_references_by_object_id_target ON _data_references (object_id, target);

CREATE TABLE samples ( /* saved profiles: one row for each event, recorded address, stall reason and blamed instruction */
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
	stall_reason TEXT /* the GPU profiler's name for the wave's state, such as long_sb */,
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
	stall_reason TEXT /* the GPU profiler's name for the wave's state, such as long_sb */,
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
	stacks TEXT NOT NULL /* JSON array of [sites from the innermost, samples, period] */,
	tasks TEXT /* JSON array of [pid, comm, indexes into stacks, samples, periods] */
);

CREATE INDEX _profiles_by_profile ON _profiles (profile);

CREATE TABLE files ( /* the source files that an object's lines and call sites name */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	path TEXT NOT NULL /* joined to its compile directory */,
	name TEXT NOT NULL /* the path's last part */,
	md5 TEXT /* the checksum of its contents, where the compiler recorded one */,
	directory_length INTEGER /* how many characters of path are the compile directory's */,
	FOREIGN KEY(object_id) REFERENCES objects (id)
);

CREATE INDEX _files_by_name ON files (name);

CREATE INDEX _files_by_object_id ON files (object_id);

CREATE TABLE _stored_names ( /* the distinct names of scopes */
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT /* unique in the file and never reused */,
	object_id INTEGER NOT NULL /* the object it belongs to */,
	name TEXT NOT NULL /* demangled; empty if it is stored as parts */,
	linkage_name TEXT /* mangled, where that differs and is not stored as parts */,
	first_part_id INTEGER /* set if both names are stored as parts */,
	base_name TEXT /* the bare identifier, where that differs */,
	first_scope_id INTEGER NOT NULL /* the first scope of this name */,
	scopes BLOB NOT NULL /* packed list of the scopes of this name, as distances from the first */,
	name_parts BLOB /* packed list of name's parts, as distances from first_part_id */,
	linkage_parts BLOB /* packed list of linkage_name's parts */,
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
	ranges BLOB NOT NULL /* packed rows of each range's distance from address and its size */,
	FOREIGN KEY(object_id) REFERENCES objects (id),
	FOREIGN KEY(parent_id) REFERENCES _scopes (id),
	FOREIGN KEY(name_id) REFERENCES _stored_names (id),
	FOREIGN KEY(call_file_id) REFERENCES files (id)
);

CREATE INDEX _scopes_by_object_id ON _scopes (object_id);

CREATE TABLE _declarations ( /* where functions are declared; a row applies to the scopes of its name up to the next row */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	name_id INTEGER NOT NULL /* the name */,
	scope_id INTEGER NOT NULL /* the first scope that it applies to */,
	file_id INTEGER /* the declaration's file */,
	line INTEGER /* its line */,
	PRIMARY KEY (object_id, name_id, scope_id),
	FOREIGN KEY(object_id) REFERENCES objects (id),
	FOREIGN KEY(name_id) REFERENCES _stored_names (id),
	FOREIGN KEY(scope_id) REFERENCES _scopes (id),
	FOREIGN KEY(file_id) REFERENCES files (id)
)
 WITHOUT ROWID;

CREATE TABLE _lines ( /* disjoint line ranges, cut where the innermost scope changes */
	object_id INTEGER NOT NULL /* the object it belongs to */,
	address INTEGER NOT NULL /* where it starts */,
	size INTEGER NOT NULL /* in bytes */,
	file_id INTEGER /* its file */,
	line INTEGER /* its line */,
	col INTEGER /* its column */,
	discriminator INTEGER /* tells apart blocks on one line */,
	scope_id INTEGER /* the innermost scope */,
	earlier BLOB /* packed distance from file_id, line and column of each row before it */,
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
	earlier BLOB /* packed distance from file_id, line and column of each row before it */,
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
	cells BLOB NOT NULL /* packed list of all the cells, as distances from the lowest */,
	PRIMARY KEY (object_id, file_id, first_line),
	FOREIGN KEY(object_id) REFERENCES objects (id),
	FOREIGN KEY(file_id) REFERENCES files (id)
)
 WITHOUT ROWID;

CREATE VIEW labels ( /* one row for each label and each object that --label selects, members included */
	"label" /* as given to build --label */,
	"object_id" /* the object */,
	"name" /* as in objects */,
	"path" /* as in objects */,
	"target" /* as in objects */
) AS WITH RECURSIVE pinned(label, id) AS (
  SELECT label, object_id FROM object_paths WHERE label IS NOT NULL
  UNION SELECT p.label, o.id FROM pinned p CROSS JOIN objects o ON o.parent_id = p.id)
SELECT p.label, o.id, o.name, o.path, o.target FROM pinned p CROSS JOIN objects o ON o.id = p.id;

CREATE VIEW function_instructions ( /* the indexed way from a function to its instructions: filter on function_id or function */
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
  f.id,
  f.name,
  (SELECT CASE WHEN i.address < r.address + r.size THEN (SELECT (SELECT name FROM _names WHERE id = s.name_id) FROM _scopes s WHERE s.id = r.scope_id AND s.parent_id IS NOT NULL) END FROM _lines r WHERE r.object_id = i.object_id AND r.address <= i.address ORDER BY r.address DESC LIMIT 1),
  (SELECT CASE WHEN i.address < r.address + r.size THEN (SELECT path FROM files WHERE id = r.file_id) END FROM _lines r WHERE r.object_id = i.object_id AND r.address <= i.address ORDER BY r.address DESC LIMIT 1),
  (SELECT CASE WHEN i.address < r.address + r.size THEN r.line END FROM _lines r WHERE r.object_id = i.object_id AND r.address <= i.address ORDER BY r.address DESC LIMIT 1),
  (SELECT CASE WHEN i.address < r.address + r.size THEN r.scope_id END FROM _lines r WHERE r.object_id = i.object_id AND r.address <= i.address ORDER BY r.address DESC LIMIT 1),
  (SELECT CASE WHEN i.address < r.address + r.size THEN r.loop_id END FROM _blocks r WHERE r.object_id = i.object_id AND r.address <= i.address ORDER BY r.address DESC LIMIT 1)
FROM functions f CROSS JOIN function_ranges p ON p.function_id = f.id
CROSS JOIN _instructions i ON i.object_id = f.object_id AND i.address >= p.start_address AND i.address < p.end_address;

CREATE VIEW calls ( /* every call and tail call; a PLT stub is no caller */
	"object_id" /* the object it belongs to */,
	"address" /* the instruction; its block, if an imported graph says no more */,
	"caller_id" /* the function it is in */,
	"caller" /* that function's name */,
	"callee_id" /* the function it reaches, if that is in this object */,
	"callee" /* the name of what it reaches, such as memcpy@plt */,
	"external" /* the callee's own name, such as memcpy, if it is outside the object or behind a PLT stub; indexed */,
	"target_address" /* where it goes */,
	"is_tail_call" /* 1 for a jump to another function */,
	"loop_id" /* the innermost loop around it */
) AS SELECT
  c.object_id,
  c.address,
  c.caller_id,
  (SELECT name FROM functions WHERE id = c.caller_id),
  c.callee_id,
  coalesce((SELECT name FROM functions WHERE id = c.callee_id), c.external),
  c.external,
  c.target,
  c.tail,
  (SELECT CASE WHEN c.address < r.address + r.size THEN r.loop_id END FROM _blocks r WHERE r.object_id = c.object_id AND r.address <= c.address ORDER BY r.address DESC LIMIT 1)
FROM _calls c WHERE NOT c.in_stub;

CREATE VIEW loops ( /* loops by Steensgaard's definition, irreducible ones included */
	"id" /* unique in the file and never reused */,
	"object_id" /* the object it belongs to */,
	"function_id" /* its function */,
	"function" /* that function's name */,
	"parent_id" /* the loop around it */,
	"header_address" /* its first entry; loop_entries has them all */,
	"depth" /* 1 for an outermost loop */,
	"blocks" /* how many it has, nested loops included */,
	"irreducible" /* 1 if it has several entries */,
	"file" /* where its closing branch is, in the innermost scope that contains the whole loop */,
	"line" /* the line in that file */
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
  iif(EXISTS (SELECT 1 FROM _loop_call_sites WHERE object_id = l.object_id AND loop_id = l.id), (SELECT file FROM _loop_call_sites WHERE object_id = l.object_id AND loop_id = l.id), coalesce((SELECT CASE WHEN l.latch < r.address + r.size THEN (SELECT path FROM files WHERE id = r.file_id) END FROM _lines r WHERE r.object_id = l.object_id AND r.address <= l.latch ORDER BY r.address DESC LIMIT 1), (SELECT (SELECT CASE WHEN g.latch < r.address + r.size THEN (SELECT path FROM files WHERE id = r.file_id) END FROM _lines r WHERE r.object_id = g.object_id AND r.address <= g.latch ORDER BY r.address DESC LIMIT 1) FROM (SELECT parent_id AS object_id, l.latch FROM objects WHERE id = l.object_id AND kind = 'graph') g))),
  iif(EXISTS (SELECT 1 FROM _loop_call_sites WHERE object_id = l.object_id AND loop_id = l.id), (SELECT line FROM _loop_call_sites WHERE object_id = l.object_id AND loop_id = l.id), coalesce((SELECT CASE WHEN l.latch < r.address + r.size THEN r.line END FROM _lines r WHERE r.object_id = l.object_id AND r.address <= l.latch ORDER BY r.address DESC LIMIT 1), (SELECT (SELECT CASE WHEN g.latch < r.address + r.size THEN r.line END FROM _lines r WHERE r.object_id = g.object_id AND r.address <= g.latch ORDER BY r.address DESC LIMIT 1) FROM (SELECT parent_id AS object_id, l.latch FROM objects WHERE id = l.object_id AND kind = 'graph') g)))
FROM _loops l;

CREATE VIEW data_references ( /* instructions that read, write or take the address of something, and the pointers that relocations show */
	"object_id" /* the object it belongs to */,
	"address" /* the instruction's or the pointer's */,
	"target_address" /* null if the target has no address in this object */,
	"kind" /* read, write (it may also read), address (also by loading a GOT slot) or pointer */,
	"symbol" /* demangled: the symbol that contains the target, or a slot's symbol */,
	"symbol_offset" /* from the start of that symbol */,
	"text" /* the row of strings at the target, from there on; up to 1000 characters */,
	"through_slot" /* 1 if target_address is a GOT slot, which holds the symbol's address */,
	"inferred" /* 1 if the target is a constant that only looks like an address */
) AS SELECT
  d.object_id,
  d.address,
  d.target,
  CASE CASE WHEN d.kind = 4 THEN 3 WHEN d.kind = 0 AND (d.kind < 3 AND EXISTS (SELECT 1 FROM _data_references WHERE object_id = d.object_id AND address = d.target AND kind = 4)) THEN 2 ELSE d.kind & 7 END WHEN 0 THEN 'read' WHEN 1 THEN 'write' WHEN 2 THEN 'address' WHEN 3 THEN 'pointer' END,
  (SELECT coalesce((SELECT coalesce((SELECT demangled FROM imports WHERE name = n.name), n.name) FROM _reference_names n WHERE n.id = t.name_id), (SELECT (SELECT s.demangled FROM symbols s WHERE s.id = r.symbol_id AND t.target < r.address + r.size) FROM _symbol_ranges r WHERE r.object_id = t.object_id AND r.address <= t.target ORDER BY r.address DESC LIMIT 1)) FROM _data_references t WHERE t.object_id = d.object_id AND (t.address, t.kind) = (iif((d.kind < 3 AND EXISTS (SELECT 1 FROM _data_references WHERE object_id = d.object_id AND address = d.target AND kind = 4)), d.target, d.address), iif((d.kind < 3 AND EXISTS (SELECT 1 FROM _data_references WHERE object_id = d.object_id AND address = d.target AND kind = 4)), 4, d.kind))),
  (SELECT coalesce(t.name_offset, (SELECT (SELECT t.target - s.address FROM symbols s WHERE s.id = r.symbol_id AND t.target < r.address + r.size) FROM _symbol_ranges r WHERE r.object_id = t.object_id AND r.address <= t.target ORDER BY r.address DESC LIMIT 1)) FROM _data_references t WHERE t.object_id = d.object_id AND (t.address, t.kind) = (iif((d.kind < 3 AND EXISTS (SELECT 1 FROM _data_references WHERE object_id = d.object_id AND address = d.target AND kind = 4)), d.target, d.address), iif((d.kind < 3 AND EXISTS (SELECT 1 FROM _data_references WHERE object_id = d.object_id AND address = d.target AND kind = 4)), 4, d.kind))),
  (SELECT (SELECT substr(CAST(substr(CAST(s.text AS BLOB), t.target - s.address + 1, 4000) AS TEXT), 1, 1000) FROM strings s WHERE s.object_id = t.object_id AND s.address <= t.target AND s.address >= (SELECT max(address) FROM strings WHERE object_id = t.object_id AND address <= t.target) AND t.target - s.address < length(CAST(s.text AS BLOB))) FROM _data_references t WHERE t.object_id = d.object_id AND (t.address, t.kind) = (iif((d.kind < 3 AND EXISTS (SELECT 1 FROM _data_references WHERE object_id = d.object_id AND address = d.target AND kind = 4)), d.target, d.address), iif((d.kind < 3 AND EXISTS (SELECT 1 FROM _data_references WHERE object_id = d.object_id AND address = d.target AND kind = 4)), 4, d.kind))),
  (d.kind < 3 AND EXISTS (SELECT 1 FROM _data_references WHERE object_id = d.object_id AND address = d.target AND kind = 4)),
  d.kind & 8 != 0
FROM _data_references d;

CREATE VIEW _names ( /* the distinct names of scopes, each in one piece */
	"id" /* as in _stored_names */,
	"object_id" /* the object it belongs to */,
	"name" /* demangled */,
	"linkage_name" /* mangled, where that differs */,
	"base_name" /* the bare identifier */,
	"first_scope_id" /* as in _stored_names */,
	"scopes" /* as in _stored_names, but a JSON array */
) AS SELECT
  n.id,
  n.object_id,
  iif(n.name_parts IS NULL, n.name, (SELECT group_concat((SELECT text FROM _name_parts WHERE id = n.first_part_id + p.value), '') FROM json_each('[' || replace(rtrim(hex(n.name_parts), 'F'), 'A', ',') || ']') p)),
  iif(n.linkage_parts IS NULL, n.linkage_name, (SELECT group_concat((SELECT text FROM _name_parts WHERE id = n.first_part_id + p.value), '') FROM json_each('[' || replace(rtrim(hex(n.linkage_parts), 'F'), 'A', ',') || ']') p)),
  coalesce(n.base_name, n.name),
  n.first_scope_id,
  '[' || replace(rtrim(hex(n.scopes), 'F'), 'A', ',') || ']'
FROM _stored_names n;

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
SELECT l.object_id, l.address, l.address + l.size, (SELECT path FROM files WHERE id = l.file_id + json_extract(e.value, '$[0]')), nullif(json_extract(e.value, '$[1]'), 0), nullif(json_extract(e.value, '$[2]'), 0), NULL, 'earlier', 0
FROM _lines l, json_each('[[' || replace(replace(replace(rtrim(hex(l.earlier), 'F'), 'A', ','), 'C', '-'), 'B', '],[') || ']]') e WHERE l.earlier IS NOT NULL
UNION ALL
SELECT l.object_id, l.address, l.address + l.size, (SELECT path FROM files WHERE id = l.file_id + json_extract(e.value, '$[0]')), nullif(json_extract(e.value, '$[1]'), 0), nullif(json_extract(e.value, '$[2]'), 0), NULL, 'earlier', l.copy
FROM _folded_lines l, json_each('[[' || replace(replace(replace(rtrim(hex(l.earlier), 'F'), 'A', ','), 'C', '-'), 'B', '],[') || ']]') e WHERE l.earlier IS NOT NULL;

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
FROM _line_cells c, json_each('[' || replace(rtrim(hex(c.cells), 'F'), 'A', ',') || ']') s;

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
  iif(instr(hex(s.ranges), 'B'), (SELECT sum(json_extract(r.value, '$[1]')) FROM json_each('[[' || replace(replace(replace(rtrim(hex(s.ranges), 'F'), 'A', ','), 'C', '-'), 'B', '],[') || ']]') r), CAST(substr(hex(s.ranges), 3) AS INTEGER))
FROM _scopes s;

CREATE VIEW scope_ranges ( /* the address ranges of scopes, which overlap as scopes nest; indexed by scope_id */
	"object_id" /* the object it belongs to */,
	"scope_id" /* the scope */,
	"start_address" /* first byte */,
	"end_address" /* one past the last byte */
) AS SELECT
  s.object_id,
  s.id,
  s.address + json_extract(r.value, '$[0]'),
  s.address + json_extract(r.value, '$[0]') + json_extract(r.value, '$[1]')
FROM _scopes s, json_each('[[' || replace(replace(replace(rtrim(hex(s.ranges), 'F'), 'A', ','), 'C', '-'), 'B', '],[') || ']]') r;

INSERT INTO sqlite_stat1 VALUES ('_call_frames', '_call_frames_by_object_id_address', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('_debug_call_frames', '_debug_call_frames_by_object_id_address', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('problems', '_problems_by_object_id', '100000000 100000');

INSERT INTO sqlite_stat1 VALUES ('_provenance', '_provenance_by_debug_sha256', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('_provenance', '_provenance_by_object_id', '100000000 100000');

INSERT INTO sqlite_stat1 VALUES ('_former_paths', '_former_paths_by_name', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('_former_paths', '_former_paths_by_path', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('_former_paths', '_former_paths_by_root_id', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('_former_paths', '_former_paths_by_sha256', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('_history', '_history_by_build_id', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('_history', '_history_by_debug_sha256', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('_history', '_history_by_root_id', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('functions', '_functions_by_object_id_address', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('_constants', '_constants_by_object_id_address', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('_loop_call_sites', '_loop_call_sites', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('_calls', '_calls', '100000000 100000 2 2');

INSERT INTO sqlite_stat1 VALUES ('_calls', '_calls_by_callee_id', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('_calls', '_calls_by_external', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('sections', '_sections_by_object_id', '100000000 100000');

INSERT INTO sqlite_stat1 VALUES ('segments', '_segments_by_object_id', '100000000 100000');

INSERT INTO sqlite_stat1 VALUES ('kernels', '_kernels_by_object_id_address', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('dynamic_entries', 'dynamic_entries', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('_reference_names', '_reference_names_by_name', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('_reference_names', '_reference_names_by_object_id', '100000000 100000');

INSERT INTO sqlite_stat1 VALUES ('_data_references', '_data_references', '100000000 100000 2 2');

INSERT INTO sqlite_stat1 VALUES ('_data_references', '_data_references_by_name_id', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('_data_references', '_data_references_by_object_id_target', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('samples', '_samples_by_object_id_address', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('samples', '_samples_by_profile', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('_callers', '_callers_by_object_id_address', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('_callers', '_callers_by_profile', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('_profiles', '_profiles_by_profile', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('files', '_files_by_name', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('files', '_files_by_object_id', '100000000 100000');

INSERT INTO sqlite_stat1 VALUES ('_stored_names', '_stored_names_by_base_name', '100000000 2');

INSERT INTO sqlite_stat1 VALUES ('_stored_names', '_stored_names_by_object_id', '100000000 100000');

INSERT INTO sqlite_stat1 VALUES ('_scopes', '_scopes_by_object_id', '100000000 100000');

INSERT INTO sqlite_stat1 VALUES ('_declarations', '_declarations', '100000000 100000 2 2');

INSERT INTO sqlite_stat1 VALUES ('_lines', '_lines', '100000000 100000 2');

INSERT INTO sqlite_stat1 VALUES ('_folded_lines', '_folded_lines', '100000000 100000 2 2');

INSERT INTO sqlite_stat1 VALUES ('_line_cells', '_line_cells', '100000000 100000 2 2');
