/* What this folder's files share. Each pp_name_in_*() returns a frame, or 0 and makes a note. */
#pragma once

#include "base/map.h"
#include "code/dwarf/source.h"
#include "code/kernel/identity.h"
#include "code/symbolize/file_symbols.h"
#include "code/symbolize/symbolizer.h"
#include "code/symbols/jit.h"
#include "code/symbols/overloads.h"

#define PP_NOTE_JUNK "junk-frames"
#define PP_NOTE_MISSING "missing-binary"
#define PP_NOTE_SHARED "shared-code"

/* What has been read of one binary. */
struct pp_object {
	const struct pp_binary *binary;
	const struct pp_elf *debug;
	struct pp_file_symbols symbols;
	struct pp_overloads overloads;
	struct pp_symbol_table extents; /* from .eh_frame, read on demand */
	struct pp_dwarf *dwarf;         /* likewise */
	bool extents_read, dwarf_read;
};

struct pp_kallsyms {
	char *path;
	uint64_t serial; /* if not 0, that of the recording's copy, which `fd` holds */
	int fd;
	struct pp_symbol_table table;
	struct pp_error error;
};

/* The recorded kernel, and what names it. */
struct pp_kernel {
	bool checked;
	const struct pp_binary *vmlinux; /* NULL, or with a file */
	uint64_t vmlinux_shift;          /* from recorded addresses to the file's */
	const struct pp_kallsyms *kallsyms;
	uint64_t kallsyms_shift;
	struct pp_error problem; /* why there is no kallsyms */
	bool mismatched;
	struct pp_kernel_identity identity;
};

struct pp_runtime {
	const char *file; /* a pattern for the name of a file that it maps; NULL if it is unknown */
	const char *remedy;
	const char *at_exit; /* the option with which it writes its map as it ends */
	bool prompt;         /* it lists code before running it, unless its file is unfinished */
};

struct pp_jit_process {
	int32_t pid;
	char *dump_path, *map_path; /* NULL while unknown */
	struct pp_jit_table dump, map;
	uint64_t stale_map;               /* if not 0, the mtime of an earlier process's map */
	bool refused;                     /* an earlier process's file was found */
	bool wanted;                      /* since the last reset */
	const struct pp_runtime *runtime; /* NULL until it is asked for */
	bool writes_at_exit;
	bool ended;         /* or the input has: there is nothing more to wait for */
	uint64_t refreshed; /* the round in which the files were last read */
};

/* Code that has one name throughout. A trace defines its instructions one after the other. */
struct pp_named_run {
	pp_id mapping, frame;
	uint64_t start, end;
	size_t note; /* 1 + the index of the note that counts its addresses, or 0 */
};

struct pp_symbolizer {
	struct pp_defs *defs;
	struct pp_symbolize_options options;
	struct pp_binaries *binaries;
	char *release; /* of the recorded kernel */
	uint64_t round;
	struct pp_notes *notes; /* during a call */
	struct pp_pool reasons; /* those that have a note of their own */
	struct pp_source_chain chain;
	struct pp_named_run run; /* from the last address that was looked up in this call */

	PP_VEC(struct pp_object *) objects; /* by binary */
	PP_VEC(struct pp_kallsyms *) kallsyms;
	PP_VEC(struct pp_jit_process *) jit;
	struct pp_map jit_places; /* pid -> 1 + index in `jit` */
	bool any_jitdump;
	bool live; /* the recorded processes may still run here, and can be waited for */
	uint64_t waited_in_vain;

	bool any_binary_missing;
	uint64_t samples, samples_without_binary;

	/* What is valid only for the current definitions. */
	pp_id named, mappings_seen, stacks_seen;
	pp_id unknown_frame;
	pp_id nameless_data; /* the last mapping found to hold no variables */
	PP_VEC(const struct pp_binary *) module_binaries;
	struct pp_map strings; /* by pointer */
	struct pp_map symbols; /* the name's pointer, and the offset or the file's pointer */
	struct pp_map bss;     /* anonymous mapping -> that of the file which it continues */
	struct pp_map timed;   /* location in a jitdump's code -> 1; subkey 1 once it is noted */
	PP_VEC(bool) timed_stacks;
	struct pp_kernel kernel;
};

/* A return address belongs to the call before it. */
static inline uint64_t pp_lookup_address(struct pp_location location)
{
	return location.address - (location.role == PP_ROLE_RETURN);
}

/* Counts an address without a name, unless it is data. Returns 0. */
pp_id pp_unresolved(struct pp_symbolizer *symbolizer, struct pp_location location, bool mismatched,
		    const char *why, ...) PP_PRINTF(4, 5);

/* missing.c. Counts the samples, and those that lack a name for want of their binary. */
void pp_count_unresolved(struct pp_symbolizer *symbolizer, const struct pp_batch *records);

pp_id pp_unknown_frame(struct pp_symbolizer *symbolizer);

/* frames.c. `name` must stay in place; `offset` is that of the symbol's start, as
 * pp_location_offset() gives it. `object` is NULL for code that is in none. */
pp_id pp_define_symbol(struct pp_symbolizer *symbolizer, struct pp_object *object,
		       const struct pp_table_symbol *found, uint64_t offset,
		       const char *declared_in);
pp_id pp_define_plain_frame(struct pp_symbolizer *symbolizer, const struct pp_table_symbol *found,
			    uint64_t offset);
pp_id pp_define_chain(struct pp_symbolizer *symbolizer, struct pp_object *object, pp_id real_symbol,
		      const struct pp_source_chain *chain);

/* shared.c. The caller frees the results. The first is NULL if the name needs no demangling. */
char *pp_shown_name(const struct pp_symbolizer *symbolizer, struct pp_object *object,
		    const char *linkage);
/* NULL if the twins prove to be one function. Either way, `linkage` may be set to a better name. */
char *pp_shared_name(struct pp_symbolizer *symbolizer, struct pp_object *object,
		     const struct pp_table_symbol *found, const char **linkage);

/* object.c */
const struct pp_binary *pp_module_binary(struct pp_symbolizer *symbolizer, pp_id module);
pp_id pp_name_in_binary(struct pp_symbolizer *symbolizer, const struct pp_binary *binary,
			struct pp_location location, uint64_t vaddr);
pp_id pp_name_in_file(struct pp_symbolizer *symbolizer, struct pp_location location);
pp_id pp_name_in_bss(struct pp_symbolizer *symbolizer, struct pp_location location);
PP_CHECKED bool pp_file_vaddr(const struct pp_elf *file, struct pp_mapping mapping,
			      uint64_t address, uint64_t *vaddr);
void pp_object_destroy(struct pp_object *object);

/* kernel.c */
const struct pp_kernel *pp_recorded_kernel(struct pp_symbolizer *symbolizer);
pp_id pp_name_in_kernel(struct pp_symbolizer *symbolizer, struct pp_location location);

/* Once the locations from `first` on are named: corrects those at which the kernel was interrupted.
 */
void pp_name_interrupted(struct pp_symbolizer *symbolizer, pp_id first);
void pp_kallsyms_destroy(struct pp_kallsyms *kallsyms);

/* runtimes.c. Never NULL. */
const struct pp_runtime *pp_runtime_of(const struct pp_defs *defs, int32_t pid);

/* jit.c */
pp_id pp_name_in_jit(struct pp_symbolizer *symbolizer, pp_id location);
void pp_name_by_time(struct pp_symbolizer *symbolizer, struct pp_batch *records);

/* jit_files.c */
void pp_find_jit_files(struct pp_symbolizer *symbolizer);
struct pp_jit_process *pp_jit_process(struct pp_symbolizer *symbolizer, int32_t pid);
const struct pp_runtime *pp_jit_runtime(const struct pp_symbolizer *symbolizer,
					struct pp_jit_process *process);
/* Reads on, and may wait until they tell what was at an address; at a time, unless that is 0. */
void pp_read_jit_files(struct pp_symbolizer *symbolizer, struct pp_jit_process *process,
		       uint64_t address, uint64_t time);
/* Drops all processes, or only those that nothing has mentioned since the last call. */
void pp_forget_jit_processes(struct pp_symbolizer *symbolizer, bool all);
