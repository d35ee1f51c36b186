#include "format/perfdata/write_sideband.h"

#include "code/elf/file.h"

#include <sys/mman.h>

enum {
	/* A mapping may cover another that the sample needs, which is then announced again. */
	ANNOUNCE_PASSES = 4,
	POKE_MAX = 4096,
};

void pp_perf_sideband_forget(struct pp_perf_sideband *sideband)
{
	for (size_t i = 0; i < sideband->spaces.count; i++)
		pp_space_free(&sideband->spaces.items[i]);
	PP_VEC_FREE(&sideband->spaces);
	pp_map_free(&sideband->space_index);
	pp_map_free(&sideband->threads);
	pp_map_free(&sideband->thread_times);
}

void pp_perf_sideband_deinit(struct pp_perf_sideband *sideband)
{
	pp_perf_sideband_forget(sideband);
	pp_map_free(&sideband->kernel_mappings);
	pp_buf_free(&sideband->body);
}

static void send(struct pp_perf_sideband *sideband, uint32_t type, uint16_t misc,
		 struct pp_perf_who who)
{
	pp_perf_file_add_record(sideband->file, type, misc, &sideband->body, who);
}

static void add_ids(struct pp_buf *body, int32_t first, int32_t second)
{
	pp_buf_le64(body, pp_perf_pair((uint32_t)first, (uint32_t)second));
}

static void send_comm(struct pp_perf_sideband *sideband, struct pp_perf_who who, pp_id thread,
		      uint16_t misc)
{
	const struct pp_defs *defs = sideband->defs;

	add_ids(&sideband->body, who.pid, who.tid);
	pp_perf_add_text(&sideband->body, pp_string(defs, pp_thread(defs, thread).comm));
	send(sideband, PERF_RECORD_COMM, misc, who);
}

static struct pp_bytes short_build_id(const struct pp_defs *defs, struct pp_module module)
{
	const struct pp_bytes id = pp_blob(defs, module.build_id);

	return (struct pp_bytes){ id.data, PP_MIN(id.size, PP_PERF_BUILD_ID_MAX) };
}

/* The table holds one build-id for a path. False if that is another's. */
static bool list_build_id(struct pp_perf_sideband *sideband, struct pp_module module,
			  const char *path, uint16_t cpumode)
{
	struct pp_perf_file *file = sideband->file;
	const uint32_t id = pp_pool_intern(&file->strings, short_build_id(sideband->defs, module));

	if (!id)
		return true;

	uint64_t *listed = pp_map_at(&file->build_ids,
				     pp_pool_intern(&file->strings, pp_bytes_of(path)), cpumode);

	if (!*listed)
		*listed = id;
	return *listed == id;
}

static const char *path_of(const struct pp_defs *defs, struct pp_module module)
{
	return pp_string(defs, module.path ? module.path : module.name);
}

static void add_extent(struct pp_buf *body, int32_t pid, struct pp_mapping mapping)
{
	add_ids(body, pid, PP_MAX(pid, 0));
	pp_buf_le64(body, mapping.start);
	pp_buf_le64(body, mapping.end - mapping.start);
	pp_buf_le64(body, mapping.pgoff);
}

static void send_user_mapping(struct pp_perf_sideband *sideband, struct pp_perf_who who,
			      struct pp_mapping mapping)
{
	const struct pp_defs *defs = sideband->defs;
	const struct pp_module module = pp_module(defs, mapping.module);
	const uint32_t prot = mapping.prot ? mapping.prot : PROT_READ | PROT_EXEC;
	uint16_t misc = PERF_RECORD_MISC_USER | (prot & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA);
	struct pp_buf *body = &sideband->body;

	add_extent(body, who.pid, mapping);
	if (list_build_id(sideband, module, path_of(defs, module), PERF_RECORD_MISC_USER)) {
		pp_buf_le64(body,
			    pp_perf_pair((uint32_t)(module.device >> 32), (uint32_t)module.device));
		pp_buf_le64(body, module.inode);
		pp_buf_le64(body, module.generation);
	} else {
		const struct pp_bytes id = short_build_id(defs, module);

		misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		pp_perf_add_u32(body, (uint32_t)id.size);
		pp_buf_bytes(body, id);
		pp_buf_fill(body, 0, PP_PERF_BUILD_ID_MAX - id.size);
	}
	pp_buf_le64(body, pp_perf_pair(prot, MAP_PRIVATE));
	pp_perf_add_text(body, path_of(defs, module));
	send(sideband, PERF_RECORD_MMAP2, misc, who);
}

/* perf knows only file offsets, so a mapping by virtual addresses becomes one for each segment. */
static void send_segments(struct pp_perf_sideband *sideband, struct pp_perf_who who,
			  struct pp_mapping mapping)
{
	const struct pp_defs *defs = sideband->defs;
	const char *path = path_of(defs, pp_module(defs, mapping.module));
	const uint64_t bias = mapping.start - mapping.pgoff;
	struct pp_error error;
	struct pp_elf *file = pp_elf_open(path, &error);

	if (!file) {
		pp_notes_addf(sideband->notes, PP_LEVEL_WARNING, "missing-binary", 0,
			      "%s: %s; perf may not find its functions", path, error.text);
		send_user_mapping(sideband, who, mapping);
		return;
	}
	for (size_t i = 0; i < file->segments.count; i++) {
		const struct pp_segment segment = file->segments.items[i];

		mapping.start = bias + segment.vaddr;
		mapping.end = mapping.start + segment.memory_size;
		mapping.pgoff = segment.offset;
		mapping.prot = PROT_READ | (segment.executable ? PROT_EXEC : 0);
		send_user_mapping(sideband, who, mapping);
	}
	pp_elf_close(file);
}

static void send_ksymbol(struct pp_perf_sideband *sideband, struct pp_perf_who who,
			 struct pp_mapping mapping, uint32_t flags)
{
	const struct pp_defs *defs = sideband->defs;

	pp_buf_le64(&sideband->body, mapping.start);
	pp_buf_le64(&sideband->body, pp_perf_pair((uint32_t)(mapping.end - mapping.start),
						  flags << 16 | PERF_RECORD_KSYMBOL_TYPE_BPF));
	pp_perf_add_text(&sideband->body, path_of(defs, pp_module(defs, mapping.module)));
	send(sideband, PERF_RECORD_KSYMBOL, 0, who);
}

static bool is_kernel(struct pp_module module)
{
	return module.kind == PP_MODULE_KERNEL || module.kind == PP_MODULE_KMOD ||
	       module.kind == PP_MODULE_BPF;
}

/* A recording may give the kernel all higher addresses. perf would find no module among them. */
static struct pp_mapping without_modules(const struct pp_defs *defs, struct pp_mapping kernel)
{
	enum {
		IMAGE_SIZE_MAX = 256 << 20
	};

	if (!kernel.start || kernel.end != UINT64_MAX)
		return kernel;
	kernel.end = kernel.start + PP_MIN(kernel.end - kernel.start, (uint64_t)IMAGE_SIZE_MAX);
	for (pp_id id = 1; id < pp_defs_end(defs, PP_MAPPING); id++) {
		const struct pp_mapping other = pp_mapping(defs, id);

		if (other.start > kernel.start && is_kernel(pp_module(defs, other.module)))
			kernel.end = PP_MIN(kernel.end, other.start);
	}
	return kernel;
}

static void send_mapping(struct pp_perf_sideband *sideband, struct pp_perf_who who,
			 struct pp_mapping mapping)
{
	const struct pp_defs *defs = sideband->defs;
	const struct pp_module module = pp_module(defs, mapping.module);

	if (module.kind == PP_MODULE_BPF) {
		send_ksymbol(sideband, who, mapping, 0);
	} else if (is_kernel(module)) {
		const char *anchor = pp_string(defs, module.anchor);
		const bool is_trampoline = strstr(anchor, "trampoline");
		char *name = pp_format("%s%s", is_trampoline ? "" : path_of(defs, module), anchor);

		list_build_id(sideband, module, path_of(defs, module), PERF_RECORD_MISC_KERNEL);
		add_extent(&sideband->body, PP_KERNEL_PID,
			   module.kind == PP_MODULE_KERNEL ? without_modules(defs, mapping)
							   : mapping);
		pp_perf_add_text(&sideband->body, name);
		send(sideband, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, who);
		free(name);
	} else if (mapping.flags & PP_MAPPING_VADDR) {
		send_segments(sideband, who, mapping);
	} else {
		send_user_mapping(sideband, who, mapping);
	}
}

static void send_task(struct pp_perf_sideband *sideband, struct pp_perf_who who,
		      const struct pp_change *change)
{
	const struct pp_thread parent =
		pp_thread(sideband->defs, change->other ? change->other : change->thread);

	add_ids(&sideband->body, who.pid, parent.pid);
	add_ids(&sideband->body, who.tid, parent.tid);
	pp_buf_le64(&sideband->body, who.time);
	send(sideband, change->type == PP_CHANGE_EXIT ? PERF_RECORD_EXIT : PERF_RECORD_FORK,
	     change->type == PP_CHANGE_FOUND ? PERF_RECORD_MISC_FORK_EXEC : 0, who);
}

static void send_switch(struct pp_perf_sideband *sideband, struct pp_perf_who who,
			const struct pp_change *change)
{
	const struct pp_thread other = pp_thread(sideband->defs, change->other);
	const uint16_t misc =
		(change->type != PP_CHANGE_SWITCH_IN ? PERF_RECORD_MISC_SWITCH_OUT : 0) |
		(change->type == PP_CHANGE_PREEMPT ? PERF_RECORD_MISC_SWITCH_OUT_PREEMPT : 0);

	if (change->other)
		add_ids(&sideband->body, other.pid, other.tid);
	send(sideband, change->other ? PERF_RECORD_SWITCH_CPU_WIDE : PERF_RECORD_SWITCH, misc, who);
}

static void send_text_poke(struct pp_perf_sideband *sideband, struct pp_perf_who who,
			   const struct pp_change *change)
{
	if (change->old_bytes.size > POKE_MAX || change->new_bytes.size > POKE_MAX)
		return;
	pp_buf_le64(&sideband->body, pp_location(sideband->defs, change->address).address);
	pp_perf_add_u32(&sideband->body,
			(uint32_t)(change->new_bytes.size << 16 | change->old_bytes.size));
	pp_buf_bytes(&sideband->body, change->old_bytes);
	pp_buf_bytes(&sideband->body, change->new_bytes);
	send(sideband, PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_KERNEL, who);
}

void pp_perf_translate_change(struct pp_perf_sideband *sideband, const struct pp_change *change)
{
	const struct pp_defs *defs = sideband->defs;
	const struct pp_thread thread = pp_thread(defs, change->thread);
	const struct pp_mapping mapping = pp_mapping(defs, change->mapping);
	const struct pp_perf_who who = { thread.pid, thread.tid, change->cpu, change->time };

	switch (change->type) {
	case PP_CHANGE_MAP:
		send_mapping(sideband, who, mapping);
		break;
	case PP_CHANGE_UNMAP:
		if (pp_module(defs, mapping.module).kind == PP_MODULE_BPF)
			send_ksymbol(sideband, who, mapping, PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
		break;
	case PP_CHANGE_COMM:
	case PP_CHANGE_EXEC:
		send_comm(sideband, who, change->thread,
			  change->type == PP_CHANGE_EXEC ? PERF_RECORD_MISC_COMM_EXEC : 0);
		break;
	case PP_CHANGE_FORK:
	case PP_CHANGE_FOUND:
	case PP_CHANGE_EXIT:
		send_task(sideband, who, change);
		break;
	case PP_CHANGE_SWITCH_IN:
	case PP_CHANGE_SWITCH_OUT:
	case PP_CHANGE_PREEMPT:
		send_switch(sideband, who, change);
		break;
	case PP_CHANGE_TRACE_START:
		add_ids(&sideband->body, who.pid, who.tid);
		send(sideband, PERF_RECORD_ITRACE_START, 0, who);
		break;
	case PP_CHANGE_TRACE_LOST:
		pp_buf_le64(&sideband->body, change->offset);
		pp_buf_le64(&sideband->body, 0);
		pp_buf_le64(&sideband->body, PERF_AUX_FLAG_TRUNCATED);
		send(sideband, PERF_RECORD_AUX, 0, who);
		break;
	case PP_CHANGE_TEXT_POKE:
		send_text_poke(sideband, who, change);
		break;
	case PP_CHANGE_TRACE_COUNTER:
	case PP_CHANGE_UNKNOWN:
		break;
	}
}

/* perf sorts by time, and a stream need not: an earlier sample needs telling anew. */
static void announce_thread(struct pp_perf_sideband *sideband, struct pp_perf_who who, pp_id thread)
{
	const pp_id comm = pp_thread(sideband->defs, thread).comm;
	uint64_t *known = pp_map_at(&sideband->threads, (uint32_t)who.pid, (uint32_t)who.tid);
	uint64_t *since = pp_map_at(&sideband->thread_times, (uint32_t)who.pid, (uint32_t)who.tid);

	if (!comm || (*known == comm && *since <= who.time))
		return;
	*known = comm;
	*since = who.time;
	send_comm(sideband, who, thread, 0);
}

static void announce_kernel(struct pp_perf_sideband *sideband, struct pp_mapping mapping)
{
	const struct pp_defs *defs = sideband->defs;
	uint64_t *known =
		pp_map_at(&sideband->kernel_mappings, mapping.start,
			  pp_hash_bytes(pp_blob(defs, pp_module(defs, mapping.module).name)));

	if (!*known)
		send_mapping(sideband, (struct pp_perf_who){ 0 }, mapping);
	*known = true;
}

/* Returns whether the process's mappings have changed. */
static bool announce_mapping(struct pp_perf_sideband *sideband, struct pp_perf_who who,
			     struct pp_space *space, struct pp_location location)
{
	const struct pp_defs *defs = sideband->defs;
	const struct pp_mapping mapping = pp_mapping(defs, location.mapping);

	if (is_kernel(pp_module(defs, mapping.module))) {
		announce_kernel(sideband, mapping);
		return false;
	}
	if (!location.mapping ||
	    pp_space_find(space, location.address, who.time) == location.mapping)
		return false;
	pp_space_replace(
		space, (struct pp_region){ mapping.start, mapping.end, who.time, location.mapping },
		false);
	send_mapping(sideband, who, mapping);
	return true;
}

static struct pp_space *space_of(struct pp_perf_sideband *sideband, int32_t pid)
{
	uint64_t *index = pp_map_at(&sideband->space_index, (uint32_t)pid, 0);

	if (!*index) {
		PP_VEC_PUSH(&sideband->spaces, (struct pp_space){ 0 });
		*index = sideband->spaces.count;
	}
	return &sideband->spaces.items[*index - 1];
}

void pp_perf_announce(struct pp_perf_sideband *sideband, struct pp_perf_who who, pp_id thread,
		      const uint64_t *locations, size_t count)
{
	struct pp_space *space = space_of(sideband, who.pid);
	bool changed = true;

	announce_thread(sideband, who, thread);
	for (size_t pass = 0; changed && pass < ANNOUNCE_PASSES; pass++) {
		changed = false;
		for (size_t i = 0; i < count; i++)
			changed |= announce_mapping(sideband, who, space,
						    pp_location_at(sideband->defs, locations[i]));
	}
}
