#include "record/events/filter.h"

#include "base/parse.h"
#include "code/elf/file.h"
#include "code/kernel/kallsyms.h"
#include "record/events/pmu.h"
#include "stream/function_name.h"

#include <inttypes.h>

struct range {
	uint64_t start, size;
};

/* One address filter, in words. */
struct clause {
	char *action, *start, *size, *file;
	struct pp_elf *elf;
};

static int find_in_kernel(const char *name, struct range *range, struct pp_error *error)
{
	struct pp_symbol_table table = { 0 };
	int result = pp_kallsyms_read(&table, "/proc/kallsyms", error);

	range->start = pp_kallsyms_address("/proc/kallsyms", name);

	const struct pp_table_symbol *symbol =
		result == 0 && range->start ? pp_symbol_table_find(&table, range->start) : NULL;

	if (symbol)
		range->size = symbol->size;
	else if (result == 0)
		result = pp_fail(error, "the kernel has no symbol %s; for a program's, add @ FILE",
				 name);
	pp_symbol_table_free(&table);
	return result;
}

/* Returns how many there are, and gives the last. */
static size_t find_symbols(const struct pp_elf *file, const struct pp_symbol_table *table,
			   const char *name, bool exactly, struct range *range)
{
	size_t found = 0;

	for (size_t i = 0; i < table->symbols.count; i++) {
		const struct pp_table_symbol *symbol = &table->symbols.items[i];
		uint64_t offset;

		if (!(exactly ? !strcmp(symbol->name, name)
			      : pp_name_matches(name, symbol->name, NULL)) ||
		    !pp_elf_offset(file, symbol->start, &offset) ||
		    (found && offset == range->start))
			continue;
		*range = (struct range){ offset, symbol->size };
		found++;
	}
	return found;
}

/* A filter is one range, so the symbol of just that name wins over its clones. */
static int find_in_file(const struct pp_elf *file, const char *name, struct range *range,
			struct pp_error *error)
{
	struct pp_symbol_table table = { 0 };

	pp_symbol_table_add_elf(&table, file);

	size_t found = find_symbols(file, &table, name, true, range);

	if (!found)
		found = find_symbols(file, &table, name, false, range);
	pp_symbol_table_free(&table);
	if (found > 1)
		return pp_fail(error, "%s has %zu symbols named %s; give a file offset", file->path,
			       found, name);
	return found ? 0 : pp_fail(error, "%s has no symbol %s", file->path, name);
}

static int find(const struct clause *clause, const char *word, struct range *range,
		struct pp_error *error)
{
	*range = (struct range){ 0 };
	if (pp_parse_u64(word, &range->start))
		return 0;
	if (clause->elf && !strcmp(word, "*")) {
		range->size = clause->elf->bytes.size;
		return 0;
	}
	return clause->elf ? find_in_file(clause->elf, word, range, error)
			   : find_in_kernel(word, range, error);
}

static int resolve(const struct clause *clause, struct pp_buf *out, struct pp_error *error)
{
	const bool is_point = !strcmp(clause->action, "start") ||
			      (!strcmp(clause->action, "stop") && !clause->size);
	struct range range, last;

	if (find(clause, clause->start, &range, error) < 0)
		return -1;
	if (clause->size && !pp_parse_u64(clause->size, &range.size)) {
		if (find(clause, clause->size, &last, error) < 0)
			return -1;
		if (last.start < range.start)
			return pp_fail(error, "%s comes before %s", clause->size, clause->start);
		range.size = last.start + last.size - range.start;
	}
	if (!is_point && !range.size)
		return pp_fail(error, "the size of %s is not known; add / SIZE", clause->start);
	pp_buf_printf(out, "%s%s 0x%" PRIx64, out->size ? "," : "",
		      strcmp(clause->action, "tracestop") != 0 ? clause->action : "stop",
		      range.start);
	if (!is_point)
		pp_buf_printf(out, "/0x%" PRIx64, range.size);
	if (clause->elf)
		pp_buf_printf(out, "@%s", clause->elf->path);
	return 0;
}

static char *next_word(char **rest)
{
	if (!*rest)
		return NULL;
	*rest += strspn(*rest, " ");
	return **rest ? strsep(rest, " ") : NULL;
}

static int add_clause(char *text, struct pp_buf *out, struct pp_error *error)
{
	static const char *const actions[] = { "filter", "start", "stop", "tracestop" };
	char *size = strsep(&text, "@"), *head = strsep(&size, "/");
	struct clause clause = { .action = next_word(&head) };

	clause.start = next_word(&head);
	clause.size = next_word(&size);
	clause.file = next_word(&text);
	if (!clause.start || next_word(&head) || next_word(&size) || next_word(&text) ||
	    pp_parse_choice(clause.action, actions, PP_COUNT(actions)) < 0)
		return pp_fail(
			error,
			"an address filter is filter|start|stop|tracestop START [/ SIZE] [@ FILE], with commas between several");
	if (clause.file) {
		char *path = realpath(clause.file, NULL);

		clause.elf = pp_elf_open(path ? path : clause.file, error);
		free(path);
		if (!clause.elf)
			return pp_fail(error, "%s: %s", clause.file, error->text);
	}

	const int result = resolve(&clause, out, error);

	pp_elf_close(clause.elf);
	return result;
}

int pp_resolve_address_filters(const char *text, struct pp_buf *out, struct pp_error *error)
{
	char *copy = pp_strdup(text);
	int result = 0;

	for (char *rest = copy, *clause; result == 0 && (clause = strsep(&rest, ","));)
		result = add_clause(clause, out, error);
	free(copy);
	return result;
}

static int add_address_filters(struct pp_request *request, const char *text, struct pp_buf *out,
			       struct pp_error *error)
{
	const uint64_t most = pp_pmu_number(request->pmu, ".", "nr_addr_filters", 10);
	uint64_t count = 1;

	pp_buf_text(out, request->filter ? request->filter : "");

	const int result = pp_resolve_address_filters(text, out, error);

	for (size_t i = 0; i < out->size; i++)
		count += out->data[i] == ',';
	if (result == 0 && count > most)
		return pp_fail(error, "%s has room for %" PRIu64 " address filters, not %" PRIu64,
			       request->pmu, most, count);
	return result;
}

int pp_request_add_filter(struct pp_request *request, const char *text, struct pp_error *error)
{
	struct pp_buf filter = { 0 };
	int result = 0;

	if (request->trace)
		result = add_address_filters(request, text, &filter, error);
	else if (!request->format)
		result = pp_fail(
			error,
			"only tracepoints and hardware traces have filters; for other events, use rec-filter");
	else if (request->filter)
		pp_buf_printf(&filter, "(%s) && (%s)", request->filter, text);
	else
		pp_buf_text(&filter, text);
	free(request->filter);
	request->filter = pp_strdup(pp_buf_c_string(&filter));
	pp_buf_free(&filter);
	return result;
}
