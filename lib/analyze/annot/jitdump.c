#include "analyze/annot/jitdump.h"

#include "base/file.h"
#include "code/symbols/jitdump.h"

#include <sys/mman.h>
#include <sys/stat.h>

struct search {
	uint64_t address, size;
	const char *name;
	struct pp_bytes found;
	bool ambiguous;
};

bool pp_is_jitdump(const struct pp_defs *defs, struct pp_mapping mapping)
{
	return pp_is_jitdump_path(pp_string(defs, pp_module(defs, mapping.module).path));
}

/* Returns the instruction set that the file's header names. */
static struct pp_isa scan(struct pp_bytes file, struct search *search)
{
	struct pp_cursor in = pp_cursor_over(file, false);
	struct pp_jitdump_header header;

	if (!pp_jitdump_take_header(&in, &header))
		return (struct pp_isa){ 0 };
	for (struct pp_jitdump_record record; pp_jitdump_take_record(&in, &record);) {
		if (!record.code.size || record.address != search->address ||
		    record.size != search->size || strcmp(record.name, search->name) != 0)
			continue;
		search->ambiguous |=
			search->found.size && !pp_bytes_equal(search->found, record.code);
		search->found = record.code;
	}

	const uint16_t machine = (uint16_t)header.machine;

	return (struct pp_isa){ machine,
				machine != EM_386 && machine != EM_ARM && machine != EM_PPC,
				header.big_endian };
}

static int read_from(const char *path, struct pp_defs *defs, struct search *search,
		     struct pp_code *code, struct pp_error *error)
{
	struct stat status;
	void *data = pp_map_file(path, &status);

	if (!data)
		return pp_fail_errno(error, "cannot read the jitdump %s", path);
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
