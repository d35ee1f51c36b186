#include "record/probe/site.h"

#include "base/cursor.h"
#include "base/parse.h"
#include "record/probe/match.h"
#include "record/probe/scopes.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>

enum {
	NOTE_MARKER = 3
};

void pp_sites_free(struct pp_sites *sites)
{
	for (size_t i = 0; i < sites->list.count; i++) {
		free(sites->list.items[i].function);
		PP_VEC_FREE(&sites->list.items[i].scopes.list);
	}
	PP_VEC_FREE(&sites->list);
}

static struct pp_site *add_address(const struct pp_probe_binary *binary, uint64_t address,
				   struct pp_sites *sites)
{
	struct pp_scopes scopes = { 0 };
	Dwarf_Die top, lines;

	for (Dwarf_CU *unit = NULL;
	     !scopes.list.count && pp_next_unit(binary, &unit, &top, &lines);) {
		if (dwarf_haspc(&lines, address) > 0) {
			PP_VEC_PUSH(&scopes.list, top);
			pp_scopes_descend(&scopes, address, true);
		}
	}

	struct pp_site *site = pp_sites_add(sites, binary, address, &scopes);

	PP_VEC_FREE(&scopes.list);
	return site;
}

/* A note holds three addresses (the marker, a base, the semaphore) and three strings. */
static void add_marker(const struct pp_probe_binary *binary, struct pp_bytes note,
		       const char *pattern, struct pp_sites *sites)
{
	const unsigned char *ident = binary->file->header.e_ident;
	struct pp_cursor in = pp_cursor_over(note, ident[EI_DATA] == ELFDATA2MSB);
	uint64_t addresses[3];

	for (size_t i = 0; i < PP_COUNT(addresses); i++)
		addresses[i] =
			ident[EI_CLASS] == ELFCLASS64 ? pp_cursor_u64(&in) : pp_cursor_u32(&in);

	const char *provider = pp_cursor_c_string(&in), *name = pp_cursor_c_string(&in),
		   *arguments = pp_cursor_c_string(&in);
	char *full = pp_format("%s:%s", provider, name);

	if (in.overrun || !pp_probe_binary_has_code(binary, addresses[0]) ||
	    fnmatch(pattern, strchr(pattern, ':') ? full : name, 0) != 0) {
		free(full);
		return;
	}

	struct pp_site *site = add_address(binary, addresses[0], sites);

	free(site->function);
	site->function = full;
	site->inlined = false;
	site->marker_arguments = arguments;
	site->semaphore = addresses[2];
}

void pp_find_markers(const struct pp_probe_binary *binary, const char *pattern,
		     struct pp_sites *sites)
{
	for (Elf_Scn *section = NULL;
	     binary->file && (section = elf_nextscn(binary->file->elf, section));) {
		GElf_Shdr header;
		Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE
					 ? elf_getdata(section, NULL)
					 : NULL;
		GElf_Nhdr note;

		for (size_t at = 0, name, body;
		     data && (at = gelf_getnote(data, at, &note, &name, &body));) {
			const uint8_t *bytes = data->d_buf;

			if (note.n_type == NOTE_MARKER && note.n_namesz == sizeof("stapsdt") &&
			    !memcmp(bytes + name, "stapsdt", sizeof("stapsdt")))
				add_marker(binary, (struct pp_bytes){ bytes + body, note.n_descsz },
					   pattern, sites);
		}
	}
}

static int find_functions(const struct pp_probe_binary *binary, char *text, struct pp_sites *sites,
			  struct pp_error *error)
{
	const char *pattern = strsep(&text, "@"), *path = binary->name;
	struct pp_suggestion suggestion = { .typed = pattern };

	pp_find_entries(binary, pattern, text, sites);
	for (size_t i = 0; i < binary->functions.count; i++) {
		const struct pp_function_symbol *symbol = &binary->functions.items[i];

		if (symbol->indirect && !strpbrk(pattern, "*?") &&
		    pp_function_matches(pattern, symbol->name))
			return pp_fail(
				error,
				"%s is chosen among several versions as the program starts; probe them by name, such as '__%s_*'",
				pattern, pattern);
		if (!sites->list.count)
			pp_suggestion_offer(&suggestion, symbol->name);
	}
	if (sites->list.count)
		return 0;
	if (suggestion.best && !text)
		return pp_fail(error, "%s has no function %s; did you mean %s?", path, pattern,
			       suggestion.best);
	return pp_fail(
		error, "%s has no function %s%s%s; %s", path, pattern, text ? " in " : "",
		text ? text : "",
		pp_probe_binary_has_lines(binary)
			? "probe-find -F lists those that it has"
			: "without debug information, inlined and stripped functions cannot be found");
}

static int find_address(const struct pp_probe_binary *binary, uint64_t address,
			struct pp_sites *sites, struct pp_error *error)
{
	const struct pp_function_symbol *function = pp_probe_binary_function(binary, address);

	if (!pp_probe_binary_has_code(binary, address))
		return pp_fail(error, "%s has no code at 0x%" PRIx64, binary->name, address);
	if (function && !pp_probe_binary_is_boundary(binary, function, address))
		return pp_fail(error, "%s+0x%" PRIx64 " is in the middle of an instruction",
			       function->name, address - function->address);

	struct pp_site *site = add_address(binary, address, sites);

	site->at_entry = !function || function->address == address;
	while (site->at_entry && site->inlined) {
		site->scopes.list.count--;
		site->inlined = pp_scopes_function(&site->scopes, false) !=
				pp_scopes_function(&site->scopes, true);
	}
	return 0;
}

static int find_offset(const struct pp_probe_binary *binary, char *name, uint64_t offset,
		       struct pp_sites *sites, struct pp_error *error)
{
	struct pp_sites entries = { 0 };
	int result = find_functions(binary, name, &entries, error);

	for (size_t i = 0; result == 0 && i < entries.list.count; i++) {
		const struct pp_site *entry = &entries.list.items[i];
		const struct pp_function_symbol *function =
			pp_probe_binary_function(binary, entry->address);

		if (entry->inlined)
			continue;
		result = function && offset >= PP_MAX(function->size, 1u)
				 ? pp_fail(error, "%s has only %" PRIu64 " bytes", name,
					   function->size)
				 : find_address(binary, entry->address + offset, sites, error);
	}
	pp_sites_free(&entries);
	return result == 0 && !sites->list.count
		       ? pp_fail(error, "%s is always inlined, so it has no offsets; give a line",
				 name)
		       : result;
}

static int find_line(const struct pp_probe_binary *binary, const char *file, int line,
		     struct pp_sites *sites, struct pp_error *error)
{
	struct pp_numbers lines = { 0 };
	int nearest = 0;

	pp_find_line(binary, file, line, sites);
	if (sites->list.count)
		return 0;
	free(pp_find_statements(binary, file, &lines));
	for (size_t i = 0; i < lines.list.count && nearest < line; i++)
		nearest = lines.list.items[i];
	pp_numbers_free(&lines);
	if (!nearest)
		return pp_fail(error, "%s has no code from a file %s", binary->name, file);
	return pp_fail(error, "no statement begins at %s:%d; try line %d", file, line, nearest);
}

/* As in perf, a line after a function's name counts from its declaration. */
static int find_relative_line(const struct pp_probe_binary *binary, char *name, int line,
			      struct pp_sites *sites, struct pp_error *error)
{
	struct pp_sites entries = { 0 };
	int result = find_functions(binary, name, &entries, error);
	const char *searched = "";
	uint64_t searched_line = 0;

	for (size_t i = 0; result == 0 && i < entries.list.count; i++) {
		Dwarf_Die *function = pp_scopes_function(&entries.list.items[i].scopes, false);
		const char *file = function ? pp_die_file(function) : NULL;
		const uint64_t wanted =
			file ? pp_die_number(function, DW_AT_decl_line, 0) + (uint64_t)line : 0;

		if (!file || (wanted == searched_line && !strcmp(file, searched)) ||
		    wanted > (uint64_t)pp_site_last_line(&entries.list.items[i]))
			continue;
		pp_find_line(binary, file, (int)wanted, sites);
		searched = file;
		searched_line = wanted;
	}
	pp_sites_free(&entries);
	return result == 0 && !sites->list.count
		       ? pp_fail(error,
				 "no statement begins %d lines into %s; probe-find -L shows its lines",
				 line, name)
		       : result;
}

static int find_markers(const struct pp_probe_binary *binary, const char *pattern,
			struct pp_sites *sites, struct pp_error *error)
{
	pp_find_markers(binary, pattern, sites);
	if (!sites->list.count && pp_starts_with(pattern, "sdt_")) /* perf's spelling */
		pp_find_markers(binary, pattern + strlen("sdt_"), sites);
	return sites->list.count
		       ? 0
		       : pp_fail(error,
				 "%s has no USDT marker %s; probe-find -M lists those that it has",
				 binary->name, pattern);
}

static int find(const struct pp_probe_binary *binary, char *place, struct pp_sites *sites,
		struct pp_error *error)
{
	char *colon = strrchr(place, ':'), *plus = strrchr(place, '+');
	uint64_t number;

	if (*place == '%')
		return find_markers(binary, place + 1, sites, error);
	if (pp_starts_with(place, "0x") && pp_parse_u64(place, &number))
		return find_address(binary, number, sites, error);
	if (plus && pp_parse_u64(plus + 1, &number)) {
		*plus = '\0';
		return find_offset(binary, place, number, sites, error);
	}
	if (!colon || colon == place || colon[-1] == ':')
		return find_functions(binary, place, sites, error);
	if (!pp_parse_u64(colon + 1, &number) || number > INT_MAX)
		return find_markers(binary, place, sites, error);
	if (!pp_probe_binary_has_lines(binary))
		return pp_fail(error, "%s has no debug information, which lines need; %s",
			       binary->name, pp_probe_binary_remedy(binary));
	*colon = '\0';
	if (strpbrk(place, "./") && !strchr(place, '@'))
		return find_line(binary, place, (int)number, sites, error);
	return number ? find_relative_line(binary, place, (int)number, sites, error)
		      : find_functions(binary, place, sites, error);
}

int pp_find_sites(const struct pp_probe_binary *binary, const char *place, struct pp_sites *sites,
		  struct pp_error *error)
{
	char *copy = pp_strdup(place);
	const int result = find(binary, copy, sites, error);

	free(copy);
	return result;
}
