/* MMAP, MMAP2 and KSYMBOL records to modules and mappings, under the names that perf gives them. */
#include "format/replay/translator.h"

#include "base/file.h"
#include "base/parse.h"
#include "code/kernel/module_files.h"
#include "format/replay/true_file.h"

#include <sys/mman.h>

#define KERNEL_NAME "[kernel.kallsyms]"

enum {
	BUILD_ID_FIELD_SIZE = 20
};

/* "/lib/modules/6.1/snd-pcm.ko.xz" gives "[snd_pcm]". */
static void add_kmod_name(struct pp_buf *name, const char *path)
{
	if (!strstr(pp_basename(path), ".ko")) {
		pp_buf_text(name, pp_basename(path));
		return;
	}
	pp_buf_byte(name, '[');
	pp_module_name_of(name, path);
	pp_buf_byte(name, ']');
}

static void describe_kernel(struct pp_defs *defs, const char *path, struct pp_module *module,
			    struct pp_buf *name)
{
	if (pp_starts_with(path, KERNEL_NAME) ||
	    pp_starts_with(path, "__entry_SYSCALL_64_trampoline")) {
		module->kind = PP_MODULE_KERNEL;
		module->path = pp_add_string(defs, KERNEL_NAME);
		module->anchor =
			pp_add_string(defs, path[0] == '[' ? path + strlen(KERNEL_NAME) : path);
		pp_buf_text(name, KERNEL_NAME);
	} else {
		module->kind = PP_MODULE_KMOD;
		add_kmod_name(name, path);
	}
}

static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = { "//anon", "/dev/zero", "/anon_hugepage", "[anon",
						"[heap]", "[stack",    "/SYSV" };

	for (size_t i = 0; i < PP_COUNT(prefixes); i++)
		if (pp_starts_with(path, prefixes[i]))
			return true;
	return !path[0];
}

static void describe_user(const char *path, struct pp_module *module, struct pp_mapping *mapping,
			  struct pp_buf *name)
{
	if (pp_starts_with(path, "[vdso")) {
		module->kind = PP_MODULE_VDSO;
		mapping->pgoff = 0; /* old kernels gave the address */
	} else if (is_anonymous(path)) {
		module->kind = PP_MODULE_ANON;
		mapping->pgoff = mapping->start;
	}
	if (module->kind == PP_MODULE_ANON && mapping->prot & PROT_EXEC)
		pp_buf_printf(name, "[JIT] tid %d", mapping->pid);
	else
		pp_buf_text(name, pp_basename(path));
}

static void take_identity(struct pp_defs *defs, struct pp_record *record, struct pp_module *module)
{
	struct pp_cursor *in = &record->body;

	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		const size_t size = pp_cursor_u8(in);

		pp_cursor_bytes(in, 3);

		struct pp_bytes build_id = pp_cursor_bytes(in, BUILD_ID_FIELD_SIZE);

		build_id.size = PP_MIN(build_id.size, size);
		module->build_id = pp_add_blob(defs, build_id);
		return;
	}
	module->device = (uint64_t)pp_cursor_u32(in) << 32;
	module->device |= pp_cursor_u32(in);
	module->inode = pp_cursor_u64(in);
	module->generation = pp_cursor_u64(in);
}

static uint64_t end_of(uint64_t start, uint64_t size)
{
	return start + size < start ? UINT64_MAX : start + size;
}

static void take_mmap(struct pp_defs *defs, struct pp_record *record, struct pp_module *module,
		      struct pp_mapping *mapping)
{
	const uint32_t cpumode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct pp_cursor *in = &record->body;
	struct pp_buf name = { 0 };

	mapping->pid = (int32_t)pp_cursor_u32(in);
	pp_cursor_u32(in); /* tid */
	mapping->start = pp_cursor_u64(in);
	mapping->end = end_of(mapping->start, pp_cursor_u64(in));
	mapping->pgoff = pp_cursor_u64(in);
	mapping->prot =
		record->misc & PERF_RECORD_MISC_MMAP_DATA ? PROT_READ : PROT_READ | PROT_EXEC;
	if (record->type == PERF_RECORD_MMAP2) {
		take_identity(defs, record, module);

		const uint32_t prot = pp_cursor_u32(in);

		mapping->prot = prot ? prot : mapping->prot; /* some writers leave it out */
		pp_cursor_u32(in);                           /* flags */
	}
	module->path = pp_add_blob(defs, pp_cursor_padded_text(in, pp_cursor_left(in)));
	if (cpumode == PP_CPUMODE_KERNEL) {
		describe_kernel(defs, pp_string(defs, module->path), module, &name);
		mapping->pid = PP_KERNEL_PID;
	} else {
		describe_user(pp_string(defs, module->path), module, mapping, &name);
	}
	module->name = pp_add_blob(defs, pp_buf_view(&name));
	pp_buf_free(&name);
}

/* Makes offsets in the kernel its run-time addresses, where the anchor's address can be known. */
static void normalise_kernel(struct pp_mapping *mapping)
{
	if (mapping->pgoff > mapping->start && mapping->pgoff < mapping->end)
		mapping->start =
			mapping->pgoff; /* old perfs began it at 0, with the per-CPU symbols */
	if (mapping->end == mapping->start)
		mapping->end = UINT64_MAX; /* the addresses were hidden from the recorder */
}

static enum pp_change_type take_ksymbol(struct pp_defs *defs, struct pp_cursor *in,
					struct pp_module *module, struct pp_mapping *mapping)
{
	mapping->start = pp_cursor_u64(in);
	mapping->end = end_of(mapping->start, pp_cursor_u32(in));
	mapping->pid = PP_KERNEL_PID;
	mapping->prot = PROT_READ | PROT_EXEC;
	pp_cursor_u16(in); /* type */

	const uint16_t flags = pp_cursor_u16(in);

	module->kind = PP_MODULE_BPF;
	module->name = module->path =
		pp_add_blob(defs, pp_cursor_padded_text(in, pp_cursor_left(in)));
	return flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER ? PP_CHANGE_UNMAP : PP_CHANGE_MAP;
}

bool pp_translate_mapping(struct pp_translator *translator, struct pp_record *record,
			  struct pp_change *change)
{
	const struct pp_replay_config *config = &translator->config;
	const uint32_t cpumode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct pp_module module = {
		.arch = pp_add_string(config->defs, pp_meta_get(config->meta, PP_META_ARCH))
	};
	struct pp_mapping mapping = { 0 };

	if (cpumode == PP_CPUMODE_GUEST_KERNEL || cpumode == PP_CPUMODE_GUEST_USER)
		return true;
	change->type = PP_CHANGE_MAP;
	if (record->type == PERF_RECORD_KSYMBOL)
		change->type = take_ksymbol(config->defs, &record->body, &module, &mapping);
	else
		take_mmap(config->defs, record, &module, &mapping);
	if (record->body.overrun)
		return false;
	if (module.kind == PP_MODULE_KERNEL)
		normalise_kernel(&mapping);
	if (config->identify)
		config->identify(config->context, &module, &mapping);
	pp_mark_stale(
		&translator->stale, config, &module, &mapping,
		(struct pp_mapping_times){ change->time ? change->time : translator->latest,
					   pp_history_began(translator->history, mapping.pid) });
	pp_see_into_archive(config->defs, &module, &mapping);
	if (!pp_see_through_remapping(translator->history, config->defs, &module, &mapping))
		mapping.module = pp_add_module(config->defs, module);
	change->mapping = pp_add_mapping(config->defs, mapping);
	change->thread = pp_history_thread(translator->history, mapping.pid, mapping.pid, PP_NOW);
	if (record->type != PERF_RECORD_KSYMBOL &&
	    record->misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT)
		pp_notes_addf(
			&translator->notes, PP_LEVEL_WARNING, "incomplete-mappings", 1,
			"processes had too many mappings to read in time, so some addresses have no module");
	return true;
}
