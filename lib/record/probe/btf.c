#include "record/probe/btf.h"

#include "record/probe/machine.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <dwarf.h>

#define BTF_DIRECTORY "/sys/kernel/btf/"

enum abbreviation {
	UNIT = 1,
	VOID,
	BASE,
	POINTER,
	CONSTANT,
	QUALIFIED,
	TYPEDEF,
	ARRAY,
	DIMENSION,
	STRUCTURE,
	UNION,
	MEMBER,
	NAMELESS_MEMBER,
	ENUMERATION,
	SIGNATURE,
	FUNCTION,
	PARAMETER,
};

#define NAME DW_AT_name, DW_FORM_string
#define TYPE DW_AT_type, DW_FORM_ref4
#define NUMBER(attribute) DW_AT_##attribute, DW_FORM_udata
#define RANGE DW_AT_low_pc, DW_FORM_addr, NUMBER(high_pc)
#define BITS NUMBER(data_bit_offset), NUMBER(bit_size)

/* Each is a code, a tag, whether it has children, and its attributes. */
/* clang-format off */
static const uint8_t abbreviations[] = {
	UNIT, DW_TAG_compile_unit, 1, NUMBER(language), RANGE, 0, 0,
	VOID, DW_TAG_typedef, 0, NAME, 0, 0,
	BASE, DW_TAG_base_type, 0, NAME, NUMBER(byte_size), NUMBER(encoding), 0, 0,
	POINTER, DW_TAG_pointer_type, 0, TYPE, 0, 0,
	CONSTANT, DW_TAG_const_type, 0, TYPE, 0, 0,
	QUALIFIED, DW_TAG_volatile_type, 0, TYPE, 0, 0,
	TYPEDEF, DW_TAG_typedef, 0, NAME, TYPE, 0, 0,
	ARRAY, DW_TAG_array_type, 1, TYPE, 0, 0,
	DIMENSION, DW_TAG_subrange_type, 0, NUMBER(count), 0, 0,
	STRUCTURE, DW_TAG_structure_type, 1, NAME, NUMBER(byte_size), 0, 0,
	UNION, DW_TAG_union_type, 1, NAME, NUMBER(byte_size), 0, 0,
	MEMBER, DW_TAG_member, 0, NAME, TYPE, BITS, 0, 0,
	NAMELESS_MEMBER, DW_TAG_member, 0, TYPE, BITS, 0, 0,
	ENUMERATION, DW_TAG_enumeration_type, 0, NAME, NUMBER(byte_size), NUMBER(encoding), 0, 0,
	SIGNATURE, DW_TAG_subroutine_type, 0, TYPE, 0, 0,
	FUNCTION, DW_TAG_subprogram, 1, NAME, TYPE, RANGE, 0, 0,
	PARAMETER, DW_TAG_formal_parameter, 0, NAME, TYPE, 0, 0,
	0,
};
/* clang-format on */

struct converter {
	const struct btf *btf;
	struct pp_buf *out;
	PP_VEC(uint32_t) places;     /* of each type's DIE */
	PP_VEC(uint32_t) references; /* the places that still hold a type's id */
};

static void add_word(struct converter *converter, uint32_t word)
{
	pp_buf_add(converter->out, &word, sizeof(word));
}

static void begin(struct converter *converter, enum abbreviation code, const char *name)
{
	pp_buf_byte(converter->out, (uint8_t)code);
	if (name)
		pp_buf_add(converter->out, name, strlen(name) + 1);
}

static const char *name_at(const struct converter *converter, uint32_t offset)
{
	const char *name = btf__name_by_offset(converter->btf, offset);

	return name ? name : "";
}

static void refer(struct converter *converter, uint32_t type)
{
	PP_VEC_PUSH(&converter->references, (uint32_t)converter->out->size);
	add_word(converter, type);
}

static void add_range(struct converter *converter, uint64_t start, uint64_t size)
{
	pp_buf_add(converter->out, &start, sizeof(start));
	pp_buf_varint(converter->out, size);
}

static void add_scalar(struct converter *converter, enum abbreviation code,
		       const struct btf_type *type, uint64_t encoding)
{
	begin(converter, code, name_at(converter, type->name_off));
	pp_buf_varint(converter->out, type->size);
	pp_buf_varint(converter->out, encoding);
}

static void add_record(struct converter *converter, const struct btf_type *type)
{
	const bool is_union = btf_is_union(type) || (btf_is_fwd(type) && btf_kflag(type));

	begin(converter, is_union ? UNION : STRUCTURE,
	      type->name_off ? name_at(converter, type->name_off) : "{...}");
	pp_buf_varint(converter->out, type->size);
	for (uint32_t i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];

		begin(converter, member->name_off ? MEMBER : NAMELESS_MEMBER,
		      member->name_off ? name_at(converter, member->name_off) : NULL);
		refer(converter, member->type);
		pp_buf_varint(converter->out, btf_member_bit_offset(type, i));
		pp_buf_varint(converter->out, btf_member_bitfield_size(type, i));
	}
	pp_buf_byte(converter->out, 0);
}

static void add_derived(struct converter *converter, enum abbreviation code, const char *name,
			uint32_t from)
{
	begin(converter, code, name);
	refer(converter, from);
}

static void add_type(struct converter *converter, const struct btf_type *type)
{
	if (btf_is_int(type) || btf_is_float(type)) {
		add_scalar(converter, BASE, type,
			   btf_is_float(type)                        ? DW_ATE_float
			   : btf_int_encoding(type) & BTF_INT_SIGNED ? DW_ATE_signed
								     : DW_ATE_unsigned);
	} else if (btf_is_any_enum(type)) {
		add_scalar(converter, ENUMERATION, type,
			   btf_kflag(type) ? DW_ATE_signed : DW_ATE_unsigned);
	} else if (btf_is_composite(type) || btf_is_fwd(type)) {
		add_record(converter, type);
	} else if (btf_is_array(type)) {
		add_derived(converter, ARRAY, NULL, btf_array(type)->type);
		begin(converter, DIMENSION, NULL);
		pp_buf_varint(converter->out, btf_array(type)->nelems);
		pp_buf_byte(converter->out, 0);
	} else if (btf_is_typedef(type)) {
		add_derived(converter, TYPEDEF, name_at(converter, type->name_off), type->type);
	} else if (btf_is_ptr(type) || btf_is_func_proto(type)) {
		add_derived(converter, btf_is_ptr(type) ? POINTER : SIGNATURE, NULL, type->type);
	} else if (btf_is_mod(type)) {
		add_derived(converter, btf_is_const(type) ? CONSTANT : QUALIFIED, NULL, type->type);
	}
}

static void add_function(struct converter *converter, const struct pp_function_symbol *symbol,
			 const struct btf_type *signature)
{
	add_derived(converter, FUNCTION, symbol->name, signature->type);
	add_range(converter, symbol->address, PP_MAX(symbol->size, 1u));
	for (uint32_t i = 0; i < btf_vlen(signature); i++) {
		const struct btf_param *parameter = &btf_params(signature)[i];

		if (parameter->type) /* not the dots */
			add_derived(converter, PARAMETER, name_at(converter, parameter->name_off),
				    parameter->type);
	}
	pp_buf_byte(converter->out, 0);
}

/* BTF knows functions only by name. A clone's parameters may differ, and so may those of namesakes.
 */
static void add_functions(struct converter *converter, struct pp_probe_binary *binary,
			  uint32_t first)
{
	struct named {
		uint32_t symbols, functions, signature;
	};
	PP_VEC(struct named) names = { 0 };

	for (uint32_t id = first; id < btf__type_cnt(converter->btf); id++) {
		const struct btf_type *type = btf__type_by_id(converter->btf, id);

		if (!btf_is_func(type))
			continue;

		const size_t name = pp_pool_intern(&binary->names,
						   pp_bytes_of(name_at(converter, type->name_off)));

		PP_VEC_EXTEND(&names, name + 1)[name].signature = type->type;
		names.items[name].functions++;
	}
	PP_VEC_EXTEND(&names, pp_pool_end(&binary->names));
	for (size_t i = 0; i < binary->functions.count; i++)
		names.items[pp_pool_intern(&binary->names,
					   pp_bytes_of(binary->functions.items[i].name))]
			.symbols++;
	for (size_t i = 0; i < binary->functions.count; i++) {
		const struct pp_function_symbol *symbol = &binary->functions.items[i];
		const struct named named =
			names.items[pp_pool_intern(&binary->names, pp_bytes_of(symbol->name))];
		const struct btf_type *signature = btf__type_by_id(converter->btf, named.signature);

		if (named.symbols == 1 && named.functions == 1 && signature &&
		    btf_is_func_proto(signature))
			add_function(converter, symbol, signature);
	}
	PP_VEC_FREE(&names);
}

/* One unit of DWARF 4, in this machine's byte order.  */
static void convert(struct pp_probe_binary *binary, const struct btf *btf, uint32_t first)
{
	struct pp_buf *out = &binary->made_dwarf;
	struct converter converter = { btf, out };

	add_word(&converter, 0); /* the length */
	pp_buf_add(out, &(uint16_t){ 4 }, sizeof(uint16_t));
	add_word(&converter, 0); /* where the abbreviations are */
	pp_buf_byte(out, sizeof(uint64_t));
	begin(&converter, UNIT, NULL);
	pp_buf_varint(out, DW_LANG_C11);
	add_range(&converter, binary->code.items[0].start, binary->code.items[0].size);
	PP_VEC_PUSH(&converter.places, (uint32_t)out->size);
	begin(&converter, VOID, "void");
	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		PP_VEC_PUSH(&converter.places, (uint32_t)out->size);
		add_type(&converter, btf__type_by_id(btf, id));
	}
	add_functions(&converter, binary, first);
	pp_buf_byte(out, 0);
	memcpy(out->data, &(uint32_t){ (uint32_t)out->size - 4 }, sizeof(uint32_t));
	for (size_t i = 0; i < converter.references.count; i++) {
		uint8_t *reference = out->data + converter.references.items[i];
		const uint64_t id = pp_load(reference, sizeof(uint32_t), PP_HOST_IS_BIG_ENDIAN);

		memcpy(reference, &converter.places.items[id < converter.places.count ? id : 0],
		       sizeof(uint32_t));
	}
	PP_VEC_FREE(&converter.places);
	PP_VEC_FREE(&converter.references);
}

void pp_probe_binary_convert_btf(struct pp_probe_binary *binary, const struct btf *btf,
				 uint32_t first)
{
	convert(binary, btf, first);

	const struct pp_composed_section sections[] = {
		{ ".debug_abbrev", { abbreviations, sizeof(abbreviations) } },
		{ ".debug_info", pp_buf_view(&binary->made_dwarf) },
	};

	binary->composed =
		pp_elf_compose((struct pp_elf_target){ pp_convention.elf_machine, sizeof(uint64_t),
						       PP_HOST_IS_BIG_ENDIAN },
			       sections, PP_COUNT(sections));
	binary->dwarf = dwarf_begin_elf(binary->composed.elf, DWARF_C_READ, NULL);
}

void pp_probe_binary_add_btf(struct pp_probe_binary *binary)
{
	const libbpf_print_fn_t printer = libbpf_set_print(NULL);
	struct btf *kernel = btf__parse_raw(BTF_DIRECTORY "vmlinux"), *own = NULL;

	if (kernel && binary->kernel_module) {
		char *path = pp_format(BTF_DIRECTORY "%s", binary->kernel_module);

		own = btf__parse_raw_split(path, kernel);
		free(path);
	}
	libbpf_set_print(printer);
	if (binary->kernel_module ? own : kernel)
		pp_probe_binary_convert_btf(binary, own ? own : kernel,
					    own ? btf__type_cnt(kernel) : 1);
	btf__free(own);
	btf__free(kernel);
}
