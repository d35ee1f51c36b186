#include "record/probe/kernel.h"

#include "base/file.h"
#include "base/parse.h"
#include "code/elf/compressed.h"
#include "code/elf/host.h"
#include "code/elf/search.h"
#include "code/kernel/identity.h"
#include "code/kernel/kallsyms.h"
#include "code/kernel/module_files.h"
#include "record/probe/btf.h"
#include "record/probe/match.h"

#include <sys/stat.h>
#include <sys/utsname.h>

enum {
	FUNCTION_SIZE_MAX = 1 << 20, /* kallsyms gives no sizes */
};

/* The caller frees it. */
static struct pp_buf running_build_id(const char *module)
{
	struct pp_buf id = { 0 };

	if (module)
		pp_module_build_id(&id, module);
	else
		pp_host_kernel_build_id(&id);
	return id;
}

static bool is_running(const struct pp_elf *file, const char *module)
{
	struct pp_buf id = running_build_id(module);
	const bool same = id.size && pp_build_id_matches(pp_buf_view(&id), file->build_id);

	pp_buf_free(&id);
	return same;
}

/* Takes `file`, which may be NULL. */
static struct pp_elf *if_useful(struct pp_elf *file, const char *module)
{
	if (file && pp_elf_has_dwarf(file) && is_running(file, module))
		return file;
	pp_elf_close(file);
	return NULL;
}

static struct pp_elf *find_by_build_id(const char *module)
{
	struct pp_buf id = running_build_id(module);
	struct pp_elf *file = pp_search_build_id(&(struct pp_search_options){ 0 }, "",
						 pp_buf_view(&id), PP_WANT_DEBUG);

	pp_buf_free(&id);
	return if_useful(file, module);
}

struct pp_elf *pp_running_vmlinux(void)
{
	struct utsname host = { 0 };
	struct pp_elf *file = NULL;

	uname(&host);
	for (size_t i = 0; !file && i < PP_VMLINUX_PLACES; i++) {
		char *path = pp_vmlinux_path("", host.release, i);

		file = if_useful(pp_elf_open(path, &(struct pp_error){ "" }), NULL);
		free(path);
	}
	return file ? file : find_by_build_id(NULL);
}

/* A module gives way to its debug file, in which libdwfl can relocate the DWARF. */
static struct pp_elf *open_file(const char *path, struct pp_error *error)
{
	struct pp_elf *file = pp_elf_open(path, error);

	if (!file && strstr(pp_basename(path), ".ko."))
		file = pp_elf_open_compressed(path);
	if (!file || file->header.e_type != ET_REL || pp_elf_has_dwarf(file))
		return file;

	/* Debug files stay under /lib, where the real path has /usr/lib. */
	struct pp_elf *debug = pp_search_debug_file(
		&(struct pp_search_options){ 0 }, "",
		path + (pp_starts_with(path, "/usr/lib/modules/") ? strlen("/usr") : 0), file);

	pp_elf_close(debug ? file : NULL);
	return debug ? debug : file;
}

/* The file that modprobe would load, or NULL. */
static struct pp_elf *open_installed(const char *module)
{
	struct pp_module_index index = { 0 };
	char *path = pp_module_path(&index, module);
	struct pp_elf *file = path ? open_file(path, &(struct pp_error){ "" }) : NULL;

	pp_module_index_free(&index);
	free(path);
	return file;
}

static bool is_function(const struct pp_kallsyms_line *line)
{
	return strchr("tTwW", line->type) && line->name[0] != '$' && line->name[0] != '.' &&
	       !pp_symbol_is_padding(line->name);
}

static bool is_owner(const char *bracketed, const char *module)
{
	if (!bracketed || !module)
		return !bracketed && !module;
	return pp_starts_with(bracketed + 1, module) &&
	       !strcmp(bracketed + 1 + strlen(module), "]");
}

/* Hidden addresses are made up, far enough apart for any offset. */
static void add_symbol(void *context, const struct pp_kallsyms_line *line)
{
	struct pp_probe_binary *binary = context;

	if (!is_function(line) || !is_owner(line->owner, binary->kernel_module) ||
	    (binary->placed && !line->address))
		return;
	binary->placed = line->address;
	PP_VEC_PUSH(&binary->functions,
		    (struct pp_function_symbol){
			    pp_pool_keep(&binary->names, pp_bytes_of(line->name)),
			    line->address ? line->address
					  : (binary->functions.count + 1) * FUNCTION_SIZE_MAX });
}

static void add_sizes(struct pp_probe_binary *binary)
{
	struct pp_function_symbol *functions = binary->functions.items;
	const uint64_t last = functions[binary->functions.count - 1].address;
	const uint64_t end = last + PP_MIN(UINT64_MAX - last, (uint64_t)FUNCTION_SIZE_MAX);
	uint64_t next = end;

	for (size_t i = binary->functions.count; i-- > 0;) {
		functions[i].size =
			PP_MIN(next - functions[i].address, (uint64_t)FUNCTION_SIZE_MAX);
		if (i && functions[i - 1].address != functions[i].address)
			next = functions[i].address;
	}
	PP_VEC_PUSH(&binary->code,
		    (struct pp_code_range){ functions[0].address, end - functions[0].address });
}

static struct pp_probe_binary *open_kallsyms(const char *module, struct pp_error *error)
{
	struct pp_probe_binary *binary = pp_alloc(1, sizeof(*binary));

	binary->name = module ? pp_format("the module %s", module) : pp_strdup("the kernel");
	binary->kernel_module = module ? pp_strdup(module) : NULL;
	binary->in_kernel = true;
	if (pp_kallsyms_scan(PP_LIVE_KALLSYMS, add_symbol, binary, error) == 0 &&
	    !binary->functions.count)
		pp_error_set(error, PP_LIVE_KALLSYMS " has no function of %s", binary->name);
	if (!binary->functions.count) {
		pp_probe_binary_close(binary);
		return NULL;
	}
	pp_probe_binary_sort(binary);
	add_sizes(binary);
	pp_probe_binary_add_btf(binary);
	return binary;
}

struct pp_probe_binary *pp_probe_kernel_open(const char *module, struct pp_error *error)
{
	struct pp_elf *file =
		module ? if_useful(open_installed(module), module) : pp_running_vmlinux();

	if (!file && module)
		file = find_by_build_id(module);

	struct pp_probe_binary *binary =
		file ? pp_probe_binary_of_file(file, error) : open_kallsyms(module, error);

	if (binary && module) { /* a debug file may have any name */
		free(binary->kernel_module);
		binary->kernel_module = pp_strdup(module);
	}
	return binary;
}

/* Takes `file`. */
static struct pp_probe_binary *open_named(struct pp_elf *file, const char *name,
					  struct pp_error *error)
{
	struct pp_probe_binary *binary = file ? pp_probe_binary_of_file(file, error) : NULL;
	struct pp_buf module = { 0 };

	if (!binary)
		pp_error_set(error, "%s: %s", name, error->text);
	if (binary && binary->kernel_module) {
		pp_module_name_of(&module, name);
		free(binary->kernel_module);
		binary->kernel_module = pp_strdup(pp_buf_c_string(&module));
	}
	pp_buf_free(&module);
	return binary;
}

struct pp_probe_binary *pp_probe_binary_open(const char *name, struct pp_error *error)
{
	char *path = pp_probe_find_file(name);
	struct stat status;
	const bool is_file =
		strchr(name, '/') || (path && stat(path, &status) == 0 && S_ISREG(status.st_mode));
	struct pp_probe_binary *binary;
	struct pp_buf module = { 0 };

	pp_module_name_of(&module, name);
	if (!is_file && (!strcmp(name, "kernel") || !strcmp(name, "vmlinux"))) {
		binary = pp_probe_kernel_open(NULL, error);
	} else if (!is_file && pp_module_is_loaded(pp_buf_c_string(&module))) {
		binary = pp_probe_kernel_open(pp_buf_c_string(&module), error);
	} else {
		struct pp_elf *file = is_file ? NULL : open_installed(pp_buf_c_string(&module));

		binary =
			open_named(file ? file : open_file(path ? path : name, error), name, error);
	}
	pp_buf_free(&module);
	free(path);
	return binary;
}

struct module_search {
	const char *pattern;
	struct pp_names names;
};

/* BPF programs and trampolines have owners too. */
static void offer_owner(void *context, const struct pp_kallsyms_line *line)
{
	struct module_search *search = context;

	if (!line->owner || !is_function(line) || !pp_function_matches(search->pattern, line->name))
		return;

	char *name = pp_strndup(line->owner + 1, strcspn(line->owner + 1, "]"));

	if (pp_module_is_loaded(name))
		PP_VEC_PUSH(&search->names.list, name);
	else
		free(name);
}

struct pp_names pp_modules_with_function(const char *pattern)
{
	struct module_search search = { pattern };

	if (pp_kallsyms_scan(PP_LIVE_KALLSYMS, offer_owner, &search, &(struct pp_error){ "" }) == 0)
		pp_names_sort(&search.names);
	return search.names;
}

int pp_probe_kernel_attach(struct pp_probe_binary *binary, struct pp_error *error)
{
	const char *module = binary->kernel_module;

	if (!binary->file)
		return 0;
	if (module && !pp_module_is_loaded(module))
		return pp_fail(error, "the module %s is not loaded; run: modprobe %s", module,
			       module);
	if (!is_running(binary->file, module))
		return pp_fail(
			error,
			"%s is not the %s that is running (its build-id differs); leave the file out",
			binary->name, module ? "module" : "kernel");

	const uint64_t running = pp_kallsyms_address(PP_LIVE_KALLSYMS, "_stext"),
		       linked = module ? 0 : pp_kernel_image_symbol(binary->file, "_stext");

	binary->shift = running - linked;
	binary->placed = running && (module || linked);
	return 0;
}

bool pp_kernel_address(const struct pp_probe_binary *binary, uint64_t address, uint64_t *running)
{
	if (!binary->file || !binary->kernel_module) {
		*running = address + binary->shift;
		return binary->placed &&
		       address >> 63; /* lower ones are offsets in each CPU's data */
	}

	const int index = dwfl_module_relocate_address(binary->module, &address);
	const char *section =
		index < 0 ? NULL
			  : dwfl_module_relocation_info(binary->module, (unsigned int)index, NULL);
	const uint64_t start = binary->placed && section
				       ? pp_module_section_address(binary->kernel_module, section)
				       : 0;

	*running = start + address;
	return start && !pp_starts_with(section, ".init") && !strstr(section, "percpu");
}
