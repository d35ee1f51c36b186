/* From what was found, to definitions. Strings are known by their pointers, so each is demangled
 * and hashed once. */
#include "code/symbolize/state.h"

static pp_id define_string(struct pp_symbolizer *symbolizer, const char *text)
{
	uint64_t *id = pp_map_at(&symbolizer->strings, (uintptr_t)text, 0);

	if (!*id)
		*id = pp_add_string(symbolizer->defs, text);
	return (pp_id)*id;
}

/* Frees `plain`, which may be NULL. */
static void set_name(const struct pp_symbolizer *symbolizer, struct pp_symbol *symbol,
		     const char *name, char *plain)
{
	symbol->name = pp_add_string(symbolizer->defs, plain ? plain : name);
	symbol->linkage = plain ? pp_add_string(symbolizer->defs, name) : 0;
	free(plain);
}

pp_id pp_define_symbol(struct pp_symbolizer *symbolizer, struct pp_object *object,
		       const struct pp_table_symbol *found, uint64_t offset,
		       const char *declared_in)
{
	uint64_t *id = pp_map_at(&symbolizer->symbols, (uintptr_t)found->name, offset);

	if (!*id) {
		struct pp_symbol symbol = { offset, found->size,
					    .declared_in = define_string(symbolizer, declared_in) };

		symbol.flags = (found->data ? PP_SYMBOL_DATA : 0) |
			       (found->locking ? PP_SYMBOL_LOCKING : 0);

		const char *name = found->name;
		char *shared = object && found->has_twins
				       ? pp_shared_name(symbolizer, object, found, &name)
				       : NULL;

		set_name(symbolizer, &symbol, name,
			 shared ? shared : pp_shown_name(symbolizer, object, name));
		*id = pp_add_symbol(symbolizer->defs, symbol);
	}
	return (pp_id)*id;
}

pp_id pp_define_plain_frame(struct pp_symbolizer *symbolizer, const struct pp_table_symbol *found,
			    uint64_t offset)
{
	return pp_add_frame(symbolizer->defs,
			    (struct pp_frame){ .symbol = pp_define_symbol(symbolizer, NULL, found,
									  offset, NULL) });
}

static pp_id define_inlined(struct pp_symbolizer *symbolizer, struct pp_object *object,
			    const struct pp_source_function *function)
{
	/* The complement keeps these keys apart from those of real functions. */
	uint64_t *id = pp_map_at(&symbolizer->symbols, ~(uint64_t)(uintptr_t)function->name,
				 (uintptr_t)function->file);

	if (!*id) {
		struct pp_symbol symbol = { .declared_in =
						    define_string(symbolizer, function->file) };
		const char *name = function->name ? function->name : PP_UNKNOWN;

		set_name(symbolizer, &symbol, name, pp_shown_name(symbolizer, object, name));
		*id = pp_add_symbol(symbolizer->defs, symbol);
	}
	return (pp_id)*id;
}

static pp_id define_frame(struct pp_symbolizer *symbolizer, pp_id symbol,
			  const struct pp_source_frame *source, pp_id outer)
{
	return pp_add_frame(symbolizer->defs,
			    (struct pp_frame){ symbol, define_string(symbolizer, source->file),
					       source->line, source->column, source->discriminator,
					       outer, source->function.line });
}

pp_id pp_define_chain(struct pp_symbolizer *symbolizer, struct pp_object *object, pp_id real_symbol,
		      const struct pp_source_chain *chain)
{
	const struct pp_source_frame *frames = chain->frames.items;
	size_t left = chain->frames.count;

	if (!left)
		return pp_add_frame(symbolizer->defs, (struct pp_frame){ .symbol = real_symbol });
	if (symbolizer->options.no_inline) {
		struct pp_source_frame only = frames[0];

		only.function = frames[left - 1].function;
		return define_frame(symbolizer, real_symbol, &only, 0);
	}

	pp_id frame = define_frame(symbolizer, real_symbol, &frames[--left], 0);

	while (left--)
		frame = define_frame(symbolizer,
				     define_inlined(symbolizer, object, &frames[left].function),
				     &frames[left], frame);
	return frame;
}
