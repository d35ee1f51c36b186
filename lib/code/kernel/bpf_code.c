#include "code/kernel/bpf_code.h"

#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

/* In a mask of the arrays that perf has saved after a struct bpf_prog_info. */
enum {
	SAVED_CODE = 1 << 0,
	SAVED_ADDRESSES = 1 << 3,
	SAVED_SIZES = 1 << 4,
	SAVED_ALL = SAVED_CODE | SAVED_ADDRESSES | SAVED_SIZES,
};

void pp_bpf_code_free(struct pp_bpf_code *code)
{
	pp_pool_free(&code->bytes);
	pp_map_free(&code->functions);
}

/* A program's functions lie one after the other in `bytes`. */
static void add_program(struct pp_bpf_code *code, struct pp_cursor bytes,
			struct pp_cursor addresses, struct pp_cursor sizes)
{
	while (pp_cursor_left(&addresses)) {
		const uint64_t address = pp_cursor_u64(&addresses);
		const struct pp_bytes function = pp_cursor_bytes(&bytes, pp_cursor_u32(&sizes));

		if (!function.size || addresses.overrun)
			return;

		const bool known = pp_map_find(&code->functions, address, function.size);
		const uint32_t id = pp_pool_intern(&code->bytes, function);
		uint64_t *place = pp_map_at(&code->functions, address, function.size);

		*place = known && *place != id ? 0 : id;
	}
}

/* perf has turned the pointers of `info` into offsets in `data`. */
static struct pp_cursor saved_array(struct pp_cursor info, struct pp_cursor data, size_t pointer_at,
				    size_t count_at, size_t element_size)
{
	struct pp_cursor count = info;

	pp_cursor_bytes(&info, pointer_at);
	pp_cursor_bytes(&count, count_at);
	pp_cursor_bytes(&data, pp_cursor_u64(&info));
	return pp_cursor_sub(&data,
			     info.overrun ? 0 : (uint64_t)pp_cursor_u32(&count) * element_size);
}

#define SAVED_ARRAY(pointer, count, size)                                                          \
	saved_array(info, data, offsetof(struct bpf_prog_info, pointer),                           \
		    offsetof(struct bpf_prog_info, count), size)

void pp_bpf_code_add_section(struct pp_bpf_code *code, struct pp_cursor in)
{
	for (uint32_t left = pp_cursor_u32(&in); left && !in.overrun; left--) {
		const uint32_t info_size = pp_cursor_u32(&in), data_size = pp_cursor_u32(&in);
		const uint64_t saved = pp_cursor_u64(&in);
		const struct pp_cursor info = pp_cursor_sub(&in, info_size);
		const struct pp_cursor data = pp_cursor_sub(&in, data_size);

		if ((saved & SAVED_ALL) == SAVED_ALL)
			add_program(code, SAVED_ARRAY(jited_prog_insns, jited_prog_len, 1),
				    SAVED_ARRAY(jited_ksyms, nr_jited_ksyms, 8),
				    SAVED_ARRAY(jited_func_lens, nr_jited_func_lens, 4));
	}
}

void pp_bpf_code_attach(const struct pp_bpf_code *code, struct pp_defs *defs,
			struct pp_module *module, const struct pp_mapping *mapping)
{
	const uint64_t id =
		pp_map_get(&code->functions, mapping->start, mapping->end - mapping->start);

	if (module->kind == PP_MODULE_BPF && id)
		module->image = pp_add_blob(defs, pp_pool_get(&code->bytes, (uint32_t)id));
}

/* The kernel wants every unused byte to be zero, which an initializer does not promise. */
static union bpf_attr *cleared(union bpf_attr *attr)
{
	return memset(attr, 0, sizeof(*attr));
}

static int call(enum bpf_cmd command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

static bool describe(int fd, struct bpf_prog_info *info)
{
	union bpf_attr attr;

	cleared(&attr)->info.bpf_fd = (uint32_t)fd;
	attr.info.info_len = sizeof(*info);
	attr.info.info = (uintptr_t)info;
	return call(BPF_OBJ_GET_INFO_BY_FD, &attr) == 0;
}

static struct pp_cursor over(const void *data, size_t size)
{
	return pp_cursor_over((struct pp_bytes){ data, size }, PP_HOST_IS_BIG_ENDIAN);
}

static void add_running(struct pp_bpf_code *code, int fd)
{
	struct bpf_prog_info info = { 0 };

	if (!describe(fd, &info))
		return;

	const uint32_t size = info.jited_prog_len, count = info.nr_jited_ksyms;
	uint8_t *bytes = pp_alloc(size, 1);
	uint64_t *addresses = pp_alloc(count, sizeof(*addresses));
	uint32_t *sizes = pp_alloc(count, sizeof(*sizes));

	info = (struct bpf_prog_info){ .jited_prog_len = size,
				       .jited_prog_insns = (uintptr_t)bytes,
				       .nr_jited_ksyms = count,
				       .jited_ksyms = (uintptr_t)addresses,
				       .nr_jited_func_lens = count,
				       .jited_func_lens = (uintptr_t)sizes };
	if (describe(fd, &info) && info.jited_prog_insns)
		add_program(code, over(bytes, size), over(addresses, count * sizeof(*addresses)),
			    over(sizes, count * sizeof(*sizes)));
	free(bytes);
	free(addresses);
	free(sizes);
}

void pp_bpf_code_attach_running(struct pp_defs *defs, struct pp_module *module,
				const struct pp_mapping *mapping)
{
	union bpf_attr attr;

	for (uint32_t id = 0; module->kind == PP_MODULE_BPF && !module->image;) {
		cleared(&attr)->start_id = id;
		if (call(BPF_PROG_GET_NEXT_ID, &attr) < 0)
			return;
		id = attr.next_id;
		cleared(&attr)->prog_id = id;

		const int fd = call(BPF_PROG_GET_FD_BY_ID, &attr);
		struct pp_bpf_code code = { 0 };

		if (fd < 0)
			continue;
		add_running(&code, fd);
		pp_bpf_code_attach(&code, defs, module, mapping);
		pp_bpf_code_free(&code);
		close(fd);
	}
}
