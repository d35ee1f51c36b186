/*
 * The integer instructions from Armv8.1 on that compilers use, and that Capstone 4 does not know:
 * atomics, acquiring loads, pointer authentication and branch targets. The encodings are those of
 * the Arm Architecture Reference Manual, chapter C4.
 */
#include "code/disasm/engine.h"

/*
 * In the texts, % and a letter stand for a part of the word:
 *   a, A  "a" if bit 23, or bit 22, is set     l, L  "l" if bit 22, or bit 15, is set
 *   z     "b" or "h" for a byte or a halfword  o     the atomic operation
 *   t, s  Rt or Rs, in the access's width      T, S  the pair that begins there
 *   d, n  Xd or Xn                             D, N, M  Xd, Xn or Xm, where 31 is sp
 *   k, K  the key in bit 10, or in bit 23      p     the kind of key in bits 10 and 11
 *   i, I  the offset of an unscaled access, or of an authenticated load
 */
static const struct form {
	uint32_t mask, bits;
	const char *mnemonic, *operands;
} forms[] = {
	{ 0xffffffff, 0xd50320ff, "xpaclri", "" },
	{ 0xffffffff, 0xd503211f, "pacia1716", "" },
	{ 0xffffffff, 0xd503215f, "pacib1716", "" },
	{ 0xffffffff, 0xd503219f, "autia1716", "" },
	{ 0xffffffff, 0xd50321df, "autib1716", "" },
	{ 0xffffffff, 0xd503229f, "csdb", "" },
	{ 0xffffffff, 0xd503231f, "paciaz", "" },
	{ 0xffffffff, 0xd503233f, "paciasp", "" },
	{ 0xffffffff, 0xd503235f, "pacibz", "" },
	{ 0xffffffff, 0xd503237f, "pacibsp", "" },
	{ 0xffffffff, 0xd503239f, "autiaz", "" },
	{ 0xffffffff, 0xd50323bf, "autiasp", "" },
	{ 0xffffffff, 0xd50323df, "autibz", "" },
	{ 0xffffffff, 0xd50323ff, "autibsp", "" },
	{ 0xffffffff, 0xd503241f, "bti", "" },
	{ 0xffffffff, 0xd503245f, "bti", "c" },
	{ 0xffffffff, 0xd503249f, "bti", "j" },
	{ 0xffffffff, 0xd50324df, "bti", "jc" },
	{ 0xffffffff, 0xd50330ff, "sb", "" },
	{ 0xfffffbff, 0xd65f0bff, "reta%k", "" },
	{ 0xfffffbff, 0xd69f0bff, "ereta%k", "" },
	{ 0xfffff81f, 0xd61f081f, "bra%kz", "%n" },
	{ 0xfffff81f, 0xd63f081f, "blra%kz", "%n" },
	{ 0xfffff800, 0xd71f0800, "bra%k", "%n, %D" },
	{ 0xfffff800, 0xd73f0800, "blra%k", "%n, %D" },
	{ 0xfffff000, 0xdac10000, "pac%p%k", "%d, %N" },
	{ 0xfffff000, 0xdac11000, "aut%p%k", "%d, %N" },
	{ 0xfffff3e0, 0xdac123e0, "pac%pz%k", "%d" },
	{ 0xfffff3e0, 0xdac133e0, "aut%pz%k", "%d" },
	{ 0xffffffe0, 0xdac143e0, "xpaci", "%d" },
	{ 0xffffffe0, 0xdac147e0, "xpacd", "%d" },
	{ 0xffe0fc00, 0x9ac03000, "pacga", "%d, %n, %M" },
	{ 0xff200c00, 0xf8200400, "ldra%K", "%d, [%N%I]" },
	{ 0xff200c00, 0xf8200c00, "ldra%K", "%d, [%N%I]!" },
	{ 0x3fa07c00, 0x08a07c00, "cas%A%L%z", "%s, %t, [%N]" },
	{ 0xbfa17c01, 0x08207c00, "casp%A%L", "%S, %T, [%N]" },
	{ 0x3fa08c1f, 0x3820001f, "st%o%l%z", "%s, [%N]" },
	{ 0x3f208c00, 0x38200000, "ld%o%a%l%z", "%s, %t, [%N]" },
	{ 0x3f20fc00, 0x38208000, "swp%a%l%z", "%s, %t, [%N]" },
	{ 0x3ffffc00, 0x38bfc000, "ldapr%z", "%t, [%N]" },
	{ 0x3ffffc00, 0x08df7c00, "ldlar%z", "%t, [%N]" },
	{ 0x3ffffc00, 0x089f7c00, "stllr%z", "%t, [%N]" },
	{ 0x3fe00c00, 0x19000000, "stlur%z", "%t, [%N%i]" },
	{ 0x3fe00c00, 0x19400000, "ldapur%z", "%t, [%N%i]" },
};

static void add_register(struct pp_buf *out, bool wide, uint32_t number)
{
	pp_buf_byte(out, wide ? 'x' : 'w');
	if (number == 31)
		pp_buf_text(out, "zr");
	else
		pp_buf_decimal(out, number);
}

static void add_offset(struct pp_buf *out, uint64_t offset)
{
	if (!offset)
		return;
	pp_buf_text(out, ", #");
	pp_buf_signed(out, (int64_t)offset);
}

static void add_operand(struct pp_buf *out, char letter, uint32_t word)
{
	const uint32_t number = word >> (strchr("sSM", letter)  ? 16
					 : strchr("nN", letter) ? 5
								: 0) &
				31;

	if (letter == 'i') {
		add_offset(out, pp_sign_extend(word >> 12, 9));
	} else if (letter == 'I') {
		add_offset(out,
			   8 * pp_sign_extend((word >> 13 & 0x200) | (word >> 12 & 0x1ff), 10));
	} else if (letter == 'S' || letter == 'T') {
		add_register(out, word >> 30, number);
		pp_buf_text(out, ", ");
		add_register(out, word >> 30, number + 1);
	} else if (strchr("DNM", letter) && number == 31) {
		pp_buf_text(out, "sp");
	} else {
		add_register(out, !strchr("st", letter) || word >> 30 == 3, number);
	}
}

/* NULL for the letter of an operand. */
static const char *affix(char letter, uint32_t word)
{
	static const char *const operations[] = { "add",  "clr",  "eor",  "set",
						  "smax", "smin", "umax", "umin" };
	static const char *const sizes[] = { "b", "h", "", "" };

	switch (letter) {
	case 'a':
	case 'A':
		return word >> (letter == 'a' ? 23 : 22) & 1 ? "a" : "";
	case 'l':
	case 'L':
		return word >> (letter == 'l' ? 22 : 15) & 1 ? "l" : "";
	case 'k':
	case 'K':
		return word >> (letter == 'k' ? 10 : 23) & 1 ? "b" : "a";
	case 'p':
		return word >> 11 & 1 ? "d" : "i";
	case 'o':
		return operations[word >> 12 & 7];
	case 'z':
		return sizes[word >> 30];
	default:
		return NULL;
	}
}

static const char *expand(struct pp_buf *out, const char *text, uint32_t word)
{
	for (; *text; text++) {
		if (*text != '%')
			pp_buf_byte(out, (uint8_t)*text);
		else if (affix(*++text, word))
			pp_buf_text(out, affix(*text, word));
		else
			add_operand(out, *text, word);
	}
	return pp_buf_c_string(out);
}

bool pp_disassemble_aarch64(const struct pp_code *code, uint64_t address,
			    struct pp_disassembly *out)
{
	const uint32_t word = pp_load_le32(code->bytes.data + (address - code->address));
	const struct form *form = forms;

	while ((word & form->mask) != form->bits)
		if (++form == forms + PP_COUNT(forms))
			return false;

	struct pp_disasm_insn insn = { .address = address, .size = 4 };
	struct pp_buf texts[2] = { 0 };
	const char *mnemonic = expand(&texts[0], form->mnemonic, word),
		   *operands = expand(&texts[1], form->operands, word);

	pp_classify(code, &insn, mnemonic, operands);
	pp_disassembly_add(out, insn, mnemonic, operands);
	pp_buf_free(&texts[0]);
	pp_buf_free(&texts[1]);
	return true;
}
