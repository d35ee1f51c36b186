/* The names of real functions: with parameters if overloaded, and with those that share the code.
 */
#include "code/symbolize/state.h"

#include "code/symbols/demangle.h"
#include "stream/function_name.h"

enum {
	TWINS_SHOWN = 2
};

char *pp_shown_name(const struct pp_symbolizer *symbolizer, struct pp_object *object,
		    const char *linkage)
{
	if (symbolizer->options.no_demangle)
		return NULL;
	return pp_demangle(linkage, object && pp_is_overloaded(&object->overloads,
							       &object->symbols.table, linkage));
}

/* DWARF knows each function that was compiled, and no alias. */
static bool is_alias(const struct pp_object *object, const char *name)
{
	return name[0] != '_' && object->dwarf && !pp_dwarf_may_name(object->dwarf, name);
}

/* Returns whether it is new. The variants of a constructor, and a function's clones, are not. */
static bool add_signature(struct pp_pool *signatures, const char *linkage)
{
	char *signature = pp_name_stem(linkage, true);
	const bool added = pp_pool_add(signatures, signature);

	free(signature);
	return added;
}

char *pp_shared_name(struct pp_symbolizer *symbolizer, struct pp_object *object,
		     const struct pp_table_symbol *found, const char **linkage)
{
	const struct pp_twin *twins;
	const size_t count = pp_symbol_table_twins(&object->symbols.table, found->start, &twins);
	struct pp_pool signatures = { 0 }, labels = { 0 };
	struct pp_buf text = { 0 };
	size_t shown = 0;

	for (size_t i = 0; i <= count && shown <= 1 + TWINS_SHOWN; i++) {
		const char *name = i ? twins[i - 1].name : found->name;

		if (is_alias(object, name) || !add_signature(&signatures, name))
			continue;

		char *plain = pp_shown_name(symbolizer, object, name);

		if (!shown)
			*linkage = name;
		if (pp_pool_add(&labels, plain ? plain : name)) {
			pp_buf_text(&text, shown ? PP_NAME_OR : "");
			pp_buf_text(&text, shown++ > TWINS_SHOWN ? "others" : plain ? plain : name);
		}
		free(plain);
	}
	pp_pool_free(&signatures);
	pp_pool_free(&labels);
	if (shown < 2) {
		pp_buf_free(&text);
		return NULL;
	}
	pp_notes_addf(
		symbolizer->notes, PP_LEVEL_INFO, PP_NOTE_SHARED, 1,
		"functions have several names, as in \"f or g\": identical code was folded into one copy, and nothing tells which of them ran");
	pp_buf_c_string(&text);
	return (char *)text.data;
}
