/*
 * Definitions: the things that a stream states once and then refers to by number.
 *
 * A process keeps one struct pp_defs. A reader adds what it reads, the tool adds what it makes,
 * and a writer sends whatever is new before each batch. Ids are dense per kind. Id 0 means "none"
 * and reads as an all-zero definition. Equal ids mean the same thing; different ids may too.
 * Ids last until the next reset or end item.
 *
 * The structs have no padding: they are compared and hashed as bytes. Their members of type
 * pp_id refer to other definitions, and are strings unless a comment names another kind.
 */
#pragma once

#include "base/buf.h"
#include "base/pool.h"

typedef uint32_t pp_id;

#define PP_UNKNOWN "[unknown]"

/* The numbers in this file's enums are part of the format. A kind refers only to earlier ones. */
enum pp_kind {
	PP_NO_KIND = 0,
	PP_STRING = 1,
	PP_EVENT = 2,
	PP_THREAD = 3,
	PP_MODULE = 4,
	PP_MAPPING = 5,
	PP_SYMBOL = 6,
	PP_FRAME = 7,
	PP_LOCATION = 8,
	PP_STACK = 9,
	PP_PATH = 10,
	PP_KIND_END,
};

enum pp_event_flag {
	PP_EVENT_EXACT = 1,       /* every occurrence is there, not a sample of them */
	PP_EVENT_NANOSECONDS = 2, /* the period is a time */
	PP_EVENT_MODELLED = 4,    /* a simulation counted it */
};

struct pp_event {
	pp_id name;
	pp_id attr;   /* the perf_event_attr, little-endian */
	pp_id leader; /* the name of its group's leader, if it is in a group */
	pp_id format; /* a tracepoint's format file */
	pp_id trace;  /* for a source of trace bytes: intel_pt, intel_bts, arm_spe, hisi_ptt ... */
	pp_id params; /* and the words of its AUXTRACE_INFO record, little-endian */
	uint32_t flags;
	uint32_t order; /* its place among the recording's events, from 1; 0 if it has none */
};

struct pp_thread {
	int32_t pid, tid; /* -1 if unknown */
	pp_id comm;
};

enum pp_module_kind {
	PP_MODULE_FILE = 0,
	PP_MODULE_KERNEL = 1,
	PP_MODULE_KMOD = 2,
	PP_MODULE_VDSO = 3,
	PP_MODULE_ANON = 4, /* memory of no file, JIT output included */
	PP_MODULE_BPF = 5,  /* and other code that the kernel makes and names; `path` is the name */
	PP_MODULE_CODE = 6, /* `image` holds the bare bytes of the mapping, from file offset 0 */
};

struct pp_module {
	uint64_t inode, mtime; /* mtime in nanoseconds; these identify a file without a build-id */
	uint64_t device;       /* major << 32 | minor */
	uint64_t generation;   /* of the inode */
	pp_id path;
	pp_id name; /* the field `dso` */
	pp_id build_id;
	pp_id arch; /* as uname -m gives it */
	uint32_t kind;
	pp_id image;  /* the module's bytes, where no file has them: an ELF image, or see `kind` */
	pp_id anchor; /* the kernel symbol whose run-time address is the mapping's pgoff */
	uint32_t reserved;
};

enum pp_mapping_flag {
	PP_MAPPING_VADDR = 1, /* offsets are the ELF file's virtual addresses, not file offsets */
};

struct pp_mapping {
	uint64_t start, end, pgoff;
	pp_id module; /* PP_MODULE */
	int32_t pid;  /* the process that made it, which children inherit it from; -1: the kernel */
	uint32_t prot; /* PROT_READ, PROT_WRITE and PROT_EXEC */
	uint32_t flags;
};

enum pp_symbol_flag {
	PP_SYMBOL_UNKNOWN = 1, /* looked for, and not found */
	PP_SYMBOL_DATA = 2,
	PP_SYMBOL_LOCKING = 4, /* in the kernel's scheduling or locking text */
};

struct pp_symbol {
	uint64_t offset, size; /* in the terms of pp_location_offset(); 0 for an inlined function */
	pp_id name;            /* for display */
	pp_id linkage;         /* the name in the symbol table, if it differs */
	pp_id declared_in;     /* the source file, which tells inlined statics of one name apart */
	uint32_t flags;
};

/* A place in a function. Following `outer` leads through the inlining to the real function. */
struct pp_frame {
	pp_id symbol; /* PP_SYMBOL */
	pp_id file;
	uint32_t line, column, discriminator;
	pp_id outer;            /* PP_FRAME */
	uint32_t function_line; /* where the function is declared */
};

enum pp_cpumode {
	PP_CPUMODE_UNKNOWN = 0,
	PP_CPUMODE_KERNEL = 1,
	PP_CPUMODE_USER = 2,
	PP_CPUMODE_HYPERVISOR = 3,
	PP_CPUMODE_GUEST_KERNEL = 4,
	PP_CPUMODE_GUEST_USER = 5,
};

enum pp_role {
	PP_ROLE_CODE = 0,
	PP_ROLE_RETURN = 1, /* a return address: the call lies just before it */
	PP_ROLE_DATA = 2,
	PP_ROLE_TRUNCATED = 3, /* no address: the root of a stack that ended early */
	PP_ROLE_REGION = 4,    /* data without names, from the address on: see pp_location_at() */
};

struct pp_location {
	uint64_t address;
	pp_id mapping; /* PP_MAPPING */
	uint32_t cpumode, role;
	pp_id frame; /* PP_FRAME, the innermost; 0 until symbolize has seen the location */
};

/* A chain of callers. It leaves out the location of the row that refers to it. */
struct pp_stack {
	pp_id caller;   /* PP_STACK: the rest, towards the root */
	pp_id location; /* PP_LOCATION */
};

enum pp_insn_kind {
	PP_INSN_PLAIN = 0,
	PP_INSN_CONDITIONAL = 1,
	PP_INSN_JUMP = 2,
	PP_INSN_CALL = 3,
	PP_INSN_INDIRECT_JUMP = 4,
	PP_INSN_INDIRECT_CALL = 5,
	PP_INSN_RETURN = 6,
	PP_INSN_SYSCALL = 7,
	PP_INSN_SYSRET = 8,
	PP_INSN_INTERRUPT = 9,
	PP_INSN_IRET = 10,
	PP_INSN_FAR_JUMP = 11,
	PP_INSN_FAR_CALL = 12,
	PP_INSN_FAR_RETURN = 13,
	PP_INSN_VMENTRY = 14,
	PP_INSN_PTWRITE = 15,
	PP_INSN_KIND_END,
};

enum pp_insn_flag {
	PP_INSN_TAKEN = 1,
};

struct pp_insn {
	pp_id location; /* PP_LOCATION */
	uint8_t size, kind;
	uint16_t flags;
};

/* A near call, direct or not. */
static inline bool pp_insn_is_call(const struct pp_insn *insn)
{
	return insn->kind == PP_INSN_CALL || insn->kind == PP_INSN_INDIRECT_CALL;
}

/* Instructions that were executed one after the other. */
struct pp_path {
	const struct pp_insn *insns;
	size_t length;
};

enum {
	PP_PATH_MAX = 4096,
	PP_INLINE_DEPTH_MAX = 1024,
	PP_STACK_DEPTH_MAX = 1 << 20,
};

/* Room for a definition of any fixed-size kind. */
union pp_any_def {
	struct pp_event event;
	struct pp_thread thread;
	struct pp_module module;
	struct pp_mapping mapping;
	struct pp_symbol symbol;
	struct pp_frame frame;
	struct pp_location location;
	struct pp_stack stack;
};

struct pp_defs {
	struct pp_pool strings, paths;
	struct pp_def_table {
		struct pp_buf items;
		pp_id end;
		pp_id indexed; /* ids below this are in the index, which is built on demand */
		struct pp_index index;
	} tables[PP_KIND_END];
};

void pp_defs_init(struct pp_defs *defs);
void pp_defs_deinit(struct pp_defs *defs);

/* Roughly the bytes in use. */
size_t pp_defs_memory(const struct pp_defs *defs);

/* Whether it is time for a reset, given the size after the last. Paths cost more to relearn. */
bool pp_defs_have_outgrown(const struct pp_defs *defs, size_t base, size_t limit);

/* One more than the highest id of a kind. */
static inline pp_id pp_defs_end(const struct pp_defs *defs, enum pp_kind kind)
{
	if (kind == PP_STRING || kind == PP_PATH)
		return pp_pool_end(kind == PP_STRING ? &defs->strings : &defs->paths);
	return defs->tables[kind].end;
}

/* For any fixed-size kind. Interning finds an equal definition or adds it; appending only adds. */
pp_id pp_defs_intern(struct pp_defs *defs, enum pp_kind kind, const void *def);
pp_id pp_defs_append(struct pp_defs *defs, enum pp_kind kind, const void *def);
void pp_defs_get(const struct pp_defs *defs, enum pp_kind kind, pp_id id, union pp_any_def *def);

/*
 * For each fixed-size kind, as for threads:
 *
 *	struct pp_thread pp_thread(const struct pp_defs *defs, pp_id id);
 *	pp_id pp_add_thread(struct pp_defs *defs, struct pp_thread thread);
 */
#define PP_DEF_ACCESSORS(name, kind)                                                               \
	static inline struct pp_##name pp_##name(const struct pp_defs *defs, pp_id id)             \
	{                                                                                          \
		return ((const struct pp_##name *)(const void *)defs->tables[kind]                 \
				.items.data)[id];                                                  \
	}                                                                                          \
	static inline pp_id pp_add_##name(struct pp_defs *defs, struct pp_##name def)              \
	{                                                                                          \
		return pp_defs_intern(defs, kind, &def);                                           \
	}

PP_DEF_ACCESSORS(event, PP_EVENT)
PP_DEF_ACCESSORS(thread, PP_THREAD)
PP_DEF_ACCESSORS(module, PP_MODULE)
PP_DEF_ACCESSORS(mapping, PP_MAPPING)
PP_DEF_ACCESSORS(symbol, PP_SYMBOL)
PP_DEF_ACCESSORS(frame, PP_FRAME)
PP_DEF_ACCESSORS(location, PP_LOCATION) /* adding without a frame also finds one named since */
PP_DEF_ACCESSORS(stack, PP_STACK)

static inline pp_id pp_append_location(struct pp_defs *defs, struct pp_location location)
{
	pp_buf_add(&defs->tables[PP_LOCATION].items, &location, sizeof(location));
	return defs->tables[PP_LOCATION].end++;
}

/* Appends a frame for each location, each called by the one before. Returns the last. */
pp_id pp_append_stacks(struct pp_defs *defs, pp_id caller, const pp_id *locations, size_t count);

/*
 * A value of the records' column `addr` is a displaced location: an id in the low half, and in the
 * high half a number of bytes to add to its address. So all of a heap needs only one definition.
 */
#define PP_DISPLACEMENT_MAX UINT64_C(0xffffffff)

static inline uint64_t pp_displace(uint64_t value, uint64_t bytes)
{
	return value + (bytes << 32);
}

static inline uint64_t pp_displacement(uint64_t value)
{
	return value >> 32;
}

/* What a value in any column of locations stands for. */
static inline struct pp_location pp_location_at(const struct pp_defs *defs, uint64_t value)
{
	struct pp_location location = pp_location(defs, (pp_id)value);

	location.address += pp_displacement(value);
	if (location.role == PP_ROLE_REGION)
		location.role = PP_ROLE_DATA;
	return location;
}

/* Names a location in place. It has effect only before a writer has sent the location. */
void pp_name_location(struct pp_defs *defs, pp_id location, pp_id frame);

/* Strings and paths stay in place for as long as their ids last. */
static inline struct pp_bytes pp_blob(const struct pp_defs *defs, pp_id string)
{
	return pp_pool_get(&defs->strings, string);
}

static inline const char *pp_string(const struct pp_defs *defs, pp_id string)
{
	return (const char *)pp_blob(defs, string).data;
}

static inline pp_id pp_add_blob(struct pp_defs *defs, struct pp_bytes bytes)
{
	return pp_pool_intern(&defs->strings, bytes);
}

static inline pp_id pp_add_string(struct pp_defs *defs, const char *text)
{
	return text ? pp_add_blob(defs, pp_bytes_of(text)) : 0;
}

static inline struct pp_path pp_path(const struct pp_defs *defs, pp_id path)
{
	const struct pp_bytes bytes = pp_pool_get(&defs->paths, path);

	return (struct pp_path){ (const void *)bytes.data, bytes.size / sizeof(struct pp_insn) };
}

static inline struct pp_bytes pp_path_bytes(struct pp_path path)
{
	return (struct pp_bytes){ (const uint8_t *)path.insns,
				  path.length * sizeof(struct pp_insn) };
}

static inline pp_id pp_add_path(struct pp_defs *defs, struct pp_path path)
{
	return pp_pool_intern(&defs->paths, pp_path_bytes(path));
}

/* Where a location lies in its module: usually a file offset. Without a mapping, its address. */
static inline uint64_t pp_location_offset(const struct pp_defs *defs, struct pp_location location)
{
	const struct pp_mapping mapping = pp_mapping(defs, location.mapping);

	return location.address - mapping.start + mapping.pgoff;
}

static inline struct pp_module pp_location_module(const struct pp_defs *defs,
						  struct pp_location location)
{
	return pp_module(defs, pp_mapping(defs, location.mapping).module);
}

/* The outermost of a chain of frames: the function that the symbol table has. */
static inline struct pp_frame pp_real_frame(const struct pp_defs *defs, pp_id frame)
{
	struct pp_frame real = pp_frame(defs, frame);

	while (real.outer)
		real = pp_frame(defs, real.outer);
	return real;
}
