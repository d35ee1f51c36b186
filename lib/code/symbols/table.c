#include "code/symbols/table.h"

#include "base/search.h"

enum {
	RADIX_BITS = 11,
	RADIX = 1 << RADIX_BITS,
};

void pp_symbol_table_free(struct pp_symbol_table *table)
{
	PP_VEC_FREE(&table->symbols);
	PP_VEC_FREE(&table->twins);
	pp_pool_free(&table->names);
}

const char *pp_symbol_table_keep(struct pp_symbol_table *table, struct pp_bytes name)
{
	return (const char *)pp_pool_get(&table->names, pp_pool_append(&table->names, name)).data;
}

int pp_symbol_compare(const void *left, const void *right)
{
	const struct pp_table_symbol *a = left, *b = right;

	if (a->start != b->start)
		return PP_COMPARE(a->start, b->start);
	if (!a->size != !b->size)
		return a->size ? -1 : 1;
	if (strspn(a->name, "_") != strspn(b->name, "_"))
		return PP_COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	if (a->rank != b->rank)
		return PP_COMPARE(b->rank, a->rank);
	return strlen(a->name) != strlen(b->name) ? PP_COMPARE(strlen(b->name), strlen(a->name))
						  : strcmp(a->name, b->name);
}

/* Each key is an address, counted from the lowest, above an index. Returns the sorted array. */
static uint64_t *sort_keys(uint64_t *keys, uint64_t *spare, size_t count)
{
	for (unsigned int shift = 32; shift < 64; shift += RADIX_BITS) {
		uint32_t places[RADIX + 1] = { 0 };
		uint64_t *const sorted = spare;

		for (size_t i = 0; i < count; i++)
			places[1 + (keys[i] >> shift) % RADIX]++;
		for (size_t digit = 1; digit < RADIX; digit++)
			places[digit] += places[digit - 1];
		for (size_t i = 0; i < count; i++)
			sorted[places[(keys[i] >> shift) % RADIX]++] = keys[i];
		spare = keys;
		keys = sorted;
	}
	return keys;
}

static void sort_by_address(struct pp_table_symbol *symbols, size_t count, uint64_t lowest)
{
	uint64_t *keys = pp_realloc(NULL, 2 * count, sizeof(*keys));

	for (size_t i = 0; i < count; i++)
		keys[i] = (symbols[i].start - lowest) << 32 | i;

	uint64_t *order = sort_keys(keys, keys + count, count);

	for (size_t first = 0; first < count; first++) {
		const struct pp_table_symbol displaced = symbols[first];

		for (size_t to = first, from; (from = (uint32_t)order[to]) != to; to = from) {
			symbols[to] = from == first ? displaced : symbols[from];
			order[to] = to;
		}
	}
	free(keys);
}

/* kallsyms arrives in order of address, and then only its aliases need sorting. */
static void sort_symbols(struct pp_symbol_table *table)
{
	struct pp_table_symbol *symbols = table->symbols.items;
	const size_t count = table->symbols.count;
	uint64_t lowest = UINT64_MAX, highest = 0;
	bool in_order = true;

	for (size_t i = 0; i < count; i++) {
		in_order &= symbols[i].start >= highest;
		lowest = PP_MIN(lowest, symbols[i].start);
		highest = PP_MAX(highest, symbols[i].start);
	}
	if (!in_order && highest - lowest > UINT32_MAX)
		PP_VEC_SORT(&table->symbols, pp_symbol_compare);
	else if (!in_order)
		sort_by_address(symbols, count, lowest);
	for (size_t first = 0, i = 1; i <= count; i++) {
		if (i < count && symbols[i].start == symbols[first].start)
			continue;
		/* Most pairs are one symbol, from .dynsym and from .symtab. */
		if (i - first != 2 || symbols[first].rank != symbols[i - 1].rank ||
		    strcmp(symbols[first].name, symbols[i - 1].name) != 0)
			pp_sort(symbols + first, i - first, sizeof(*symbols), pp_symbol_compare);
		first = i;
	}
}

static uint32_t enclosing(const struct pp_table_symbol *symbols, uint32_t candidate,
			  uint64_t address)
{
	while (candidate && address - symbols[candidate - 1].start >= symbols[candidate - 1].size)
		candidate = symbols[candidate - 1].enclosing;
	return candidate;
}

void pp_symbol_table_finish(struct pp_symbol_table *table)
{
	struct pp_table_symbol *symbols = table->symbols.items;
	const size_t count = table->symbols.count;
	uint32_t kept = 0;

	sort_symbols(table);
	for (size_t i = 0, next; i < count; i = next) {
		struct pp_table_symbol symbol = symbols[i];

		for (next = i + 1; next < count && symbols[next].start == symbol.start;)
			next++;
		if (next - i > 1)
			symbol = pp_symbol_table_choose_alias(table, symbols + i, next - i);
		symbol.enclosing = enclosing(symbols, kept, symbol.start);
		if (!symbol.size && symbol.enclosing)
			continue; /* a label inside a function */
		if (!symbol.size) {
			const uint64_t end = next < count
						     ? PP_MIN(symbols[next].start, symbol.limit)
						     : symbol.limit;

			symbol.unsized = true;
			symbol.size = end > symbol.start ? end - symbol.start : 0;
		}
		symbols[kept++] = symbol;
	}
	table->symbols.count = kept;
}

const struct pp_table_symbol *pp_symbol_table_find(const struct pp_symbol_table *table,
						   uint64_t address)
{
	const uint32_t rank = (uint32_t)PP_VEC_RANK(&table->symbols, start, address);
	const uint32_t found = enclosing(table->symbols.items, rank, address);

	return found ? &table->symbols.items[found - 1] : NULL;
}

uint64_t pp_symbol_table_next_edge(const struct pp_symbol_table *table, uint64_t address)
{
	const struct pp_table_symbol *symbols = table->symbols.items;
	const uint32_t rank = (uint32_t)PP_VEC_RANK(&table->symbols, start, address);
	const uint32_t found = enclosing(symbols, rank, address);
	const uint64_t next = rank < table->symbols.count ? symbols[rank].start : UINT64_MAX;

	return found ? PP_MIN(next, symbols[found - 1].start + symbols[found - 1].size) : next;
}

uint64_t pp_symbol_table_address(const struct pp_symbol_table *table, const char *name)
{
	for (size_t i = 0; i < table->symbols.count; i++)
		if (!strcmp(table->symbols.items[i].name, name))
			return table->symbols.items[i].start;
	return 0;
}

void pp_symbol_table_mark_locking(struct pp_symbol_table *table)
{
	static const char *const bounds[][2] = { { "__sched_text_start", "__sched_text_end" },
						 { "__lock_text_start", "__lock_text_end" } };

	for (size_t i = 0; i < PP_COUNT(bounds); i++) {
		const uint64_t start = pp_symbol_table_address(table, bounds[i][0]),
			       end = pp_symbol_table_address(table, bounds[i][1]);

		for (size_t k = 0; start && k < table->symbols.count; k++) {
			struct pp_table_symbol *symbol = &table->symbols.items[k];

			symbol->locking |= symbol->start >= start && symbol->start < end;
		}
	}
}
