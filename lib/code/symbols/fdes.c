#include "code/symbols/fdes.h"

#include "base/cursor.h"
#include "base/map.h"
#include "code/symbols/table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum {
	REGISTER_MAX = 255
};

/* A value in one of the fixed-size formats of DW_EH_PE, which are the ones that compilers use. */
static uint64_t take_encoded(struct pp_cursor *in, unsigned int encoding, size_t word_size)
{
	const unsigned int format = encoding & 7;
	const size_t size = format == DW_EH_PE_absptr ? word_size : (size_t)1 << (format - 1);
	const struct pp_bytes bytes =
		pp_cursor_bytes(in, size >= 2 && size <= 8 ? size : UINT64_MAX);
	const uint64_t value = pp_load(bytes.data, bytes.size, in->big_endian);

	return encoding & DW_EH_PE_signed ? pp_sign_extend(value, 8 * (unsigned int)bytes.size)
					  : value;
}

static unsigned int address_encoding(const Dwarf_CIE *cie, size_t word_size)
{
	struct pp_cursor in = pp_cursor_over(
		(struct pp_bytes){ cie->augmentation_data, cie->augmentation_data_size }, false);

	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			return pp_cursor_u8(&in);
		if (*letter == 'L')
			pp_cursor_u8(&in);
		else if (*letter == 'P')
			take_encoded(&in, pp_cursor_u8(&in), word_size);
	}
	return DW_EH_PE_absptr;
}

struct pp_frame_section pp_eh_frame_of(const struct pp_elf *file)
{
	GElf_Shdr header = { 0 };
	const struct pp_bytes bytes = pp_elf_section_bytes(
		file->header.e_type == ET_REL ? NULL
					      : pp_elf_section(file->elf, ".eh_frame", &header));

	return (struct pp_frame_section){ pp_elf_target_of(file), bytes, header.sh_addr };
}

/* False at the end. `entry` points into the section. */
static bool read_entry(const struct pp_frame_section *section, Dwarf_Off at, Dwarf_Off *next,
		       Dwarf_CFI_Entry *entry)
{
	const unsigned char ident[EI_NIDENT] = {
		[EI_CLASS] = section->target.word_size == 8 ? ELFCLASS64 : ELFCLASS32,
		[EI_DATA] = section->target.big_endian ? ELFDATA2MSB : ELFDATA2LSB,
	};
	Elf_Data data = { .d_size = section->bytes.size };

	memcpy(&data.d_buf, &section->bytes.data, sizeof(data.d_buf));
	return at < data.d_size &&
	       dwarf_next_cfi(ident, &data, !section->is_debug_frame, at, next, entry) == 0;
}

static uint64_t address_of(const struct pp_frame_section *section, const uint8_t *place)
{
	return section->address + (uint64_t)(place - section->bytes.data);
}

void pp_list_fdes(const struct pp_frame_section *section, struct pp_ranges *fdes)
{
	const size_t word_size = section->target.word_size;
	struct pp_map encodings = { 0 }; /* by the offset of a CIE */
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off at = 0, next; read_entry(section, at, &next, &entry); at = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			*pp_map_at(&encodings, at, 0) = address_encoding(&entry.cie, word_size);
			continue;
		}

		const unsigned int encoding =
			(unsigned int)pp_map_get(&encodings, entry.fde.CIE_pointer, 0);
		struct pp_cursor in = { entry.fde.start, entry.fde.end,
					section->target.big_endian };
		const uint64_t value =
			take_encoded(&in, encoding, word_size) +
			(encoding & DW_EH_PE_pcrel ? address_of(section, entry.fde.start) : 0);
		const uint64_t start = word_size == 4 ? (uint32_t)value : value;
		const uint64_t size = take_encoded(&in, encoding, word_size);

		if (!in.overrun && encoding < DW_EH_PE_textrel && start >= section->code_start)
			pp_ranges_add(fdes, start, start + size, at);
	}
	pp_map_free(&encodings);
}

/* Gives an entry a length and an id of 32 bits, whatever it had. */
static void add_entry(const struct pp_frame_section *section, struct pp_buf *out, size_t id,
		      const uint8_t *body, const uint8_t *end)
{
	const uint32_t head[] = { (uint32_t)(end - body) + 4, (uint32_t)id };

	for (size_t i = 0; i < PP_COUNT(head); i++) {
		pp_store_le32(pp_buf_room(out, 4),
			      section->target.big_endian ? __builtin_bswap32(head[i]) : head[i]);
		out->size += 4;
	}
	pp_buf_add(out, body, (size_t)(end - body));
}

/* The operands of a DW_CFA instruction: r a register, n a number, b a block, or a size in bytes. */
static const char *operands_of(uint8_t opcode)
{
	static const char *const operands[DW_CFA_advance_loc] = {
		[DW_CFA_nop] = "",
		[DW_CFA_advance_loc1] = "1",
		[DW_CFA_advance_loc2] = "2",
		[DW_CFA_advance_loc4] = "4",
		[DW_CFA_offset_extended] = "rn",
		[DW_CFA_restore_extended] = "r",
		[DW_CFA_undefined] = "r",
		[DW_CFA_same_value] = "r",
		[DW_CFA_register] = "rr",
		[DW_CFA_remember_state] = "",
		[DW_CFA_restore_state] = "",
		[DW_CFA_def_cfa] = "rn",
		[DW_CFA_def_cfa_register] = "r",
		[DW_CFA_def_cfa_offset] = "n",
		[DW_CFA_def_cfa_expression] = "b",
		[DW_CFA_expression] = "rb",
		[DW_CFA_offset_extended_sf] = "rn",
		[DW_CFA_def_cfa_sf] = "rn",
		[DW_CFA_def_cfa_offset_sf] = "n",
		[DW_CFA_val_offset] = "rn",
		[DW_CFA_val_offset_sf] = "rn",
		[DW_CFA_val_expression] = "rb",
		[DW_CFA_GNU_window_save] = "",
		[DW_CFA_GNU_args_size] = "n",
		[DW_CFA_GNU_negative_offset_extended] = "rn",
	};

	if (opcode < PP_COUNT(operands))
		return operands[opcode];
	return opcode >= DW_CFA_offset && opcode < DW_CFA_restore ? "n" : "";
}

/* libdw makes room for every register up to the highest that a program names. */
static bool is_sound_program(struct pp_cursor in)
{
	while (pp_cursor_left(&in)) {
		const char *operand = operands_of(pp_cursor_u8(&in));

		if (!operand)
			return false;
		for (; *operand; operand++) {
			if (*operand == 'b')
				pp_cursor_counted(&in);
			else if (*operand != 'r' && *operand != 'n')
				pp_cursor_bytes(&in, (uint64_t)(*operand - '0'));
			else if (pp_cursor_varint(&in) > REGISTER_MAX && *operand == 'r')
				return false;
		}
	}
	return !in.overrun;
}

/* Overrun if the augmentation is unknown, so that the program cannot be found. */
static struct pp_cursor program_of(const Dwarf_CIE *cie, const Dwarf_FDE *fde, size_t word_size)
{
	const unsigned int encoding = address_encoding(cie, word_size);
	struct pp_cursor in = { fde->start, fde->end };

	take_encoded(&in, encoding, word_size);
	take_encoded(&in, encoding, word_size);
	if (cie->augmentation[0] == 'z')
		pp_cursor_counted(&in);
	else if (cie->augmentation[0] && strcmp(cie->augmentation, "S") != 0)
		pp_cursor_fail(&in);
	return in;
}

static bool is_sound(const Dwarf_CIE *cie, const Dwarf_FDE *fde, size_t word_size)
{
	return is_sound_program(program_of(cie, fde, word_size)) &&
	       is_sound_program((struct pp_cursor){ cie->initial_instructions,
						    cie->initial_instructions_end });
}

static bool read_pair(const struct pp_frame_section *section, uint64_t offset, Dwarf_CFI_Entry *fde,
		      Dwarf_CFI_Entry *cie)
{
	Dwarf_Off next;

	return read_entry(section, offset, &next, fde) && !dwarf_cfi_cie_p(fde) &&
	       read_entry(section, fde->fde.CIE_pointer, &next, cie) && dwarf_cfi_cie_p(cie);
}

bool pp_read_fde(const struct pp_frame_section *section, uint64_t offset, struct pp_fde *fde)
{
	Dwarf_CFI_Entry own, common;

	if (!read_pair(section, offset, &own, &common))
		return false;

	const Dwarf_CIE *cie = &common.cie;
	const struct pp_cursor program = program_of(cie, &own.fde, section->target.word_size);

	*fde = (struct pp_fde){
		.initial = { cie->initial_instructions,
			     (size_t)(cie->initial_instructions_end - cie->initial_instructions) },
		.program = { program.at, pp_cursor_left(&program) },
		.code_factor = cie->code_alignment_factor,
		.return_register = cie->return_address_register,
		.data_factor = cie->data_alignment_factor,
		.is_signal = strchr(cie->augmentation, 'S'),
	};
	return !program.overrun && cie->initial_instructions <= cie->initial_instructions_end;
}

uint64_t pp_isolate_fde(const struct pp_frame_section *section, uint64_t offset, struct pp_buf *out)
{
	Dwarf_CFI_Entry fde, cie;

	if (!read_pair(section, offset, &fde, &cie) ||
	    !is_sound(&cie.cie, &fde.fde, section->target.word_size))
		return 0;
	/* A CIE's body is its version, and then the augmentation. */
	add_entry(section, out, 0, (const uint8_t *)cie.cie.augmentation - 1,
		  cie.cie.initial_instructions_end);

	const size_t body = out->size + 8;

	add_entry(section, out, out->size + 4, fde.fde.start, fde.fde.end);
	return address_of(section, fde.fde.start) - body;
}

void pp_symbol_table_add_eh_frame(struct pp_symbol_table *table, const struct pp_elf *file)
{
	const struct pp_frame_section section = pp_eh_frame_of(file);
	struct pp_ranges fdes = { 0 };

	pp_list_fdes(&section, &fdes);
	for (size_t i = 0; i < fdes.list.count; i++) {
		const struct pp_range_entry *fde = &fdes.list.items[i];

		PP_VEC_PUSH(
			&table->symbols,
			(struct pp_table_symbol){ fde->start, fde->end - fde->start, .name = "" });
	}
	PP_VEC_FREE(&fdes.list);
}
