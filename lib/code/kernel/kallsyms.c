#include "code/kernel/kallsyms.h"

#include "base/file.h"

#include <ctype.h>
#include <stdio.h>
#include <unistd.h>

/* The list gives no sizes, and the gap after a module's last symbol can be huge. */
enum {
	SYMBOL_SIZE_MAX = 1 << 20
};

struct kallsyms {
	FILE *file;
	char *line;
	size_t capacity;
	uint64_t address;
	char type;
	const char *name;
	const char *owner; /* or NULL */
};

static bool open_list(struct kallsyms *list, const char *path)
{
	const int fd = pp_open_regular(path);

	*list = (struct kallsyms){ .file = fd < 0 ? NULL : fdopen(fd, "r") };
	return list->file != NULL;
}

static void close_list(struct kallsyms *list)
{
	fclose(list->file);
	free(list->line);
}

/* "ffffffff81000000 T _text", with "\t[module]" after a module's. */
static bool next_symbol(struct kallsyms *list)
{
	while (getline(&list->line, &list->capacity, list->file) > 0) {
		char *rest;

		list->address = strtoull(list->line, &rest, 16);
		if (rest[0] != ' ' || !rest[1] || rest[2] != ' ')
			continue;
		list->type = rest[1];
		list->name = rest + 3;
		rest += 3;
		rest[strcspn(rest, "\r\n")] = '\0';
		strsep(&rest, "\t ");
		list->owner = rest ? strchr(rest, '[') : NULL;
		return true;
	}
	return false;
}

int pp_kallsyms_read(struct pp_symbol_table *table, const char *path, struct pp_error *error)
{
	struct kallsyms list;

	if (!open_list(&list, path))
		return pp_fail_errno(error, "%s", path);
	while (next_symbol(&list)) {
		if (!list.address || list.name[0] == '$' || list.name[0] == '.' ||
		    !strchr("tTwWdDbBrR", list.type))
			continue;

		PP_VEC_PUSH(&table->symbols,
			    (struct pp_table_symbol){
				    .start = list.address,
				    .limit = list.address + SYMBOL_SIZE_MAX,
				    .name = pp_symbol_table_keep(table, pp_bytes_of(list.name)),
				    .owner = list.owner ? pp_symbol_table_keep(
								  table, pp_bytes_of(list.owner))
							: NULL,
				    .rank = isupper((unsigned char)list.type) != 0,
				    .data = !strchr("tTwW", list.type),
			    });
	}
	close_list(&list);
	pp_symbol_table_mark_locking(table);
	pp_symbol_table_finish(table);
	if (!table->symbols.count)
		return pp_fail(
			error,
			"%s hides its addresses; run as root, or lower kernel.kptr_restrict and kernel.perf_event_paranoid",
			path);
	return 0;
}

uint64_t pp_kallsyms_address(const char *path, const char *name)
{
	struct kallsyms list;
	uint64_t address = 0;

	if (!open_list(&list, path))
		return 0;
	while (next_symbol(&list)) {
		if (!strcmp(list.name, name)) {
			address = list.address;
			break;
		}
	}
	close_list(&list);
	return address;
}

int pp_kallsyms_scan(const char *path,
		     void (*visit)(void *context, const struct pp_kallsyms_line *line),
		     void *context, struct pp_error *error)
{
	struct kallsyms list;

	if (!open_list(&list, path))
		return pp_fail_errno(error, "%s", path);
	while (next_symbol(&list))
		visit(context,
		      &(struct pp_kallsyms_line){ list.address, list.type, list.name, list.owner });
	close_list(&list);
	return 0;
}
