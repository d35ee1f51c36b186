#include "record/capture/machine.h"

#include "base/search.h"
#include "code/elf/file.h"
#include "code/elf/host.h"
#include "code/kernel/bpf_code.h"
#include "code/kernel/kallsyms.h"
#include "stream/history/history.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Only the first CPU's entry is read: the kernel is slow to tell those of many. */
static void describe_cpu(struct pp_meta *meta)
{
	const int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
	char text[1024] = "";

	if (fd < 0)
		return;

	char *line = read(fd, text, sizeof(text) - 1) > 0 ? strstr(text, "model name") : NULL;
	char *name = line ? strstr(line, ": ") : NULL;

	if (name) {
		name[strcspn(name, "\n")] = '\0';
		pp_meta_set(meta, PP_META_CPU, name + strlen(": "));
	}
	close(fd);
}

void pp_machine_describe(struct pp_meta *meta, char *const *argv)
{
	struct pp_buf line = { 0 };
	struct utsname names;

	if (uname(&names) == 0) {
		pp_meta_set(meta, PP_META_HOSTNAME, names.nodename);
		pp_meta_set(meta, PP_META_KERNEL, names.release);
		pp_meta_set(meta, PP_META_ARCH, names.machine);
	}
	describe_cpu(meta);
	for (; *argv; argv++)
		pp_buf_printf(&line, "%s%s", line.size ? " " : "", *argv);
	pp_meta_set(meta, PP_META_CMDLINE, pp_buf_c_string(&line));
	pp_meta_set(meta, PP_META_RECORDER, "pcap-record " PP_VERSION);
	pp_meta_set(meta, PP_META_ORDER, PP_ORDER_TIME);
	pp_buf_free(&line);
}

static int push_mapping(const struct pp_announcer *announcer, const char *name, uint64_t start,
			uint64_t size, uint64_t pgoff)
{
	const struct {
		int32_t pid, tid;
		uint64_t start, size, pgoff;
	} body = { PP_KERNEL_PID, 0, start, size, pgoff };

	return pp_announce(announcer,
			   (struct perf_event_header){ PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL },
			   &body, sizeof(body), name);
}

void pp_module_watch_free(struct pp_module_watch *watch)
{
	pp_loaded_modules_free(&watch->known);
	pp_module_index_free(&watch->files);
}

static bool is_known(const struct pp_module_watch *watch, const struct pp_loaded_module *module)
{
	const size_t after = PP_VEC_RANK(&watch->known.list, start, module->start);

	return after && watch->known.list.items[after - 1].start == module->start &&
	       !strcmp(watch->known.list.items[after - 1].name, module->name);
}

/* A module's size includes its data, which from Linux 6.4 lies elsewhere: `limit` is the next code.
 */
static int push_module(const struct pp_announcer *announcer, struct pp_module_watch *watch,
		       const struct pp_loaded_module *module, uint64_t limit)
{
	char *path = pp_module_path(&watch->files, module->name);

	if (!path)
		path = pp_format("[%s]", module->name);

	const int result = push_mapping(announcer, path, module->start,
					PP_MIN(module->size, limit - module->start), 0);

	free(path);
	return result;
}

int pp_machine_push_modules(const struct pp_announcer *announcer, struct pp_module_watch *watch)
{
	const uint64_t version = pp_loaded_modules_version();

	if (version && version == watch->version)
		return 0;
	watch->version = version;

	const struct pp_loaded_modules now = pp_loaded_modules_read("/proc");
	int result = 0;

	for (size_t i = 0; result == 0 && i < now.list.count; i++)
		if (!is_known(watch, &now.list.items[i]))
			result = push_module(announcer, watch, &now.list.items[i],
					     i + 1 < now.list.count ? now.list.items[i + 1].start
								    : UINT64_MAX);
	pp_loaded_modules_free(&watch->known);
	watch->known = now;
	return result;
}

int pp_machine_push_kernel(const struct pp_announcer *announcer, struct pp_module_watch *watch)
{
	const uint64_t text = pp_kallsyms_address("/proc/kallsyms", "_stext");

	watch->active = text;
	if (push_mapping(announcer, "[kernel.kallsyms]_stext", text, UINT64_MAX - text, text) < 0)
		return -1;
	return pp_machine_push_modules(announcer, watch);
}

static void identify_module(struct pp_defs *defs, struct pp_module *module)
{
	const char *bracketed = pp_string(defs, module->name);
	const char *bare = bracketed + strspn(bracketed, "[");
	char *name = pp_strndup(bare, strcspn(bare, "]"));
	struct pp_buf id = { 0 };

	pp_module_build_id(&id, name);
	module->build_id = pp_add_blob(defs, pp_buf_view(&id));
	pp_buf_free(&id);
	free(name);
}

/* To map the file would make one more mapping to identify, where the whole system is recorded. */
static void identify_file(struct pp_defs *defs, struct pp_module *module)
{
	struct pp_error ignored;
	struct pp_elf *file = pp_elf_peek(pp_string(defs, module->path), &ignored);

	if (file && (!module->inode || file->inode == module->inode)) {
		module->build_id = pp_add_blob(defs, file->build_id);
		module->mtime = file->build_id.size ? 0 : file->mtime;
	}
	pp_elf_close(file);
}

void pp_machine_identify(void *context, struct pp_module *module, const struct pp_mapping *mapping)
{
	struct pp_defs *defs = context;

	if (module->kind == PP_MODULE_FILE && !module->build_id) {
		identify_file(defs, module);
	} else if (module->kind == PP_MODULE_VDSO &&
		   (mapping->start > UINT32_MAX) == (sizeof(void *) == 8) && pp_host_vdso().size) {
		module->image = pp_add_blob(defs, pp_host_vdso());
	} else if (module->kind == PP_MODULE_BPF) {
		pp_bpf_code_attach_running(defs, module, mapping);
	} else if (module->kind == PP_MODULE_KMOD) {
		identify_module(defs, module);
	} else if (module->kind == PP_MODULE_KERNEL) {
		struct pp_buf id = { 0 };

		pp_host_kernel_build_id(&id);
		module->build_id = pp_add_blob(defs, pp_buf_view(&id));
		pp_buf_free(&id);
	}
}
