/* CRC-32C (Castagnoli), as in iSCSI and ext4: "123456789" gives 0xe3069283. */
#pragma once

#include "base/compiler.h"

uint32_t pp_crc32c(struct pp_bytes bytes);

/* The same without the CPU's help. */
uint32_t pp_crc32c_portable(struct pp_bytes bytes);
