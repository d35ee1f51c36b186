/* No 64-bit process has the vDSO of 32-bit ones, so a tiny program is run that writes it out. */
#include "code/elf/host.h"

#include "base/file.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __x86_64__

enum {
	LOAD_ADDRESS = 0x8048000,
	CHUNK = 4096,
};

/* clang-format off */
static const uint8_t code[] = {
	0x58,                   /*    pop %eax                   argc */
	0x8d, 0x74, 0x84, 0x08, /*    lea 8(%esp,%eax,4), %esi   past argv and the empty envp */
	0xad,                   /* 1: lods                       a type of the auxiliary vector */
	0x92,                   /*    xchg %eax, %edx */
	0xad,                   /*    lods                       and its value */
	0x85, 0xd2,             /*    test %edx, %edx */
	0x74, 0x18,             /*    jz 2f */
	0x83, 0xfa, AT_SYSINFO_EHDR, /* cmp */
	0x75, 0xf4,             /*    jne 1b */
	0x91,                   /*    xchg %eax, %ecx */
	0x0f, 0xb7, 0x51, 0x30, /*    movzwl e_shnum(%ecx), %edx */
	0x6b, 0xd2, 0x28,       /*    imul $40, %edx */
	0x03, 0x51, 0x20,       /*    add e_shoff(%ecx), %edx */
	0x6a, 0x01, 0x5b,       /*    push $1; pop %ebx          stdout */
	0x6a, 0x04, 0x58,       /*    push $4; pop %eax          write */
	0xcd, 0x80,             /*    int $0x80 */
	0x6a, 0x01, 0x58,       /* 2: push $1; pop %eax          exit */
	0xcd, 0x80,             /*    int $0x80 */
};
/* clang-format on */

static int write_program(int fd)
{
	struct program {
		Elf32_Ehdr header;
		Elf32_Phdr segment;
		uint8_t code[sizeof(code)];
	} program = {
		.header = { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB,
			      EV_CURRENT },
			    ET_EXEC,
			    EM_386,
			    EV_CURRENT,
			    .e_entry = LOAD_ADDRESS + offsetof(struct program, code),
			    .e_phoff = offsetof(struct program, segment),
			    .e_ehsize = sizeof(Elf32_Ehdr),
			    .e_phentsize = sizeof(Elf32_Phdr),
			    .e_phnum = 1 },
		.segment = { PT_LOAD, .p_vaddr = LOAD_ADDRESS, .p_filesz = sizeof(program),
			     .p_memsz = sizeof(program), .p_flags = PF_R | PF_X, .p_align = CHUNK },
	};

	memcpy(program.code, code, sizeof(code));
	return pp_write_all(fd, (struct pp_bytes){ (const uint8_t *)&program, sizeof(program) });
}

static void collect_output(int program, const int ends[2], struct pp_buf *out)
{
	static char name[] = "read-vdso32";
	const pid_t child = fork();

	if (!child) {
		if (dup2(ends[1], STDOUT_FILENO) >= 0)
			fexecve(program, (char *[]){ name, NULL }, (char *[]){ NULL });
		_exit(1);
	}
	close(ends[1]);
	for (ssize_t size; (size = read(ends[0], pp_buf_room(out, CHUNK), CHUNK)) > 0;)
		out->size += (size_t)size;
	close(ends[0]);
	if (child > 0)
		waitpid(child, NULL, 0);
}

void pp_host_vdso32(struct pp_buf *out)
{
	const int program = memfd_create("read-vdso32", MFD_CLOEXEC);
	int ends[2];

	if (program < 0)
		return;
	if (write_program(program) == 0 && pipe2(ends, O_CLOEXEC) == 0)
		collect_output(program, ends, out);
	close(program);
}

#else

void pp_host_vdso32(struct pp_buf *out)
{
	(void)out;
}

#endif
