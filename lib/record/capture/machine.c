#include "record/capture/machine.h"

#include "code/elf/file.h"
#include "code/elf/host.h"
#include "code/kernel/bpf_code.h"
#include "code/kernel/kallsyms.h"
#include "record/capture/modules.h"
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

int pp_machine_push_kernel(const struct pp_announcer *announcer)
{
	const uint64_t text = pp_kallsyms_address("/proc/kallsyms", "_stext");
	int result =
		push_mapping(announcer, "[kernel.kallsyms]_stext", text, UINT64_MAX - text, text);
	struct pp_loaded_modules modules = pp_loaded_modules_read("/proc");

	for (size_t i = 0; result == 0 && i < modules.list.count; i++) {
		const struct pp_loaded_module *module = &modules.list.items[i];

		result = push_mapping(announcer, module->name, module->start, module->size, 0);
	}
	pp_loaded_modules_free(&modules);
	return result;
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
	} else if (module->kind == PP_MODULE_KERNEL) {
		struct pp_buf id = { 0 };

		pp_host_kernel_build_id(&id);
		module->build_id = pp_add_blob(defs, pp_buf_view(&id));
		pp_buf_free(&id);
	}
}
