#include "code/elf/search.h"

#include "base/cursor.h"
#include "base/file.h"
#include "code/elf/debuginfod.h"

#include <lzma.h>
#include <sys/stat.h>

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

struct search {
	struct pp_bytes build_id; /* if there is none, the checksum decides */
	uint32_t checksum;
	enum pp_wanted wanted;
	PP_VEC(char *) directories;
	struct pp_elf *found;
	bool done; /* no other file could be better */
};

int pp_search_add_debug_dir(void *target, const char *directory, struct pp_error *error)
{
	struct pp_search_options *options = target;
	struct stat status;

	if (stat(directory, &status) < 0)
		return pp_fail_errno(error, "%s", directory);
	if (!S_ISDIR(status.st_mode))
		return pp_fail(error, "%s is not a directory", directory);
	if (options->debug_dir_count == PP_COUNT(options->debug_dirs))
		return pp_fail(error, "at most %zu directories can be given",
			       options->debug_dir_count);
	options->debug_dirs[options->debug_dir_count++] = directory;
	return 0;
}

bool pp_elf_has_dwarf(const struct pp_elf *file)
{
	return pp_elf_section(file->elf, ".debug_info", NULL) ||
	       pp_elf_section(file->elf, ".zdebug_info", NULL);
}

static struct search begin(const struct pp_search_options *options, const char *root,
			   struct pp_bytes build_id, enum pp_wanted wanted)
{
	struct search search = { .build_id = build_id, .wanted = wanted };

	for (size_t i = 0; i < options->debug_dir_count; i++)
		PP_VEC_PUSH(&search.directories, pp_strdup(options->debug_dirs[i]));
	if (root[0]) {
		PP_VEC_PUSH(&search.directories, pp_format("%s" SYSTEM_DEBUG_DIR, root));
		PP_VEC_PUSH(&search.directories, pp_format("%s/.debug", root));
	}
	PP_VEC_PUSH(&search.directories, pp_strdup(SYSTEM_DEBUG_DIR));
	return search;
}

static bool belongs(const struct search *search, const struct pp_elf *file)
{
	if (search->build_id.size && file->build_id.size)
		return pp_build_id_matches(search->build_id, file->build_id);
	return search->checksum &&
	       search->checksum == lzma_crc32(file->bytes.data, file->bytes.size, 0);
}

/* A debug file keeps the headers of the sections that hold code, without their bytes. */
bool pp_elf_has_code(const struct pp_elf *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			return header.sh_type != SHT_NOBITS;
	return true;
}

/* Frees `path`, which may be NULL. */
static void offer(struct search *search, char *path)
{
	struct pp_error ignored;
	struct pp_elf *file = path && !search->done ? pp_elf_open(path, &ignored) : NULL;

	free(path);
	if (!file)
		return;

	const bool debug = search->wanted == PP_WANT_DEBUG;
	const bool best =
		debug ? pp_elf_has_dwarf(file) || pp_elf_section(file->elf, ".debug_str", NULL)
		      : pp_elf_has_code(file);
	const bool better =
		best || (debug && !search->found && pp_elf_section(file->elf, ".symtab", NULL));

	if (!better || !belongs(search, file)) {
		pp_elf_close(file);
		return;
	}
	pp_elf_close(search->found);
	search->found = file;
	search->done = best;
}

static char *build_id_path(const char *directory, struct pp_bytes build_id, const char *suffix)
{
	struct pp_buf path = { 0 };

	if (build_id.size < 2)
		return NULL;
	pp_buf_printf(&path, "%s/.build-id/%02x/", directory, build_id.data[0]);
	pp_buf_hex_bytes(&path, (struct pp_bytes){ build_id.data + 1, build_id.size - 1 });
	pp_buf_text(&path, suffix);
	pp_buf_c_string(&path);
	return (char *)path.data;
}

static char *perf_cache_directory(void)
{
	const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	return chosen ? pp_strdup(chosen) : pp_format("%s/.debug", home ? home : "");
}

char *pp_perf_cache_path(struct pp_bytes build_id, const char *member)
{
	char *directory = perf_cache_directory(), *suffix = pp_format("/%s", member);
	char *path = build_id_path(directory, build_id, suffix);

	free(directory);
	free(suffix);
	return path;
}

static void offer_build_id_directories(struct search *search)
{
	static const char *const suffixes[] = { ".debug", "", "/debug", "/elf", "/vdso" };
	char *cache = perf_cache_directory();

	for (size_t i = 0; i <= search->directories.count; i++) {
		const char *directory =
			i < search->directories.count ? search->directories.items[i] : cache;

		for (size_t k = 0; k < PP_COUNT(suffixes); k++)
			offer(search, build_id_path(directory, search->build_id, suffixes[k]));
	}
	free(cache);
}

/* Servers are slow, so they come last. */
static struct pp_elf *finish(struct search *search)
{
	if (!search->done && search->build_id.size)
		offer(search,
		      pp_debuginfod_fetch(search->build_id, search->wanted == PP_WANT_DEBUG));
	for (size_t i = 0; i < search->directories.count; i++)
		free(search->directories.items[i]);
	PP_VEC_FREE(&search->directories);
	return search->found;
}

struct pp_elf *pp_search_build_id(const struct pp_search_options *options, const char *root,
				  struct pp_bytes build_id, enum pp_wanted wanted)
{
	struct search search = begin(options, root, build_id, wanted);

	offer_build_id_directories(&search);
	return finish(&search);
}

/* With its last slash. */
static int directory_length(const char *path)
{
	return (int)(pp_basename(path) - path);
}

static void offer_name(struct search *search, const char *path, const struct pp_elf *file,
		       const char *name)
{
	offer(search, pp_format("%.*s%s", directory_length(file->path), file->path, name));
	offer(search, pp_format("%.*s.debug/%s", directory_length(file->path), file->path, name));
	for (size_t i = 0; i < search->directories.count; i++) {
		const char *directory = search->directories.items[i];

		offer(search,
		      pp_format("%s/%.*s%s", directory, directory_length(path), path, name));
		offer(search, pp_format("%s/%s", directory, name));
	}
}

struct pp_elf *pp_search_debug_file(const struct pp_search_options *options, const char *root,
				    const char *path, const struct pp_elf *file)
{
	struct search search = begin(options, root, file->build_id, PP_WANT_DEBUG);
	struct pp_cursor link = pp_cursor_over(
		pp_elf_section_bytes(pp_elf_section(file->elf, ".gnu_debuglink", NULL)),
		pp_elf_is_big_endian(file));
	const char *linked = pp_cursor_c_string(&link);
	char *usual = pp_format("%s.debug", pp_basename(path));

	pp_cursor_bytes(&link, 3 - strlen(linked) % 4);
	search.checksum = pp_cursor_u32(&link);
	offer_build_id_directories(&search);
	if (linked[0])
		offer_name(&search, path, file, linked);
	if (file->build_id.size) {
		offer_name(&search, path, file, usual);
		offer_name(&search, path, file, pp_basename(path));
	}
	if (file->build_id.size && strstr(usual, ".ko.")) { /* only the module is compressed */
		strstr(usual, ".ko.")[strlen(".ko")] = '\0';
		offer_name(&search, path, file, usual);
	}
	free(usual);
	return finish(&search);
}

struct pp_elf *pp_search_dwz_file(const struct pp_search_options *options, const char *root,
				  const struct pp_elf *debug, const char *path,
				  struct pp_bytes build_id)
{
	struct search search = begin(options, root, build_id, PP_WANT_DEBUG);
	char *real = realpath(debug->path, NULL);

	if (path[0] == '/')
		offer(&search, pp_format("%s%s", root, path));
	else if (real)
		offer(&search, pp_format("%.*s%s", directory_length(real), real, path));
	offer_build_id_directories(&search);
	offer_name(&search, "/.dwz/", debug, pp_basename(path));
	free(real);
	return finish(&search);
}

/* Frees `path`. */
static void offer_package(struct pp_elf **found, char *path)
{
	struct pp_error ignored;

	if (!*found)
		*found = pp_elf_open(path, &ignored);
	free(path);
}

struct pp_elf *pp_search_package(const struct pp_search_options *options, const char *path,
				 const struct pp_elf *file, const struct pp_elf *debug)
{
	struct pp_elf *found = NULL;

	offer_package(&found, pp_format("%s.dwp", debug->path));
	offer_package(&found, pp_format("%.*s%s.dwp", directory_length(debug->path), debug->path,
					pp_basename(path)));
	if (file)
		offer_package(&found, pp_format("%s.dwp", file->path));
	for (size_t i = 0; i < options->debug_dir_count; i++)
		offer_package(&found,
			      pp_format("%s/%s.dwp", options->debug_dirs[i], pp_basename(path)));
	return found;
}

char *pp_vmlinux_path(const char *root, const char *release, size_t place)
{
	static const char *const places[PP_VMLINUX_PLACES][2] = {
		{ SYSTEM_DEBUG_DIR "/boot/vmlinux-", "" },
		{ SYSTEM_DEBUG_DIR "/lib/modules/", "/vmlinux" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/boot/vmlinux-", "" },
	};

	return pp_format("%s%s%s%s", root, places[place][0], release, places[place][1]);
}
