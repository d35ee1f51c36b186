/* Assemblers such as NASM keep a function's labels in the symbol table, and give it no size. */
#include "code/symbols/table.h"

#include "base/parse.h"

enum {
	CALL_DISTANCE_MAX = 16 << 10,
	X86_CALL = 0xe8,
	X86_CALL_SIZE = 5,
	AARCH64_BL = 0x25, /* the top six bits */
};

/* Whether code near a label calls it, which makes it a function after all. */
static bool is_called(const struct pp_elf *file, uint64_t function, uint64_t label)
{
	const uint64_t from = PP_MAX(function, label - PP_MIN(label, CALL_DISTANCE_MAX));
	const struct pp_bytes code = pp_elf_bytes_at(file, from);
	const size_t size = PP_MIN(code.size, 2 * (size_t)CALL_DISTANCE_MAX);

	if (file->header.e_machine == EM_AARCH64) {
		for (size_t at = 0; at + 4 <= size; at += 4) {
			const uint32_t word = pp_load_le32(code.data + at);

			if (word >> 26 == AARCH64_BL &&
			    from + at + 4 * pp_sign_extend(word & 0x3ffffff, 26) == label)
				return true;
		}
		return false;
	}
	if (!size || (file->header.e_machine != EM_X86_64 && file->header.e_machine != EM_386))
		return true; /* for all that is known */
	for (const uint8_t *at = code.data, *end = at + size;
	     (at = memchr(at, X86_CALL, (size_t)(end - at))) && end - at >= X86_CALL_SIZE; at++)
		if (from + (uint64_t)(at - code.data) + X86_CALL_SIZE +
			    pp_sign_extend(pp_load_le32(at + 1), 32) ==
		    label)
			return true;
	return false;
}

static bool belongs_to(const struct pp_table_symbol *function, const struct pp_table_symbol *label,
		       const struct pp_elf *file)
{
	if (!label->label || !label->unsized || !function->unsized || function->data ||
	    function->limit != label->limit || function->start + function->size != label->start)
		return false;
	if (label->name[0] == '.' || (pp_starts_with(label->name, function->name) &&
				      label->name[strlen(function->name)] == '.'))
		return true;
	return file && function->rank >= PP_RANK_WEAK &&
	       !is_called(file, function->start, label->start);
}

void pp_symbol_table_join_labels(struct pp_symbol_table *table, const struct pp_elf *file)
{
	struct pp_table_symbol *symbols = table->symbols.items;

	for (size_t i = 1, function = 0; i < table->symbols.count; i++) {
		if (!belongs_to(&symbols[function], &symbols[i], file)) {
			function = i;
			continue;
		}
		/* It stays, covering nothing, so that the indices hold. */
		symbols[function].size += symbols[i].size;
		symbols[i].size = 0;
		symbols[i].enclosing = (uint32_t)function + 1;
	}
}
