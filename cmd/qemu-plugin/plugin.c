#include "plugin.h"

#include "internals.h"

#include "base/parse.h"

#include <dlfcn.h>
#include <sys/prctl.h>

int qemu_plugin_version = 1;

/* QEMU 9.0 brought scoreboards and version 2, and refuses version 1. Earlier ones refuse 2. */
__attribute__((constructor)) static void choose_version(void)
{
	if (dlsym(RTLD_DEFAULT, "qemu_plugin_scoreboard_new"))
		qemu_plugin_version = 2;
}

static const char *argument(int argc, char **argv, const char *prefix)
{
	for (int i = 0; i < argc; i++)
		if (pp_starts_with(argv[i], prefix))
			return argv[i] + strlen(prefix);
	return "";
}

/* The process takes the name that the kernel would have given it. */
static void take_name(const char *hex)
{
	struct pp_buf name = { 0 };

	if (pp_parse_hex_bytes(pp_bytes_of(hex), &name))
		prctl(PR_SET_NAME, pp_buf_c_string(&name));
	pp_buf_free(&name);
}

static void find_program(const char *hex)
{
	struct pp_buf path = { 0 };

	if (pp_parse_hex_bytes(pp_bytes_of(hex), &path))
		pp_qemu.program = realpath(pp_buf_c_string(&path), NULL);
	pp_buf_free(&path);
}

int qemu_plugin_install(qemu_plugin_id_t id, const void *info, int argc, char **argv)
{
	uint64_t mask;

	(void)info;
	if (pp_parse_hex(argument(argc, argv, "mask="), &mask))
		pp_qemu_swap_signal_mask(mask);
	take_name(argument(argc, argv, "name="));
	find_program(argument(argc, argv, "program="));
	pp_qemu_find_internals();
	pp_qemu.channel = pp_soft_channel_open(argument(argc, argv, "channel="));
	/* The program runs all the same. A recorder that is still there will say so. */
	if (!pp_qemu.channel)
		return 0;
	qemu_plugin_register_vcpu_tb_trans_cb(id, pp_qemu_on_translate);
	qemu_plugin_register_flush_cb(id, pp_qemu_on_flush);
	qemu_plugin_register_vcpu_syscall_cb(id, pp_qemu_on_syscall);
	qemu_plugin_register_vcpu_syscall_ret_cb(id, pp_qemu_on_syscall_return);
	return 0;
}
