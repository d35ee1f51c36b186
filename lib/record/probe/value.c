#include "record/probe/value.h"

#include "base/parse.h"
#include "record/probe/location.h"
#include "record/probe/machine.h"
#include "record/probe/types.h"

#include <ctype.h>
#include <stdio.h>

/* An expression so far. A variable is located only when it is needed, since its members may lie
 * apart. */
struct compiler {
	const struct pp_argument_context *context;
	struct pp_argument *value;
	const char *at;
	enum pp_argument_outcome outcome;
	struct pp_error *error;

	bool pending; /* `variable` has yet to be located */
	Dwarf_Die variable;
	bool in_memory; /* the fetch gives an address, not the value */
	uint64_t bit_offset;
	unsigned int bits; /* of a bit-field or an untyped value; else 0 */
	bool typed;
	Dwarf_Die type;
};

#define give_up(compiler, why, ...)                                                                \
	((compiler)->outcome = (why), pp_error_set((compiler)->error, __VA_ARGS__), false)

static bool take(struct compiler *compiler, const char *prefix)
{
	const bool found = pp_starts_with(compiler->at, prefix);

	compiler->at += found ? strlen(prefix) : 0;
	return found;
}

/* The last name in an expression names the value. */
static bool take_name(struct compiler *compiler)
{
	size_t length = 0;

	while (isalnum((unsigned char)compiler->at[length]) || compiler->at[length] == '_')
		length++;
	if (!length || length >= sizeof(compiler->value->name))
		return give_up(compiler, PP_ARGUMENT_MISTYPED, "expected a name at '%s'",
			       compiler->at);
	snprintf(compiler->value->name, sizeof(compiler->value->name), "%.*s", (int)length,
		 compiler->at);
	compiler->at += length;
	return true;
}

static uint64_t take_number(struct compiler *compiler)
{
	char *end;
	const uint64_t number = strtoull(compiler->at, &end, 0);

	compiler->at = end;
	return number;
}

static bool accept_location(struct compiler *compiler, enum pp_whereabouts located)
{
	compiler->in_memory = located == PP_LOCATED_ADDRESS;
	if (located == PP_LOCATED_AFTER_PROLOGUE)
		return give_up(
			compiler, PP_ARGUMENT_AFTER_PROLOGUE,
			"it has no place until the function has begun; probe one of its lines");
	return located != PP_LOCATED_NOWHERE ||
	       give_up(compiler, PP_ARGUMENT_ABSENT,
		       "it is optimised out here, or in a floating-point register");
}

/* Applies the whole bytes of the offset. */
static bool resolve(struct compiler *compiler)
{
	const struct pp_argument_context *context = compiler->context;
	struct pp_fetch *fetch = &compiler->value->fetch;
	const uint64_t offset = (uint64_t)((int64_t)compiler->bit_offset >> 3);
	const bool pending = compiler->pending;

	compiler->bit_offset %= 8;
	compiler->pending = false;
	if (pending)
		return accept_location(compiler,
				       pp_locate_variable(context->binary, context->site,
							  &compiler->variable, offset, fetch));
	fetch->invalid |= !compiler->in_memory && offset >= 8;
	pp_fetch_apply(fetch, compiler->in_memory ? PP_FETCH_ADD : PP_FETCH_SHIFT_RIGHT,
		       compiler->in_memory ? offset : 8 * offset);
	return true;
}

static bool load(struct compiler *compiler, unsigned int bits, bool is_signed)
{
	struct pp_fetch *fetch = &compiler->value->fetch;

	if (!resolve(compiler))
		return false;
	if (compiler->in_memory)
		pp_fetch_add(fetch, PP_FETCH_LOAD, (compiler->bit_offset + bits + 7) / 8);
	pp_fetch_apply(fetch, PP_FETCH_SHIFT_RIGHT, compiler->bit_offset);
	pp_fetch_narrow(fetch, bits, is_signed);
	compiler->in_memory = false;
	compiler->bit_offset = 0;
	return true;
}

static bool has_tag(struct compiler *compiler, int tag)
{
	return compiler->typed && dwarf_tag(&compiler->type) == tag;
}

/* Takes on the type of a variable, member or element. A reference stands for what it refers to. */
static bool become(struct compiler *compiler, Dwarf_Die typed)
{
	compiler->typed = pp_type_of(&typed, &compiler->type);
	compiler->bits = dwarf_tag(&typed) == DW_TAG_member
				 ? (unsigned int)pp_die_number(&typed, DW_AT_bit_size, 0)
				 : 0;
	if (!compiler->typed || !pp_type_is_reference(&compiler->type))
		return true;
	if (!load(compiler, 64, false))
		return false;
	typed = compiler->type;
	compiler->in_memory = true;
	compiler->typed = pp_type_of(&typed, &compiler->type);
	return true;
}

static bool take_element(struct compiler *compiler, uint64_t index)
{
	Dwarf_Die element, dimension;

	if (has_tag(compiler, DW_TAG_pointer_type)) {
		if (!load(compiler, 64, false))
			return false;
		compiler->in_memory = true;
	} else if (!has_tag(compiler, DW_TAG_array_type)) {
		return give_up(compiler, PP_ARGUMENT_ABSENT, "%s is not a pointer or an array",
			       compiler->value->name);
	} else if (dwarf_child(&compiler->type, &dimension) == 0 &&
		   dwarf_siblingof(&dimension, &dimension) == 0) {
		return give_up(compiler, PP_ARGUMENT_ABSENT, "%s has more than one dimension",
			       compiler->value->name);
	}
	if (!pp_type_of(&compiler->type, &element))
		return give_up(compiler, PP_ARGUMENT_ABSENT, "%s points to void; try +0(%s):u64",
			       compiler->value->name, compiler->value->name);
	compiler->bit_offset += 8 * index * pp_type_size(&element);
	return become(compiler, compiler->type);
}

static bool take_member(struct compiler *compiler)
{
	Dwarf_Die member;

	if ((has_tag(compiler, DW_TAG_pointer_type) && !take_element(compiler, 0)) ||
	    !take_name(compiler))
		return false;
	if (!compiler->typed || !pp_type_is_record(&compiler->type) ||
	    !pp_type_member(&compiler->type, compiler->value->name, &member, &compiler->bit_offset))
		return give_up(compiler, PP_ARGUMENT_ABSENT, "there is no member %s",
			       compiler->value->name);
	return become(compiler, member);
}

static bool take_argument(struct compiler *compiler, unsigned int index)
{
	const struct pp_site *site = compiler->context->site;
	struct pp_fetch *fetch = &compiler->value->fetch;
	int size;

	if (!site->marker_arguments) {
		if (!site->at_entry || site->inlined || compiler->context->at_return)
			return give_up(
				compiler, PP_ARGUMENT_ABSENT,
				"arguments have numbers only at the entry of a function that is not inlined");
		return accept_location(compiler, pp_locate_argument(index, fetch));
	}
	if (index >= pp_count_marker_arguments(site->marker_arguments))
		return give_up(compiler, PP_ARGUMENT_ABSENT, "the marker has %u arguments",
			       pp_count_marker_arguments(site->marker_arguments));
	if (!accept_location(compiler, pp_locate_marker_argument(site->marker_arguments, index,
								 &size, fetch)))
		return false;
	compiler->bits = 8 * (unsigned int)abs(size);
	compiler->value->format = size < 0 ? PP_ARGUMENT_SIGNED : PP_ARGUMENT_UNSIGNED;
	return true;
}

static bool take_special(struct compiler *compiler)
{
	const char *name = compiler->value->name;
	Dwarf_Die *function = pp_scopes_function(&compiler->context->site->scopes, true), type;
	uint64_t number;

	if (pp_starts_with(name, "arg") && pp_parse_u64(name + 3, &number) && number >= 1 &&
	    number <= 32)
		return take_argument(compiler, (unsigned int)number - 1);
	if (strcmp(name, "retval") != 0)
		return give_up(compiler, PP_ARGUMENT_MISTYPED,
			       "there are $retval, $arg1 and on, $params and $vars");
	if (!compiler->context->at_return)
		return give_up(compiler, PP_ARGUMENT_MISTYPED,
			       "it needs %%return after the function");
	if (function && pp_type_of(function, &type) &&
	    pp_die_number(&type, DW_AT_encoding, 0) == DW_ATE_float)
		return give_up(compiler, PP_ARGUMENT_ABSENT, "it is in a floating-point register");
	pp_fetch_register(&compiler->value->fetch, pp_convention.result);
	return !function || become(compiler, *function);
}

static bool take_variable(struct compiler *compiler)
{
	const struct pp_site *site = compiler->context->site;

	if (compiler->context->at_return)
		return give_up(compiler, PP_ARGUMENT_MISTYPED,
			       "a function's variables are gone when it returns; there is $retval");
	if (!site->scopes.list.count)
		return give_up(compiler, PP_ARGUMENT_ABSENT,
			       "there is no debug information; %s, or use $arg1, $arg2 and so on",
			       site->binary->in_kernel ? "install the kernel's debug package"
						       : "build with -g");
	if (!pp_site_variable(site, compiler->value->name, &compiler->variable))
		return give_up(compiler, PP_ARGUMENT_ABSENT,
			       "there is no variable %s here; probe-find -V lists them",
			       compiler->value->name);
	compiler->pending = true;
	return become(compiler, compiler->variable);
}

static bool take_expression(struct compiler *compiler);

/* +8(EXPRESSION) is whatever lies there. */
static bool take_displacement(struct compiler *compiler)
{
	const uint64_t offset = take_number(compiler);

	if (!take(compiler, "("))
		return give_up(compiler, PP_ARGUMENT_MISTYPED, "expected ( at '%s'", compiler->at);
	if (!take_expression(compiler) || !load(compiler, 64, false))
		return false;
	compiler->in_memory = true;
	compiler->typed = false;
	compiler->bits = 0;
	compiler->bit_offset = 8 * offset;
	return take(compiler, ")") ||
	       give_up(compiler, PP_ARGUMENT_MISTYPED, "expected ) at '%s'", compiler->at);
}

static bool take_primary(struct compiler *compiler)
{
	if (*compiler->at == '+' || *compiler->at == '-')
		return take_displacement(compiler);
	if (take(compiler, "$"))
		return take_name(compiler) && take_special(compiler);
	if (!take(compiler, "%"))
		return take_name(compiler) && take_variable(compiler);
	if (!take_name(compiler))
		return false;
	pp_fetch_register(&compiler->value->fetch, pp_register_of_operand(compiler->value->name));
	return !compiler->value->fetch.invalid ||
	       give_up(compiler, PP_ARGUMENT_MISTYPED, "there is no such register");
}

static bool take_expression(struct compiler *compiler)
{
	if (take(compiler, "*"))
		return take_expression(compiler) && take_element(compiler, 0);

	bool fine = take_primary(compiler);

	while (fine) {
		if (take(compiler, ".") || take(compiler, "->")) {
			fine = take_member(compiler);
		} else if (take(compiler, "[")) {
			const uint64_t index = take_number(compiler);

			fine = take(compiler, "]")
				       ? take_element(compiler, index)
				       : give_up(compiler, PP_ARGUMENT_MISTYPED,
						 "expected a number and ] at '%s'", compiler->at);
		} else {
			break;
		}
	}
	return fine;
}

static bool finish_string(struct compiler *compiler)
{
	if (has_tag(compiler, DW_TAG_array_type) ||
	    (!compiler->typed && compiler->in_memory && compiler->at[-1] == ')'))
		return resolve(compiler) &&
		       (compiler->in_memory ||
			give_up(compiler, PP_ARGUMENT_ABSENT, "it is not in memory here"));
	if (compiler->typed && !has_tag(compiler, DW_TAG_pointer_type))
		return give_up(
			compiler, PP_ARGUMENT_ABSENT,
			"a string is a pointer or an array; for an object, name the member that is");
	return load(compiler, 64, false);
}

static bool finish_number(struct compiler *compiler, const char *cast)
{
	struct pp_argument *value = compiler->value;
	Dwarf_Die *type = compiler->typed ? &compiler->type : NULL;
	uint64_t bits = compiler->bits ? compiler->bits
			: type         ? 8 * pp_type_size(type)
				       : 64,
		 cast_bits = 0;

	if (*cast &&
	    (!strchr("usx", *cast) || (cast[1] && (!pp_parse_u64(cast + 1, &cast_bits) ||
						   !cast_bits || cast_bits > 64 || cast_bits % 8))))
		return give_up(compiler, PP_ARGUMENT_MISTYPED,
			       "the type is string, or u, s or x with 8, 16, 32 or 64");
	if (type && !cast_bits &&
	    (bits > 64 || pp_type_is_record(type) || has_tag(compiler, DW_TAG_array_type)))
		return give_up(compiler, PP_ARGUMENT_ABSENT,
			       "it is not a number or a pointer; name a member or an element");
	if (type && !*cast && pp_die_number(type, DW_AT_encoding, 0) == DW_ATE_float)
		return give_up(compiler, PP_ARGUMENT_ABSENT,
			       "floating-point numbers can be recorded only as bits, with :x");
	if (*cast)
		value->format = *cast == 'u'   ? PP_ARGUMENT_UNSIGNED
				: *cast == 's' ? PP_ARGUMENT_SIGNED
					       : PP_ARGUMENT_HEX;
	else if (type && !has_tag(compiler, DW_TAG_pointer_type))
		value->format = pp_type_is_signed(type) ? PP_ARGUMENT_SIGNED : PP_ARGUMENT_UNSIGNED;
	if (cast_bits && (cast_bits < bits || !bits))
		bits = cast_bits;
	return load(compiler, (unsigned int)bits, value->format == PP_ARGUMENT_SIGNED);
}

static bool compile(struct compiler *compiler)
{
	struct pp_argument *value = compiler->value;
	char label[sizeof(value->name)] = "";

	if (strchr(compiler->at, '=')) {
		if (!take_name(compiler) || !take(compiler, "="))
			return give_up(compiler, PP_ARGUMENT_MISTYPED, "expected a name before =");
		memcpy(label, value->name, sizeof(label));
	}
	if (!take_expression(compiler))
		return false;
	if (*compiler->at && *compiler->at != ':')
		return give_up(compiler, PP_ARGUMENT_MISTYPED, "unexpected '%s'", compiler->at);

	const char *cast = compiler->at + (*compiler->at == ':');

	if (*label)
		memcpy(value->name, label, sizeof(label));
	if (strcmp(cast, "string") != 0 && strcmp(cast, "ustring") != 0)
		return finish_number(compiler, cast);
	value->format = *cast == 'u' ? PP_ARGUMENT_USER_STRING : PP_ARGUMENT_STRING;
	return finish_string(compiler);
}

enum pp_argument_outcome pp_argument_compile(const struct pp_argument_context *context,
					     const char *text, struct pp_argument *value,
					     struct pp_error *error)
{
	struct compiler compiler = { context, value, text, PP_ARGUMENT_FOUND, error };
	const GElf_Ehdr *header = context->binary->file ? &context->binary->file->header : NULL;

	*value = (struct pp_argument){ .format = PP_ARGUMENT_HEX };
	if (!pp_convention.elf_machine ||
	    (header && (header->e_machine != pp_convention.elf_machine ||
			header->e_ident[EI_CLASS] != ELFCLASS64))) {
		pp_error_set(error, "values can be fetched only from native x86-64 and arm64 code");
		return PP_ARGUMENT_ABSENT;
	}
	if (compile(&compiler) && value->fetch.invalid) {
		pp_error_set(error, "it is too hard to compute here");
		return PP_ARGUMENT_ABSENT;
	}
	return compiler.outcome;
}
