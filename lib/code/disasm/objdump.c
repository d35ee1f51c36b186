/* Runs GNU's or LLVM's objdump, without a shell, and reads its listing. */
#include "base/file.h"
#include "base/parse.h"
#include "code/disasm/engine.h"
#include "code/elf/unlinked.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* Tabs and runs of blanks become one space, and none is left at either end. */
static void squeeze(char *text)
{
	char *to = text;

	for (const char *at = text; *at; at++)
		if (!isspace((unsigned char)*at))
			*to++ = *at;
		else if (to > text && to[-1] != ' ')
			*to++ = ' ';
	to[to > text && to[-1] == ' ' ? -1 : 0] = '\0';
}

/* Takes " <name>" and any comment off the text. The address before the name is the target. */
static void take_remarks(char *text, struct pp_disasm_insn *insn)
{
	static const char *const comment_marks[] = { " # ", " // ", " @ ", " ; " };
	char *name = strstr(text, " <");

	if (name) {
		*name = '\0';
		insn->has_target = pp_parse_hex(pp_last_operand(text), &insn->target);
	}
	for (size_t i = 0; i < PP_COUNT(comment_marks); i++) {
		char *comment = strstr(text, comment_marks[i]);

		if (comment)
			*comment = '\0';
	}
}

static void add_insn(const struct pp_code *code, uint64_t address, char *text,
		     struct pp_disassembly *out)
{
	struct pp_disasm_insn insn = { .address = address };
	const size_t at = address - code->address;

	take_remarks(text, &insn);

	char *operands = pp_isa_is_x86(code->isa) ? pp_x86_split(text) : strchrnul(text, ' ');

	if (pp_isa_is_x86(code->isa)) {
		insn.kind = pp_x86_kind(
			(struct pp_bytes){ code->bytes.data + at, code->bytes.size - at },
			code->isa);
	} else {
		if (*operands)
			*operands++ = '\0';

		/* LLVM takes some of MIPS's immediates for addresses. */
		insn.has_target &= code->isa.machine != EM_MIPS;
		pp_classify(code, &insn, text, operands);
	}
	/* A file without symbols has targets without names. */
	if (!insn.has_target && pp_kind_is_direct(insn.kind))
		insn.has_target = pp_parse_hex(pp_last_operand(operands), &insn.target);
	if (out->insns.count) {
		struct pp_disasm_insn *last = &out->insns.items[out->insns.count - 1];

		last->size = (uint32_t)(address - last->address);
	}
	insn.size = (uint32_t)(code->bytes.size - at);
	pp_disassembly_add(out, insn, text, operands);
}

/* Instructions are the lines "ADDRESS: TEXT" that go up from the start of the code. */
static void read_listing(FILE *listing, const struct pp_code *code, struct pp_disassembly *out)
{
	char *line = NULL, *end;
	size_t capacity = 0;

	while (getline(&line, &capacity, listing) >= 0) {
		const uint64_t address = strtoull(line, &end, 16);
		const size_t count = out->insns.count;

		if (end == line || *end != ':' || !isblank((unsigned char)end[1]) ||
		    address - code->address >= code->bytes.size ||
		    (count ? address <= out->insns.items[count - 1].address
			   : address != code->address))
			continue;
		squeeze(++end);
		add_insn(code, address, end, out);
	}
	free(line);
}

/* `streams` become its stdin, stdout and stderr. Returns its wait status, or -1. */
static int run(const struct pp_code *code, const struct pp_disasm_options *options,
	       const int streams[3])
{
	char *argv[] = {
		pp_strdup(options->objdump),
		pp_strdup("-d"),
		pp_strdup("-z"),
		pp_strdup("--no-show-raw-insn"),
		pp_format("--start-address=0x%" PRIx64, code->address),
		pp_format("--stop-address=0x%" PRIx64, code->address + code->bytes.size),
		pp_strdup("/dev/stdin"),
		options->intel && pp_isa_is_x86(code->isa) ? pp_strdup("-Mintel") : NULL,
		NULL,
	};
	posix_spawn_file_actions_t actions;
	int status = -1;
	pid_t child;

	posix_spawn_file_actions_init(&actions);
	for (int fd = 0; fd < 3; fd++)
		posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);

	const int failure = posix_spawnp(&child, options->objdump, &actions, NULL, argv, environ);

	while (!failure && waitpid(child, &status, 0) < 0 && errno == EINTR)
		continue;
	posix_spawn_file_actions_destroy(&actions);
	for (size_t i = 0; i < PP_COUNT(argv); i++)
		free(argv[i]);
	if (failure)
		errno = failure;
	return status;
}

static int fail_with_complaint(int fd, const char *program, const char *what,
			       struct pp_error *error)
{
	char text[256] = "";

	if (pread(fd, text, sizeof(text) - 1, 0) > 0)
		squeeze(text);
	return pp_fail(error, "%s %s%s%s", program, what, *text ? ": " : "", text);
}

static int run_and_read(const struct pp_code *code, const struct pp_disasm_options *options,
			int streams[3], struct pp_disassembly *out, struct pp_error *error)
{
	if (pp_elf_write_unlinked(code->file, streams[0]) < 0)
		return pp_fail_temporary(error);

	const int status = run(code, options, streams);

	if (status < 0)
		return pp_fail_errno(error, "cannot run %s", options->objdump);
	if (status)
		return fail_with_complaint(streams[2], options->objdump, "failed", error);

	FILE *listing = fdopen(streams[1], "r");

	if (!listing)
		pp_out_of_memory();
	streams[1] = -1;
	rewind(listing);
	read_listing(listing, code, out);
	fclose(listing);
	if (!out->insns.count)
		return fail_with_complaint(streams[2], options->objdump, "listed no instructions",
					   error);
	return 0;
}

int pp_disassemble_objdump(const struct pp_code *code, const struct pp_disasm_options *options,
			   struct pp_disassembly *out, struct pp_error *error)
{
	int streams[3], result = 0;

	for (size_t i = 0; i < PP_COUNT(streams); i++)
		if ((streams[i] = pp_open_temporary(error)) < 0)
			result = -1;
	if (result == 0)
		result = run_and_read(code, options, streams, out, error);
	for (size_t i = 0; i < PP_COUNT(streams); i++)
		if (streams[i] >= 0)
			close(streams[i]);
	return result;
}
