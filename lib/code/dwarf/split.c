#include "code/dwarf/split.h"

#include "base/file.h"

#include <dwarf.h>

/* As seen from the directory of `file`, which is NULL for an image in memory. */
static bool is_special(const char *file, const char *directory, const char *name)
{
	char *inner = name[0] == '/' || !directory ? pp_strdup(name)
						   : pp_format("%s/%s", directory, name);
	const int length = file && inner[0] != '/' ? (int)(pp_basename(file) - file) : 0;
	char *path = pp_format("%.*s%s", length, length ? file : "", inner);
	const bool special = pp_is_special_file(path);

	free(path);
	free(inner);
	return special;
}

/* libdw tries a package beside the file, then the name beside the file and where it was built. */
static bool leads_to_special_file(const char *file, Dwarf_Die *skeleton)
{
	const char *const names[] = { pp_die_string(skeleton, DW_AT_dwo_name),
				      pp_die_string(skeleton, DW_AT_GNU_dwo_name) };
	char *package = file ? pp_format("%s.dwp", file) : NULL;
	bool special = package && pp_is_special_file(package);

	free(package);
	for (size_t i = 0; i < PP_COUNT(names); i++)
		special |= names[i] &&
			   (is_special(file, NULL, names[i]) ||
			    is_special(file, pp_die_string(skeleton, DW_AT_comp_dir), names[i]));
	return special;
}

bool pp_dwarf_split_unit(const struct pp_dwarf_sections *sections, Dwarf_Die *skeleton,
			 Dwarf_Die *split)
{
	if (leads_to_special_file(sections->path, skeleton) ||
	    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, split, NULL, NULL, NULL) != 0 ||
	    !split->addr)
		return false;
	/* No true .dwo file has a dwz file. With one already set, libdw will not go looking. */
	dwarf_setalt(dwarf_cu_getdwarf(split->cu), sections->dwarf);
	return true;
}
