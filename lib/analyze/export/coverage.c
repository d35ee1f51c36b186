#include "analyze/export/coverage.h"

#include "code/dwarf/source.h"
#include "code/elf/binaries.h"
#include "code/symbols/table.h"
#include "code/x86/insn.h"

struct reader {
	struct pp_coverage *coverage;
	const struct pp_elf *file;
	const struct pp_map *counts;
	struct pp_dwarf *dwarf;
	struct pp_source_chain chain;
	struct pp_map lines; /* of one function: file << 32 | line, and its inlined call -> count */
};

static uint64_t count_at(const struct reader *reader, uint64_t address, uint64_t which)
{
	uint64_t offset;

	return pp_elf_offset(reader->file, address, &offset)
		       ? pp_map_get(reader->counts, offset, which)
		       : 0;
}

static uint32_t text_of(struct reader *reader, const char *text)
{
	return pp_pool_intern(&reader->coverage->texts, pp_bytes_of(text));
}

/* A line ran as often as the busiest of its instructions. So did those that it is inlined into. */
static void count_lines(struct reader *reader, uint64_t count)
{
	uint64_t call = 0;

	for (size_t i = reader->chain.frames.count; i-- > 0;) {
		const struct pp_source_frame *frame = &reader->chain.frames.items[i];

		if (!frame->file || !frame->line)
			continue;

		const uint64_t line = (uint64_t)text_of(reader, frame->file) << 32 | frame->line;
		uint64_t *most = pp_map_at(&reader->lines, line, call);

		*most = PP_MAX(*most, count);
		call = pp_hash_mix(call ^ frame->column, line);
	}
}

static void add_branch(struct reader *reader, uint64_t address)
{
	const struct pp_source_frame *frame = reader->chain.frames.items;

	if (reader->chain.frames.count && frame->file && frame->line)
		PP_VEC_PUSH(&reader->coverage->items,
			    (struct pp_covered){ text_of(reader, frame->file), frame->line,
						 PP_COVERED_BRANCH, .address = address,
						 count_at(reader, address, PP_COVERAGE_RAN),
						 count_at(reader, address, PP_COVERAGE_TAKEN) });
}

static void add_function(struct reader *reader, const struct pp_table_symbol *symbol,
			 uint64_t calls)
{
	pp_dwarf_find(reader->dwarf, symbol->start, &reader->chain);
	if (!reader->chain.frames.count || strstr(symbol->name, ".cold"))
		return;

	const struct pp_source_frame *frame =
		&reader->chain.frames.items[reader->chain.frames.count - 1];
	const bool declared = frame->function.file && frame->function.line;
	const char *file = declared ? frame->function.file : frame->file;

	if (!file)
		return;

	const struct pp_covered function = { text_of(reader, file),
					     declared ? frame->function.line : frame->line,
					     PP_COVERED_FUNCTION, text_of(reader, symbol->name),
					     .count = calls };
	/* As in gcov, the line with its name runs at each call, though it may have no code. */
	uint64_t *most =
		pp_map_at(&reader->lines, (uint64_t)function.file << 32 | function.line, 0);

	*most = PP_MAX(*most, calls);
	PP_VEC_PUSH(&reader->coverage->items, function);
}

/*
 * Padding never runs, and must not make a line of its own. A bare NOP is not taken for it: without
 * optimisation that is all the code of a `return;` or a `break;`.
 */
static bool is_padding(struct pp_bytes insn)
{
	size_t at = 0;

	while (at + 1 < insn.size && (insn.data[at] == 0x66 || insn.data[at] == 0x2e))
		at++;
	return (at && insn.data[at] == 0x90) || insn.data[at] == 0xcc ||
	       (at + 1 < insn.size && insn.data[at] == 0x0f && insn.data[at + 1] == 0x1f);
}

static void read_function(struct reader *reader, const struct pp_table_symbol *symbol)
{
	const struct pp_bytes code = pp_elf_bytes_at(reader->file, symbol->start);
	const size_t size = PP_MIN(code.size, symbol->size);
	uint64_t calls = count_at(reader, symbol->start, PP_COVERAGE_RAN);

	for (size_t at = 0; at < size;) {
		const uint64_t address = symbol->start + at,
			       count = count_at(reader, address, PP_COVERAGE_RAN);
		const struct pp_x86_insn insn =
			pp_x86_decode((struct pp_bytes){ code.data + at, size - at }, address, 64);

		if (insn.size &&
		    (count || !is_padding((struct pp_bytes){ code.data + at, insn.size }))) {
			pp_dwarf_find(reader->dwarf, address, &reader->chain);
			count_lines(reader, count);
		}
		if (insn.kind == PP_INSN_CONDITIONAL)
			add_branch(reader, address);
		/* A loop may begin at the first instruction. */
		if ((insn.kind == PP_INSN_CONDITIONAL || insn.kind == PP_INSN_JUMP) &&
		    insn.target == symbol->start)
			calls -= PP_MIN(calls, count_at(reader, address, PP_COVERAGE_TAKEN));
		at += PP_MAX(insn.size, 1u);
	}
	add_function(reader, symbol, calls);
	for (size_t i = 0; i < reader->lines.entries.count; i++) {
		const struct pp_map_entry *line = &reader->lines.entries.items[i];

		PP_VEC_PUSH(&reader->coverage->items,
			    (struct pp_covered){ (uint32_t)(line->key >> 32), (uint32_t)line->key,
						 PP_COVERED_LINE, .count = line->value });
	}
	pp_map_free(&reader->lines);
}

static int compare(const void *left, const void *right)
{
	const struct pp_covered *a = left, *b = right;

	if (a->file != b->file)
		return PP_COMPARE(a->file, b->file);
	if (a->kind != b->kind)
		return PP_COMPARE(a->kind, b->kind);
	if (a->line != b->line)
		return PP_COMPARE(a->line, b->line);
	return a->name != b->name ? PP_COMPARE(a->name, b->name)
				  : PP_COMPARE(a->address, b->address);
}

/* The copies of a line or a function, as from a header or a template, add up. */
static void merge_copies(struct pp_coverage *coverage)
{
	struct pp_covered *items = coverage->items.items;
	size_t kept = 0;

	PP_VEC_SORT(&coverage->items, compare);
	for (size_t i = 0; i < coverage->items.count; i++)
		if (kept && !compare(&items[kept - 1], &items[i]))
			items[kept - 1].count += items[i].count;
		else
			items[kept++] = items[i];
	coverage->items.count = kept;
}

static void read_functions(struct reader *reader, const struct pp_elf *debug)
{
	struct pp_symbol_table table = { 0 };

	pp_symbol_table_add_elf(&table, reader->file);
	pp_symbol_table_add_elf(&table, debug);
	pp_symbol_table_finish(&table);
	for (size_t i = 0; i < table.symbols.count; i++)
		if (!table.symbols.items[i].data && !table.symbols.items[i].enclosing)
			read_function(reader, &table.symbols.items[i]);
	pp_symbol_table_free(&table);
}

int pp_coverage_read(struct pp_coverage *coverage, const struct pp_elf *file,
		     const struct pp_map *counts, struct pp_error *error)
{
	struct reader reader = { coverage, file, counts };
	struct pp_binaries *binaries = pp_binaries_create(&(struct pp_search_options){ 0 });
	char *path = realpath(file->path, NULL);
	struct pp_defs defs;

	pp_defs_init(&defs);

	const struct pp_module module = { .path = pp_add_string(&defs, path ? path : file->path),
					  .build_id = pp_add_blob(&defs, file->build_id) };
	const struct pp_binary *binary =
		pp_binaries_find(binaries, &defs, pp_add_module(&defs, module));
	const struct pp_elf *debug = pp_binaries_debug_file(binaries, binary);

	reader.dwarf = debug ? pp_dwarf_open(debug, pp_binaries_dwz_file(binaries, binary),
					     pp_binaries_package(binaries, binary))
			     : NULL;
	if (reader.dwarf)
		read_functions(&reader, debug);
	merge_copies(coverage);
	PP_VEC_FREE(&reader.chain.frames);
	pp_dwarf_close(reader.dwarf);
	pp_binaries_destroy(binaries);
	pp_defs_deinit(&defs);
	free(path);
	return coverage->items.count
		       ? 0
		       : pp_fail(error,
				 "%s has no line table; build it with -g, or install its debug package",
				 file->path);
}

void pp_coverage_free(struct pp_coverage *coverage)
{
	PP_VEC_FREE(&coverage->items);
	pp_pool_free(&coverage->texts);
}
