#include "annot/jitdump.h"

#include "base/cursor.h"
#include "base/file.h"

#include <fnmatch.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	MAGIC = 0x4a695444,
	RECORD_HEAD_SIZE = 16,
	CODE_LOAD = 0,
};

struct search {
	uint64_t address, size;
	const char *name;
	struct pp_bytes found;
	bool ambiguous;
};

bool pp_is_jitdump(const struct pp_defs *defs, struct pp_mapping mapping)
{
	const char *path = pp_string(defs, pp_module(defs, mapping.module).path);

	return fnmatch("jit-*.dump", pp_basename(path), 0) == 0;
}

static void consider_load(struct search *search, struct pp_cursor body)
{
	pp_take(&body, 16); /* pid, tid, vma */

	const uint64_t address = pp_take_u64(&body), size = pp_take_u64(&body);

	pp_take_u64(&body); /* index */

	const char *name = pp_take_c_string(&body);
	const struct pp_bytes bytes = pp_take(&body, size);

	if (body.overrun || address != search->address || size != search->size ||
	    strcmp(name, search->name) != 0)
		return;
	search->ambiguous |= search->found.size && !pp_bytes_equal(search->found, bytes);
	search->found = bytes;
}

/* Returns the instruction set that the file's header names. */
static struct pp_isa scan(struct pp_bytes file, struct search *search)
{
	struct pp_cursor in =
		pp_cursor_over(file, file.size >= 4 && pp_load_le32(file.data) != MAGIC);
	struct pp_cursor header = in;

	if (pp_take_u32(&header) != MAGIC)
		return (struct pp_isa){ 0 };
	pp_take_u32(&header); /* version */
	pp_take(&in, pp_take_u32(&header));
	while (pp_cursor_left(&in)) {
		const uint32_t type = pp_take_u32(&in), size = pp_take_u32(&in);

		pp_take_u64(&in); /* time */

		const struct pp_cursor body =
			pp_take_cursor(&in, (uint64_t)size - RECORD_HEAD_SIZE);

		if (type == CODE_LOAD)
			consider_load(search, body);
	}

	const uint16_t machine = (uint16_t)pp_take_u32(&header);

	return (struct pp_isa){ machine,
				machine != EM_386 && machine != EM_ARM && machine != EM_PPC,
				in.big_endian };
}

static int read_from(const char *path, struct pp_defs *defs, struct search *search,
		     struct pp_code *code, struct pp_error *error)
{
	const int fd = pp_open_regular(path);
	struct stat status = { 0 };
	void *data = fd >= 0 && fstat(fd, &status) == 0
			     ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
			     : MAP_FAILED;

	if (data == MAP_FAILED)
		pp_error_set_errno(error, "cannot read the jitdump %s", path);
	if (fd >= 0)
		close(fd);
	if (data == MAP_FAILED)
		return -1;
	*code = (struct pp_code){ scan((struct pp_bytes){ data, (size_t)status.st_size }, search),
				  .address = search->address };
	code->bytes = pp_blob(defs, pp_add_blob(defs, search->found));
	munmap(data, (size_t)status.st_size);
	if (search->ambiguous)
		return pp_fail(error, "%s has several versions of it at one address", path);
	return code->bytes.size ? 0 : pp_fail(error, "%s has no code for it at that address", path);
}

int pp_find_in_jitdump(const struct pp_code_finder *finder, struct pp_location start, uint64_t size,
		       const char *name, struct pp_code *code, struct pp_error *error)
{
	struct pp_defs *defs = finder->defs;

	for (pp_id id = 1; id < pp_defs_end(defs, PP_MAPPING); id++) {
		const struct pp_mapping mapping = pp_mapping(defs, id);

		if (mapping.pid != pp_mapping(defs, start.mapping).pid ||
		    !pp_is_jitdump(defs, mapping))
			continue;

		char *path = pp_format("%s%s", finder->symfs ? finder->symfs : "",
				       pp_string(defs, pp_module(defs, mapping.module).path));
		const int result = read_from(
			path, defs, &(struct search){ start.address, size, name }, code, error);

		free(path);
		return result;
	}
	return pp_fail(
		error,
		"the recording does not hold JIT code; have the runtime write a jitdump (node --perf-prof, python -X perf_jit)");
}
