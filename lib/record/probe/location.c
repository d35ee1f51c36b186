#include "record/probe/location.h"

#include "record/probe/kernel.h"
#include "record/probe/machine.h"
#include "record/probe/match.h"
#include "record/probe/scopes.h"

struct locator {
	const struct pp_probe_binary *binary;
	const struct pp_site *site;
	struct pp_fetch *fetch;
	unsigned int nesting;
};

struct expression {
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
};

static enum pp_whereabouts translate(struct locator *locator, struct expression expression);

/*
 * A variable may change several times at one address. At a function's entry the first state is the
 * one, even if it lasts for no instruction at all.
 */
static bool find_expression(const struct pp_site *site, Dwarf_Die *die, unsigned int name,
			    struct expression *found)
{
	Dwarf_Addr base, start, end;

	if (!dwarf_attr_integrate(die, name, &found->attribute))
		return false;
	for (ptrdiff_t at = 0; (at = dwarf_getlocations(&found->attribute, at, &base, &start, &end,
							&found->ops, &found->count)) > 0;)
		if (start <= site->address &&
		    (site->address < end || (site->at_entry && start == site->address)))
			return true;
	return false;
}

static bool add_frame_base(struct locator *locator)
{
	Dwarf_Die *function = pp_scopes_function(&locator->site->scopes, true);
	struct expression base;

	return function && find_expression(locator->site, function, DW_AT_frame_base, &base) &&
	       translate(locator, base) != PP_LOCATED_NOWHERE;
}

static bool add_frame_address(struct locator *locator)
{
	Dwarf_Addr bias;
	Dwarf_CFI *tables[] = { dwfl_module_eh_cfi(locator->binary->module, &bias),
				dwfl_module_dwarf_cfi(locator->binary->module, &bias) };
	struct expression rule = { 0 };
	bool found = false;

	for (size_t i = 0; !found && i < PP_COUNT(tables); i++) {
		Dwarf_Frame *frame = NULL;

		found = tables[i] &&
			dwarf_cfi_addrframe(tables[i], locator->site->address, &frame) == 0 &&
			dwarf_frame_cfa(frame, &rule.ops, &rule.count) == 0 &&
			translate(locator, rule) != PP_LOCATED_NOWHERE;
		free(frame);
	}
	return found;
}

static bool is_real_entry(const struct pp_site *site)
{
	Dwarf_Die *function = pp_scopes_function(&site->scopes, true);
	uint64_t entry;

	return function && pp_die_entry(function, &entry) && entry == site->address;
}

static bool add_entry_value(struct locator *locator, Dwarf_Attribute *attribute, const Dwarf_Op *op)
{
	struct expression inner;

	return is_real_entry(locator->site) &&
	       dwarf_getlocation_attr(attribute, op, &inner.attribute) == 0 &&
	       dwarf_getlocation(&inner.attribute, &inner.ops, &inner.count) == 0 &&
	       translate(locator, inner) != PP_LOCATED_NOWHERE;
}

/* The program may be loaded anywhere, but the distance from the probe is fixed. */
static bool add_address(struct locator *locator, Dwarf_Attribute *attribute, const Dwarf_Op *op)
{
	Dwarf_Addr address = op->number;
	Dwarf_Attribute indexed;

	if (op->atom != DW_OP_addr && (dwarf_getlocation_attr(attribute, op, &indexed) != 0 ||
				       dwarf_formaddr(&indexed, &address) != 0))
		return false;
	if (locator->binary->in_kernel) {
		uint64_t running;
		const bool known = pp_kernel_address(locator->binary, address, &running);

		pp_fetch_add(locator->fetch, PP_FETCH_CONSTANT, running);
		return known;
	}
	pp_fetch_register(locator->fetch, pp_convention.program_counter);
	pp_fetch_apply(locator->fetch, PP_FETCH_ADD, address - locator->site->address);
	return true;
}

static bool add_conversion(struct locator *locator, Dwarf_Attribute *attribute, const Dwarf_Op *op)
{
	Dwarf_Die type;

	if (!op->number)
		return true;
	if (dwarf_getlocation_die(attribute, op, &type) != 0 ||
	    pp_die_number(&type, DW_AT_encoding, 0) == DW_ATE_float)
		return false;

	const uint64_t encoding = pp_die_number(&type, DW_AT_encoding, 0);

	pp_fetch_narrow(locator->fetch, 8 * (unsigned int)pp_die_number(&type, DW_AT_byte_size, 0),
			encoding == DW_ATE_signed || encoding == DW_ATE_signed_char);
	return true;
}

static bool add_arithmetic(struct pp_fetch *fetch, const Dwarf_Op *op)
{
	static const struct {
		uint8_t atom;
		enum pp_fetch_op op;
		uint64_t operand;
	} plain[] = {
		{ DW_OP_plus, PP_FETCH_ADD },
		{ DW_OP_minus, PP_FETCH_SUBTRACT },
		{ DW_OP_mul, PP_FETCH_MULTIPLY },
		{ DW_OP_and, PP_FETCH_AND },
		{ DW_OP_or, PP_FETCH_OR },
		{ DW_OP_xor, PP_FETCH_XOR },
		{ DW_OP_shl, PP_FETCH_SHIFT_LEFT },
		{ DW_OP_shr, PP_FETCH_SHIFT_RIGHT },
		{ DW_OP_shra, PP_FETCH_SHIFT_SIGNED },
		{ DW_OP_dup, PP_FETCH_PICK, 0 },
		{ DW_OP_over, PP_FETCH_PICK, 1 },
		{ DW_OP_swap, PP_FETCH_SWAP },
		{ DW_OP_drop, PP_FETCH_DROP },
		{ DW_OP_deref, PP_FETCH_LOAD, 8 },
	};

	for (size_t i = 0; i < PP_COUNT(plain); i++) {
		if (plain[i].atom == op->atom) {
			pp_fetch_add(fetch, plain[i].op, plain[i].operand);
			return true;
		}
	}
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		pp_fetch_add(fetch, PP_FETCH_CONSTANT, (uint64_t)op->atom - DW_OP_lit0);
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		pp_fetch_add(fetch, PP_FETCH_CONSTANT, op->number);
	else if (op->atom == DW_OP_plus_uconst)
		pp_fetch_apply(fetch, PP_FETCH_ADD, op->number);
	else if (op->atom == DW_OP_neg || op->atom == DW_OP_not)
		pp_fetch_apply(fetch, op->atom == DW_OP_neg ? PP_FETCH_MULTIPLY : PP_FETCH_XOR,
			       UINT64_MAX);
	else if (op->atom == DW_OP_deref_size || op->atom == DW_OP_pick)
		pp_fetch_add(fetch, op->atom == DW_OP_pick ? PP_FETCH_PICK : PP_FETCH_LOAD,
			     op->number);
	else
		return op->atom == DW_OP_nop;
	return true;
}

static bool add_op(struct locator *locator, Dwarf_Attribute *attribute, const Dwarf_Op *op)
{
	if (op->atom == DW_OP_bregx || (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)) {
		pp_fetch_register(locator->fetch,
				  pp_register_of_dwarf(op->atom == DW_OP_bregx
							       ? op->number
							       : (uint64_t)op->atom - DW_OP_breg0));
		pp_fetch_apply(locator->fetch, PP_FETCH_ADD,
			       op->atom == DW_OP_bregx ? op->number2 : op->number);
		return true;
	}
	switch (op->atom) {
	case DW_OP_fbreg:
		if (!add_frame_base(locator))
			return false;
		pp_fetch_apply(locator->fetch, PP_FETCH_ADD, op->number);
		return true;
	case DW_OP_call_frame_cfa:
		return add_frame_address(locator);
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		return add_entry_value(locator, attribute, op);
	case DW_OP_addr:
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		return add_address(locator, attribute, op);
	case DW_OP_convert:
	case DW_OP_GNU_convert:
		return add_conversion(locator, attribute, op);
	default:
		return add_arithmetic(locator->fetch, op);
	}
}

static enum pp_whereabouts translate(struct locator *locator, struct expression expression)
{
	enum {
		NESTING_MAX = 16
	};
	enum pp_whereabouts located = PP_LOCATED_ADDRESS;

	if (!expression.count || locator->nesting++ > NESTING_MAX)
		return PP_LOCATED_NOWHERE;
	for (const Dwarf_Op *op = expression.ops; op < expression.ops + expression.count; op++) {
		if (op->atom == DW_OP_regx || (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31))
			pp_fetch_register(
				locator->fetch,
				pp_register_of_dwarf(op->atom == DW_OP_regx
							     ? op->number
							     : (uint64_t)op->atom - DW_OP_reg0));
		else if (op->atom != DW_OP_stack_value &&
			 add_op(locator, &expression.attribute, op))
			continue;
		else if (op->atom != DW_OP_stack_value)
			return PP_LOCATED_NOWHERE;
		located = PP_LOCATED_VALUE;
	}
	return locator->fetch->invalid || !locator->fetch->depth ? PP_LOCATED_NOWHERE : located;
}

/* Narrows an expression in pieces to the one that holds `*offset`, made relative to it. */
static void choose_piece(struct expression *expression, uint64_t *offset)
{
	size_t first = 0;

	for (size_t i = 0; i < expression->count; i++) {
		if (expression->ops[i].atom != DW_OP_piece)
			continue;
		if (*offset < expression->ops[i].number) {
			expression->count = i;
			break;
		}
		*offset -= expression->ops[i].number;
		first = i + 1;
	}
	expression->ops += first;
	expression->count -= first;
}

enum pp_whereabouts pp_locate_argument(unsigned int index, struct pp_fetch *fetch)
{
	if (index < pp_convention.argument_registers) {
		pp_fetch_register(fetch, pp_convention.arguments[index]);
		return PP_LOCATED_VALUE;
	}
	pp_fetch_register(fetch, pp_convention.stack_pointer);
	pp_fetch_apply(fetch, PP_FETCH_ADD,
		       pp_convention.first_stack_argument +
			       8 * (uint64_t)(index - pp_convention.argument_registers));
	return PP_LOCATED_ADDRESS;
}

enum passing {
	AS_INTEGER,
	AS_FLOAT,
	OTHERWISE
};

static enum passing passing_of(Dwarf_Die *typed)
{
	Dwarf_Die type;

	if (!pp_die_reference(typed, DW_AT_type, &type) || dwarf_peel_type(&type, &type) < 0)
		return AS_INTEGER;
	switch (dwarf_tag(&type)) {
	case DW_TAG_base_type:
		if (pp_die_number(&type, DW_AT_byte_size, 0) > 8)
			return OTHERWISE;
		return pp_die_number(&type, DW_AT_encoding, 0) == DW_ATE_float ? AS_FLOAT
									       : AS_INTEGER;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
	case DW_TAG_enumeration_type:
		return AS_INTEGER;
	default:
		return OTHERWISE;
	}
}

static bool keeps_convention(const struct locator *locator, Dwarf_Die *function)
{
	const struct pp_function_symbol *symbol =
		pp_probe_binary_function(locator->binary, locator->site->address);
	const int language = dwarf_srclang(&locator->site->scopes.list.items[0]);

	return symbol && !pp_symbol_is_clone(symbol->name) && language != DW_LANG_Rust &&
	       language != DW_LANG_Go &&
	       !dwarf_hasattr_integrate(function, DW_AT_calling_convention) &&
	       (!pp_convention.result_pointer_is_argument || passing_of(function) != OTHERWISE);
}

/* Where the caller put a parameter, if those before it are simple enough to tell. */
static enum pp_whereabouts locate_by_convention(struct locator *locator, Dwarf_Die *variable)
{
	Dwarf_Die function = *pp_scopes_function(&locator->site->scopes, true), child;
	unsigned int integers = 0, floats = 0;

	if (dwarf_tag(variable) != DW_TAG_formal_parameter || !keeps_convention(locator, &function))
		return PP_LOCATED_AFTER_PROLOGUE;
	PP_FOR_CHILDREN(child, &function)
	{
		if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
			break;
		if (dwarf_tag(&child) != DW_TAG_formal_parameter)
			continue;

		const enum passing passing = passing_of(&child);

		if (child.addr == variable->addr && passing == AS_INTEGER)
			return pp_locate_argument(integers, locator->fetch);
		if (passing == OTHERWISE || (passing == AS_FLOAT && ++floats > 8))
			break;
		integers += passing == AS_INTEGER;
	}
	return PP_LOCATED_AFTER_PROLOGUE;
}

/* One location for a whole function is true only once the prologue has put the variable there. */
static bool awaits_prologue(const struct pp_site *site, struct expression *expression)
{
	const unsigned int form = dwarf_whatform(&expression->attribute);
	const uint8_t first = expression->count ? expression->ops[0].atom : 0;

	return is_real_entry(site) && !site->inlined && form != DW_FORM_sec_offset &&
	       form != DW_FORM_loclistx &&
	       (first == DW_OP_fbreg || (first >= DW_OP_breg0 && first <= DW_OP_breg31));
}

static enum pp_whereabouts locate_constant(Dwarf_Die *variable, struct pp_fetch *fetch)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	if (dwarf_formudata(dwarf_attr_integrate(variable, DW_AT_const_value, &attribute),
			    &value) != 0)
		return PP_LOCATED_NOWHERE;
	pp_fetch_add(fetch, PP_FETCH_CONSTANT, value);
	return PP_LOCATED_VALUE;
}

/* BTF has no locations, and GCC's may begin only after the hook for tracing. */
static enum pp_whereabouts locate_at_kernel_entry(struct locator *locator, Dwarf_Die *variable)
{
	const struct pp_site *site = locator->site;
	const enum pp_whereabouts located =
		locator->binary->in_kernel && !site->inlined && is_real_entry(site)
			? locate_by_convention(locator, variable)
			: PP_LOCATED_NOWHERE;

	return located == PP_LOCATED_AFTER_PROLOGUE ? PP_LOCATED_NOWHERE : located;
}

enum pp_whereabouts pp_locate_variable(const struct pp_probe_binary *binary,
				       const struct pp_site *site, Dwarf_Die *variable,
				       uint64_t offset, struct pp_fetch *fetch)
{
	struct locator locator = { binary, site, fetch };
	struct expression expression;
	enum pp_whereabouts located;

	if (!find_expression(site, variable, DW_AT_location, &expression)) {
		located = locate_constant(variable, fetch);
		if (located == PP_LOCATED_NOWHERE)
			located = locate_at_kernel_entry(&locator, variable);
	} else if (awaits_prologue(site, &expression)) {
		located = locate_by_convention(&locator, variable);
	} else {
		choose_piece(&expression, &offset);
		located = translate(&locator, expression);
	}
	if (located == PP_LOCATED_ADDRESS)
		pp_fetch_apply(fetch, PP_FETCH_ADD, offset);
	else if (located == PP_LOCATED_VALUE && offset < 8)
		pp_fetch_apply(fetch, PP_FETCH_SHIFT_RIGHT, 8 * offset);
	else if (located == PP_LOCATED_VALUE)
		return PP_LOCATED_NOWHERE;
	return located;
}

bool pp_skip_prologue(struct pp_site *site)
{
	Dwarf_Die *function = pp_scopes_function(&site->scopes, true);
	Dwarf_Addr *addresses = NULL;
	const bool found = function && dwarf_entry_breakpoints(function, &addresses) > 0 &&
			   addresses[0] != site->address;

	if (found) {
		site->address = addresses[0];
		site->at_entry = false;
		pp_scopes_descend(&site->scopes, site->address, false);
	}
	free(addresses);
	return found;
}
