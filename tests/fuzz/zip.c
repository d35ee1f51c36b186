/* The directory of a zip file. */
#include "fuzz.h"

#include "code/elf/zip.h"

static void check_inside(struct pp_bytes part, struct pp_bytes whole)
{
	if (part.size &&
	    (part.data < whole.data || part.data + part.size > whole.data + whole.size))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct pp_bytes archive = { data, size };
	struct pp_zip_member member;

	for (size_t eighth = 0; eighth < 8; eighth++) {
		if (!pp_zip_find(archive, eighth ? NULL : "lib.so", size / 8 * eighth, &member))
			continue;
		check_inside(member.name, archive);
		check_inside(member.bytes, archive);
	}
	return 0;
}
