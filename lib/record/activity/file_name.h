/* The name of a file or socket, from what BPF has read of it in the kernel. */
#pragma once

#include "base/buf.h"

#include <linux/types.h>

#include "record/activity/shared.h"

/* Appends such as "/etc/passwd", "pipe:[123]" or "tcp:127.0.0.1:6379->127.0.0.1:40000". */
void pp_file_name(struct pp_buf *out, enum pp_text_form form, struct pp_bytes text);
