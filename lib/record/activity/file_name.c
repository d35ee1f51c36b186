#include "record/activity/file_name.h"

#include <arpa/inet.h>

static void add_text(struct pp_buf *out, const void *text, size_t limit)
{
	pp_buf_add(out, text, strnlen(text, limit));
}

static void add_names(struct pp_buf *out, struct pp_bytes names)
{
	for (size_t end = names.size, start; end > 0; end = start) {
		const uint8_t *previous = memrchr(names.data, 0, end - 1);

		start = previous ? (size_t)(previous - names.data) + 1 : 0;
		pp_buf_byte(out, '/');
		add_text(out, names.data + start, end - start);
	}
}

/* As in /proc/PID/fd. */
static void add_pseudo_file(struct pp_buf *out, const struct pp_pseudo_file *file)
{
	if (!strncmp(file->system, "pipefs", sizeof(file->system))) {
		pp_buf_printf(out, "pipe:[%llu]", (unsigned long long)file->inode);
		return;
	}
	if (!strncmp(file->system, "anon_inodefs", sizeof(file->system)))
		pp_buf_text(out, "anon_inode:");
	add_text(out, file->name[0] && file->name[0] != '/' ? file->name : file->system,
		 file->name[0] && file->name[0] != '/' ? sizeof(file->name) : sizeof(file->system));
}

static void add_address(struct pp_buf *out, int family, const uint8_t *address, uint16_t port)
{
	char text[INET6_ADDRSTRLEN] = "";

	inet_ntop(family, address, text, sizeof(text));
	pp_buf_printf(out, family == AF_INET6 ? "[%s]:%u" : "%s:%u", text, port);
}

static void add_socket(struct pp_buf *out, const struct pp_socket *socket)
{
	const bool internet = socket->family == AF_INET || socket->family == AF_INET6;
	const char *protocol = socket->family == AF_UNIX                 ? "unix"
			       : internet && socket->type == SOCK_STREAM ? "tcp"
			       : internet && socket->type == SOCK_DGRAM  ? "udp"
			       : socket->family == AF_NETLINK            ? "netlink"
									 : "socket";

	pp_buf_printf(out, "%s:", protocol);
	if (internet && socket->local_port) {
		add_address(out, socket->family, socket->local, socket->local_port);
		if (socket->remote_port) {
			pp_buf_text(out, "->");
			add_address(out, socket->family, socket->remote,
				    ntohs(socket->remote_port));
		}
	} else if (socket->path[0]) {
		add_text(out, socket->path, sizeof(socket->path));
	} else if (socket->path[1]) { /* an abstract name */
		pp_buf_byte(out, '@');
		add_text(out, socket->path + 1, sizeof(socket->path) - 1);
	} else {
		pp_buf_printf(out, "[%llu]", (unsigned long long)socket->inode);
	}
}

void pp_file_name(struct pp_buf *out, enum pp_text_form form, struct pp_bytes text)
{
	union {
		struct pp_pseudo_file file;
		struct pp_socket socket;
	} copy;

	memset(&copy, 0, sizeof(copy));
	memcpy(&copy, text.data, PP_MIN(text.size, sizeof(copy)));
	if (form == PP_TEXT_PLAIN) {
		add_text(out, text.data, text.size);
	} else if (form == PP_TEXT_PSEUDO) {
		add_pseudo_file(out, &copy.file);
	} else if (form == PP_TEXT_SOCKET) {
		add_socket(out, &copy.socket);
	} else {
		pp_buf_text(out, form == PP_TEXT_CUT ? "..." : "");
		add_names(out, text);
	}
}
