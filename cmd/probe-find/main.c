/* probe-find: list the functions, lines, variables and markers that can be probed. */
#include "analyze/annot/source.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/parse.h"
#include "cli/output.h"
#include "record/probe/kernel.h"
#include "record/probe/location.h"
#include "record/probe/types.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

static void add_line(struct pp_buf *out, char *line)
{
	pp_escape_text(out, pp_bytes_of(line));
	pp_buf_byte(out, '\n');
	free(line);
}

static struct pp_sites sites_of(const struct pp_probe_binary *binary, const char *place)
{
	struct pp_sites sites = { 0 };
	struct pp_error error;

	if (pp_find_sites(binary, place, &sites, &error) < 0)
		pp_die(PP_EXIT_FAILED, "%s", error.text);
	return sites;
}

static void list_names(struct pp_buf *out, const struct pp_probe_binary *binary, const char *glob,
		       bool markers)
{
	struct pp_sites sites = { 0 };
	struct pp_names names = { 0 };

	if (markers)
		pp_find_markers(binary, glob, &sites);
	else
		pp_find_entries(binary, glob, NULL, &sites);
	for (size_t i = 0; i < sites.list.count; i++) {
		const struct pp_site *site = &sites.list.items[i];

		PP_VEC_PUSH(&names.list,
			    markers ? pp_format("%%%s  %u arguments", site->function,
						pp_count_marker_arguments(site->marker_arguments))
				    : pp_strdup(site->function));
	}
	if (!names.list.count)
		pp_die(PP_EXIT_FAILED, "%s has no %s that matches '%s'", binary->name,
		       markers ? "USDT marker" : "function", glob);
	pp_names_sort(&names);
	for (size_t i = 0; i < names.list.count; i++)
		add_line(out, pp_strdup(names.list.items[i]));
	pp_names_free(&names);
	pp_sites_free(&sites);
}

struct excerpt {
	const char *function, *file;
	int first, last;
};

static void add_source_line(struct pp_buf *out, const char *text, size_t length)
{
	for (size_t at = 0, piece; at < length; at += piece + 1) {
		piece = strcspn(text + at, "\t\r\n");
		pp_escape_text(out, (struct pp_bytes){ (const uint8_t *)text + at, piece });
		pp_buf_fill(out, '\t', text[at + piece] == '\t');
	}
	pp_buf_byte(out, '\n');
}

/* Only the lines that can be probed have numbers. */
static void add_excerpt(struct pp_buf *out, const struct pp_probe_binary *binary,
			const struct pp_source_search *search, struct excerpt excerpt)
{
	struct pp_numbers lines = { 0 };
	struct pp_buf source = { 0 };
	char *path = pp_find_statements(binary, excerpt.file, &lines);

	if (!path)
		pp_die(PP_EXIT_FAILED, "%s has no code from a file %s", binary->name, excerpt.file);
	if (!pp_find_moved_source(search, path, &source) && pp_read_file(path, &source) < 0)
		pp_say("%s: %s; showing only the lines' numbers, for want of --source-dir", path,
		       strerror(errno));
	add_line(out, pp_format("<%s%s%s:%d>", excerpt.function, *excerpt.function ? "@" : "", path,
				excerpt.first));

	const char *text = pp_buf_c_string(&source);

	for (int line = 1;
	     line <= excerpt.last && (*text || line <= lines.list.items[lines.list.count - 1]);
	     line++) {
		const size_t length = strcspn(text, "\n");
		const bool has_code = pp_numbers_has(&lines, line);

		if (line >= excerpt.first && (has_code || *text)) {
			if (has_code)
				pp_buf_printf(out, "%6d  ", line);
			else
				pp_buf_fill(out, ' ', length ? 8 : 0);
			add_source_line(out, text, length);
		}
		text += length + (text[length] == '\n');
	}
	pp_buf_free(&source);
	pp_numbers_free(&lines);
	free(path);
}

static struct excerpt excerpt_of(const struct pp_site *site)
{
	Dwarf_Die *function = pp_scopes_function(&site->scopes, false);

	return (struct excerpt){ site->function, function ? pp_die_file(function) : NULL,
				 function ? (int)pp_die_number(function, DW_AT_decl_line, 0) : 0,
				 pp_site_last_line(site) };
}

/* Each copy of a function may have lost different lines. */
static void list_function_lines(struct pp_buf *out, const struct pp_probe_binary *binary,
				const struct pp_source_search *search, const char *place)
{
	struct pp_sites sites = sites_of(binary, place);
	PP_VEC(struct excerpt) excerpts = { 0 };

	for (size_t i = 0; i < sites.list.count; i++) {
		const struct excerpt excerpt = excerpt_of(&sites.list.items[i]);
		size_t k = 0;

		if (!excerpt.file)
			continue;
		while (k < excerpts.count && (excerpts.items[k].first != excerpt.first ||
					      strcmp(excerpts.items[k].file, excerpt.file) != 0))
			k++;
		if (k == excerpts.count)
			PP_VEC_PUSH(&excerpts, excerpt);
		excerpts.items[k].last = PP_MAX(excerpts.items[k].last, excerpt.last);
	}
	if (!excerpts.count)
		pp_die(PP_EXIT_FAILED, "%s has no debug information for %s; %s", binary->name,
		       place, pp_probe_binary_remedy(binary));
	for (size_t i = 0; i < excerpts.count; i++)
		add_excerpt(out, binary, search, excerpts.items[i]);
	PP_VEC_FREE(&excerpts);
	pp_sites_free(&sites);
}

static void list_lines(struct pp_buf *out, const struct pp_probe_binary *binary,
		       const struct pp_source_search *search, const char *place)
{
	if (!strpbrk(place, "./") || strchr(place, '@') || strstr(place, "::")) {
		list_function_lines(out, binary, search, place);
		return;
	}

	char *copy = pp_strdup(place), *range = copy;
	const char *file = strsep(&range, ":"), *from = strsep(&range, "-");
	uint64_t first = 1, last = INT_MAX - 1;

	if ((from && !pp_parse_u64(from, &first)) || (range && !pp_parse_u64(range, &last)) ||
	    first > last || last >= INT_MAX)
		pp_usage_error("'%s' is not FILE[:FIRST[-LAST]]", place);
	add_excerpt(out, binary, search, (struct excerpt){ "", file, (int)first, (int)last });
	free(copy);
}

static void add_variables(struct pp_buf *out, const struct pp_probe_binary *binary,
			  const struct pp_site *site)
{
	struct pp_scopes variables = { 0 };
	struct pp_buf type = { 0 };

	pp_site_variables(site, &variables);
	for (size_t i = 0; i < variables.list.count; i++) {
		Dwarf_Die *variable = &variables.list.items[i];
		const bool located =
			pp_locate_variable(binary, site, variable, 0, &(struct pp_fetch){ 0 }) !=
			PP_LOCATED_NOWHERE;

		type.size = 0;
		pp_type_name(&type, variable);
		add_line(out,
			 pp_format("    %-24s %s%s", pp_buf_c_string(&type),
				   dwarf_diename(variable), located ? "" : "  (unavailable here)"));
	}
	pp_buf_free(&type);
	PP_VEC_FREE(&variables.list);
}

static void list_variables(struct pp_buf *out, const struct pp_probe_binary *binary,
			   const char *place)
{
	struct pp_sites sites = sites_of(binary, place);

	if (!binary->dwarf)
		pp_die(PP_EXIT_FAILED, "%s has no debug information; %s", binary->name,
		       pp_probe_binary_remedy(binary));
	for (size_t i = 0; i < sites.list.count; i++) {
		const struct pp_site *site = &sites.list.items[i];
		const struct pp_function_symbol *symbol =
			pp_probe_binary_function(binary, site->address);

		add_line(out,
			 pp_format("%s %s %s+0x%" PRIx64, site->function,
				   site->inlined ? "inlined at" : "at", symbol ? symbol->name : "",
				   site->address - (symbol ? symbol->address : 0)));
		add_variables(out, binary, site);
	}
	pp_sites_free(&sites);
}

int main(int argc, char **argv)
{
	const char *lines = NULL, *variables = NULL;
	struct pp_strings directories = { 0 };
	bool functions = false, markers = false;
	const struct pp_option options[] = {
		{ "funcs", 'F', NULL, "list the functions that match GLOB (the default)",
		  PP_OPTION_FLAG, &functions },
		{ "markers", 'M', NULL, "list the USDT markers that match GLOB", PP_OPTION_FLAG,
		  &markers },
		{ "line", 'L', "FUNCTION",
		  "show the lines of a function, or of FILE[:FIRST[-LAST]]", PP_OPTION_TEXT,
		  &lines },
		{ "vars", 'V', "PLACE", "list the variables at a function or at FILE:LINE",
		  PP_OPTION_TEXT, &variables },
		{ "source-dir", 's', "DIR", "look for sources under DIR", PP_OPTION_LIST,
		  &directories },
		{ 0 },
	};
	const struct pp_command command = {
		"FILE [GLOB]",
		"List what pcap-record can probe in a program, a library, the kernel or a module.",
		{ options }
	};
	const struct pp_operands operands = pp_parse_options(&command, argc, argv);
	struct pp_buf out = { 0 };
	struct pp_error error;

	if (functions + markers + !!lines + !!variables > 1)
		pp_usage_error("give only one of -F, -M, -L and -V");
	if (!operands.count || operands.count > (lines || variables ? 1u : 2u))
		pp_usage_error("give one program or library");

	struct pp_probe_binary *binary = pp_probe_binary_open(operands.names[0], &error);

	if (!binary)
		pp_die(PP_EXIT_FAILED, "%s", error.text);
	if (lines)
		list_lines(&out, binary,
			   &(struct pp_source_search){ .directories = directories.list.items,
						       .directory_count = directories.list.count },
			   lines);
	else if (variables)
		list_variables(&out, binary, variables);
	else
		list_names(&out, binary, operands.count > 1 ? operands.names[1] : "*", markers);
	pp_probe_binary_close(binary);
	PP_VEC_FREE(&directories.list);
	return (int)pp_print(&out);
}
