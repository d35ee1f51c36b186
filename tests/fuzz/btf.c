/* BTF, restated as DWARF, and the values that a probe finds in that. */
#include "record/probe/btf.h"

#include "fuzz.h"
#include "record/probe/value.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>

static void compile_values(const struct pp_probe_binary *binary, const struct pp_site *site)
{
	static const char *const texts[] = { "a",      "*a",      "a->b",      "a->c[1]",
					     "a->d.b", "a->a->e", "b:string",  "b[2]",
					     "$arg2",  "$retval", "$retval->b" };
	struct pp_argument value;

	for (size_t i = 0; i < PP_COUNT(texts); i++)
		pp_argument_compile(
			&(struct pp_argument_context){ binary, site, texts[i][1] == 'r' }, texts[i],
			&value, &(struct pp_error){ "" });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	libbpf_set_print(NULL);

	struct btf *btf = btf__new(data, (uint32_t)size);
	struct pp_sites sites = { 0 };

	if (!btf)
		return 0;

	struct pp_probe_binary *binary = pp_alloc(1, sizeof(*binary));

	binary->name = pp_strdup("input");
	binary->in_kernel = true;
	PP_VEC_PUSH(&binary->functions,
		    (struct pp_function_symbol){ pp_pool_keep(&binary->names, pp_bytes_of("f")),
						 0x1000, 16 });
	PP_VEC_PUSH(&binary->code, (struct pp_code_range){ 0x1000, 16 });
	pp_probe_binary_convert_btf(binary, btf, 1);
	if (pp_find_sites(binary, "f", &sites, &(struct pp_error){ "" }) == 0)
		compile_values(binary, &sites.list.items[0]);
	pp_sites_free(&sites);
	pp_probe_binary_close(binary);
	btf__free(btf);
	return 0;
}
