#include "record/activity/lock_functions.h"

#include "code/symbols/table.h"

enum {
	DEPTH = 6 /* within which a lock's own code lies */
};

/* Parts of names, as symbol tables have them. */
static const char *const parts[] = {
	"pthread_rwlock_", "pthread_mutex_", "lock_contended",       "read_contended",
	"write_contended", "take_gil",       "PyEval_RestoreThread", "ObjectMonitor5enter",
};

void pp_lock_functions_forget(struct pp_lock_functions *functions)
{
	pp_map_free(&functions->verdicts);
}

void pp_lock_functions_free(struct pp_lock_functions *functions)
{
	for (size_t i = 0; i < functions->binaries.count; i++)
		PP_VEC_FREE(&functions->binaries.items[i].list);
	PP_VEC_FREE(&functions->binaries);
	pp_lock_functions_forget(functions);
}

static bool is_lock_function(const struct pp_table_symbol *symbol)
{
	for (size_t i = 0; symbol->size && !symbol->data && i < PP_COUNT(parts); i++)
		if (strstr(symbol->name, parts[i]))
			return true;
	return false;
}

static void read_ranges(struct pp_lock_ranges *ranges, const struct pp_elf *file)
{
	struct pp_symbol_table table = { 0 };

	pp_symbol_table_add_elf(&table, file);
	for (size_t i = 0; i < table.symbols.count; i++) {
		const struct pp_table_symbol *symbol = &table.symbols.items[i];

		if (is_lock_function(symbol))
			PP_VEC_PUSH(&ranges->list,
				    (struct pp_range){ symbol->start,
						       symbol->start + symbol->size - 1 });
	}
	pp_symbol_table_free(&table);
	ranges->read = true;
}

static bool holds(struct pp_lock_functions *functions, struct pp_binaries *binaries,
		  const struct pp_defs *defs, struct pp_location location)
{
	const struct pp_binary *binary =
		pp_binaries_find(binaries, defs, pp_mapping(defs, location.mapping).module);
	const uint64_t offset =
		pp_location_offset(defs, location) - (location.role == PP_ROLE_RETURN);
	uint64_t vaddr;

	if (!binary->file || !pp_elf_vaddr(binary->file, offset, &vaddr))
		return false;

	struct pp_lock_ranges *ranges =
		&PP_VEC_EXTEND(&functions->binaries, binary->index + 1)[binary->index];

	if (!ranges->read)
		read_ranges(ranges, binary->file);
	for (size_t i = 0; i < ranges->list.count; i++)
		if (pp_range_holds(ranges->list.items[i], vaddr))
			return true;
	return false;
}

bool pp_lock_functions_in(struct pp_lock_functions *functions, struct pp_binaries *binaries,
			  const struct pp_defs *defs, pp_id stack)
{
	uint64_t *verdict = pp_map_at(&functions->verdicts, stack, 0);
	bool found = *verdict > 1;

	for (int i = 0; !*verdict && !found && stack && i < DEPTH; i++) {
		const struct pp_location location =
			pp_location(defs, pp_stack(defs, stack).location);

		found = location.mapping && holds(functions, binaries, defs, location);
		stack = pp_stack(defs, stack).caller;
	}
	*verdict = 1u + found;
	return found;
}
