/* One small table for each architecture. The rules serve Capstone's text and objdump's alike. */
#include "code/disasm/engine.h"

#include <fnmatch.h>

#define ARM_IF "@(eq|ne|cs|hs|cc|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)"
#define ARM_WIDTH "?(.[nw])"
#define POWER_IF "@(c|t|f|lt|le|eq|ge|gt|nl|ne|ng|so|ns|un|nu|dnz?([tf])|dz?([tf]))"
#define POWER_HINT "?([+-])"
#define S390_IF "?(n)@(o|h|l|e|z|p|m|le|lh|he)"

enum {
	MIPS_ASE_COMPRESSED = 0x06000000, /* MIPS16 and microMIPS */
	MIPS_32R6 = 9,
	MIPS_64R6 = 10,
};

/* clang-format off */
static const struct pp_branch_rule aarch64_rules[] = {
	{ "b", NULL, PP_INSN_JUMP },
	{ "@(b?(c).*|[ct]b?(n)z)", NULL, PP_INSN_CONDITIONAL },
	{ "bl", NULL, PP_INSN_CALL },
	{ "blr?(a[ab]?(z))", NULL, PP_INSN_INDIRECT_CALL },
	{ "br?(a[ab]?(z))", NULL, PP_INSN_INDIRECT_JUMP },
	{ "ret?(a[ab])", NULL, PP_INSN_RETURN },
	{ "svc", NULL, PP_INSN_SYSCALL },
	{ "eret?(a[ab])", NULL, PP_INSN_IRET },
	{ "@(adr|ldr|ldrsw)", "+([a-z0-9]), ?(#)+([0-9a-fx])", .refers = true },
	{ 0 },
};

static const struct pp_branch_rule arm_rules[] = {
	{ "b" ARM_WIDTH, NULL, PP_INSN_JUMP },
	{ "@(b" ARM_IF ARM_WIDTH "|cb?(n)z)", NULL, PP_INSN_CONDITIONAL },
	{ "blx?(" ARM_IF ")", "@(r+([0-9])|sb|sl|fp|ip|lr)", PP_INSN_INDIRECT_CALL },
	{ "bl?(x)?(" ARM_IF ")", NULL, PP_INSN_CALL },
	{ "bx?(" ARM_IF ")", "lr", PP_INSN_RETURN },
	{ "@(bx|tb[bh])?(" ARM_IF ")", NULL, PP_INSN_INDIRECT_JUMP },
	{ "@(pop|ldm)*", "*pc}*", PP_INSN_RETURN },
	{ "@(mov|ldr)*", "pc, @(lr|\\[sp\\]*)", PP_INSN_RETURN },
	{ "@(mov|ldr|add|sub)*", "pc,*", PP_INSN_INDIRECT_JUMP },
	{ "svc*", NULL, PP_INSN_SYSCALL },
	{ 0 },
};

static const struct pp_branch_rule mips_rules[] = {
	{ "@(b|j)", NULL, PP_INSN_JUMP, .delayed = true },
	{ "@(bal|jal|jalx|b@(gez|ltz)al?(l))", NULL, PP_INSN_CALL, .delayed = true },
	{ "jr?(.hb)", "?($)ra", PP_INSN_RETURN, .delayed = true },
	{ "jr?(.hb)", NULL, PP_INSN_INDIRECT_JUMP, .delayed = true },
	{ "jalr?(.hb)", NULL, PP_INSN_INDIRECT_CALL, .delayed = true },
	/* A final l makes the branch-likely forms, which Release 6 removed. */
	{ "b@(eq|ne|eqz|nez|gez|gtz|lez|ltz|c[0-3][tf])?(l)", NULL, PP_INSN_CONDITIONAL, .delayed = true },
	{ "b@(c[12]@(eq|ne)z|?(n)z.?|bit[01]*|posge32)", NULL, PP_INSN_CONDITIONAL, .delayed = true },
	/* Release 6's compact branches. */
	{ "bc", NULL, PP_INSN_JUMP },
	{ "balc", NULL, PP_INSN_CALL },
	{ "b??zalc", NULL, PP_INSN_CALL },
	{ "b@(eq|ne)zc", NULL, PP_INSN_CONDITIONAL },
	{ "b@(eq|ne|ge|gt|le|lt|ov|nv)?([uz])c", NULL, PP_INSN_CONDITIONAL },
	{ "@(jrc|jic)", "?($)ra*", PP_INSN_RETURN },
	{ "@(jrc|jic)", NULL, PP_INSN_INDIRECT_JUMP },
	{ "@(jalrc|jialc)", NULL, PP_INSN_INDIRECT_CALL },
	{ "syscall", NULL, PP_INSN_SYSCALL },
	{ "eret", NULL, PP_INSN_IRET },
	{ 0 },
};

static const struct pp_branch_rule power_rules[] = {
	{ "b?(a)", NULL, PP_INSN_JUMP },
	{ "b" POWER_IF "?(a)" POWER_HINT, NULL, PP_INSN_CONDITIONAL },
	{ "b?(" POWER_IF ")l?(a)" POWER_HINT, NULL, PP_INSN_CALL },
	{ "b?(" POWER_IF ")lr" POWER_HINT, NULL, PP_INSN_RETURN },
	{ "b?(" POWER_IF ")ctr" POWER_HINT, NULL, PP_INSN_INDIRECT_JUMP },
	{ "b?(" POWER_IF ")@(ctr|lr)l" POWER_HINT, NULL, PP_INSN_INDIRECT_CALL },
	{ "sc?(v)", NULL, PP_INSN_SYSCALL },
	{ 0 },
};

static const struct pp_branch_rule s390_rules[] = {
	{ "j?(g)", NULL, PP_INSN_JUMP },
	{ "@(j?(g)" S390_IF "|brc?(l|t|tg|th)|brx@(h|hg|le|lg)|c?(l)?(g)[ri]j*)", NULL, PP_INSN_CONDITIONAL },
	{ "bras?(l)", NULL, PP_INSN_CALL },
	{ "@(basr|balr|bas|bal)", NULL, PP_INSN_INDIRECT_CALL },
	{ "b?(" S390_IF ")r", "%r14", PP_INSN_RETURN },
	{ "c?(l)?(g)[ri]b*", "*0(%r14)", PP_INSN_RETURN },
	{ "b?(" S390_IF ")?(r)", NULL, PP_INSN_INDIRECT_JUMP },
	{ "svc", NULL, PP_INSN_SYSCALL },
	{ "@(larl|l?(g|gf|lgf)rl|st?(g)rl)", NULL, .refers = true },
	{ 0 },
};

static const struct pp_branch_rule riscv_rules[] = {
	{ "j", NULL, PP_INSN_JUMP },
	{ "b@(eq|ne|lt|le|gt|ge)?([uz])", NULL, PP_INSN_CONDITIONAL },
	{ "jal", NULL, PP_INSN_CALL },
	{ "jalr", NULL, PP_INSN_INDIRECT_CALL },
	{ "jr", NULL, PP_INSN_INDIRECT_JUMP },
	{ "ret", NULL, PP_INSN_RETURN },
	{ "ecall", NULL, PP_INSN_SYSCALL },
	{ 0 },
};
/* clang-format on */

static int only_mode(struct pp_isa isa, bool thumb)
{
	(void)isa, (void)thumb;
	return 0;
}

static int arm_mode(struct pp_isa isa, bool thumb)
{
	(void)isa;
	return thumb ? CS_MODE_THUMB : CS_MODE_ARM;
}

static size_t arm_size(const uint8_t *bytes, bool thumb)
{
	return thumb && bytes[1] < 0xe8 ? 2 : 4;
}

static int mips_mode(struct pp_isa isa, bool thumb)
{
	const uint32_t level = isa.flags >> 28;

	(void)thumb;
	/* Told of a width as well, Capstone gives Release 6's reused opcodes their old meanings. */
	if (isa.flags & MIPS_ASE_COMPRESSED || level == MIPS_64R6)
		return -1;
	if (level == MIPS_32R6)
		return CS_MODE_MIPS32R6;
	return isa.wide || isa.flags & EF_MIPS_ABI2 ? CS_MODE_MIPS64 : CS_MODE_MIPS32;
}

static uint64_t mips_target(uint32_t word, uint64_t address, struct pp_isa isa)
{
	const uint32_t opcode = word >> 26, level = isa.flags >> 28;
	unsigned int bits = 16;

	if (opcode == 2 || opcode == 3 || opcode == 29) /* j, jal, jalx */
		return ((address + 4) & ~(uint64_t)0x0fffffff) | (word & 0x03ffffff) << 2;
	if (opcode >= 50 && (level == MIPS_32R6 || level == MIPS_64R6))
		bits = opcode == 50 || opcode == 58 ? 26 : 21; /* bc and balc; beqzc and bnezc */
	return address + 4 + 4 * pp_sign_extend(word, bits);
}

static uint64_t power_target(uint32_t word, uint64_t address, struct pp_isa isa)
{
	const bool absolute = word & 2, conditional = word >> 26 == 16;

	(void)isa;
	return (absolute ? 0 : address) + pp_sign_extend(word & ~3U, conditional ? 16 : 26);
}

/* The 64-bit set holds the 32-bit one. */
static int power_mode(struct pp_isa isa, bool thumb)
{
	(void)isa, (void)thumb;
	return CS_MODE_64;
}

static size_t s390_size(const uint8_t *bytes, bool thumb)
{
	(void)thumb;
	return bytes[0] < 0x40 ? 2 : bytes[0] < 0xc0 ? 4 : 6;
}

static const struct pp_architecture architectures[] = {
	{ EM_AARCH64, "@(aarch64*|arm64)", 4, CS_ARCH_ARM64, only_mode, NULL, aarch64_rules },
	{ EM_ARM, "arm*", 2, CS_ARCH_ARM, arm_mode, arm_size, arm_rules },
	{ EM_MIPS, "mips*", 4, CS_ARCH_MIPS, mips_mode, NULL, mips_rules, mips_target },
	{ EM_PPC64, "@(ppc|powerpc)64*", 4, CS_ARCH_PPC, power_mode, NULL, power_rules,
	  power_target },
	{ EM_PPC, "@(ppc|powerpc)*", 4, CS_ARCH_PPC, power_mode, NULL, power_rules, power_target },
	{ EM_S390, "s390*", 2, CS_ARCH_SYSZ, only_mode, s390_size, s390_rules },
	{ EM_RISCV, "riscv*", 2, .rules = riscv_rules },
};

static bool matches(const char *pattern, const char *text)
{
	return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

const struct pp_architecture *pp_architecture_of(struct pp_isa isa)
{
	for (size_t i = 0; i < PP_COUNT(architectures); i++)
		if (architectures[i].machine == isa.machine)
			return &architectures[i];
	return NULL;
}

static const struct pp_branch_rule *rule_for(const struct pp_architecture *architecture,
					     const char *mnemonic, const char *operands)
{
	static const struct pp_branch_rule plain;

	for (const struct pp_branch_rule *rule = architecture ? architecture->rules : &plain;
	     rule->mnemonic; rule++)
		if (matches(rule->mnemonic, mnemonic) &&
		    (!rule->operands || matches(rule->operands, operands)))
			return rule;
	return &plain;
}

bool pp_classify(const struct pp_code *code, struct pp_disasm_insn *insn, const char *mnemonic,
		 const char *operands)
{
	const struct pp_architecture *architecture = pp_architecture_of(code->isa);
	const struct pp_branch_rule *rule = rule_for(architecture, mnemonic, operands);
	const size_t at = insn->address - code->address;

	insn->kind = rule->kind;
	insn->delayed = rule->delayed;
	if (!pp_kind_is_direct(rule->kind))
		return rule->refers;
	if (!architecture || !architecture->target || code->bytes.size - at < 4 ||
	    (code->isa.machine == EM_MIPS && code->isa.flags & MIPS_ASE_COMPRESSED))
		return true;
	insn->has_target = true;
	insn->target = architecture->target(
		(uint32_t)pp_load(code->bytes.data + at, 4, code->isa.big_endian), insn->address,
		code->isa);
	return false;
}

struct pp_isa pp_isa_of_elf(const struct pp_elf *file)
{
	const GElf_Ehdr *header = &file->header;
	/* Big-endian Arm programs have little-endian instructions, but for the old BE32. */
	const bool swapped = header->e_machine == EM_AARCH64 ||
			     (header->e_machine == EM_ARM && header->e_flags & EF_ARM_BE8);

	return (struct pp_isa){ header->e_machine, header->e_ident[EI_CLASS] == ELFCLASS64,
				header->e_ident[EI_DATA] == ELFDATA2MSB && !swapped,
				header->e_flags };
}

struct pp_isa pp_isa_named(const char *arch)
{
	struct pp_isa isa = { .wide = matches("@(*64*|s390x)", arch),
			      .big_endian = matches("@(mips|ppc|powerpc|s390)?(64|x)", arch) };

	if (matches("@(x86_64|amd64|i?86|x86)", arch))
		isa.machine = isa.wide ? EM_X86_64 : EM_386;
	for (size_t i = 0; !isa.machine && i < PP_COUNT(architectures); i++)
		if (matches(architectures[i].names, arch))
			isa.machine = architectures[i].machine;
	return isa;
}
