/*
 * Keeps two tools of a pipeline from showing the same notes in the same place.
 *
 * The writer of a pipe offers to show, on its stderr, every note that it sends. A reader that would
 * show them in that very file accepts, and then leaves them out. With any other reader, or any
 * other place, nothing changes, so a note can be repeated but not lost.
 *
 * Both sides speak through advisory locks on the pipe, at offsets that identify the place. The
 * stream's bytes are thus the same for every reader, and no promise outlives its process.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Before the first byte is written to `output`. Returns whether the offer stands. */
bool pp_handover_offer(int output);

/*
 * After `written` bytes and before closing: whether the offer was accepted. It may wait briefly for
 * a reader that has yet to start.
 */
bool pp_handover_is_accepted(int output, uint64_t written);

/*
 * Before the first byte is read from `input`, for which it waits. Accepts an offer, if there is one
 * for the file that is open as `place`. It holds for the first stream, if that reaches its end
 * item.
 */
bool pp_handover_accept(int input, int place);
