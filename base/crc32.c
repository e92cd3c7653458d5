/* SPDX-License-Identifier: BSD-3-Clause */
/* CRC-32, eight bytes a step: tables[k][b] is the remainder of the byte b followed by k zero bytes. */
#include "base/crc32.h"

#include <pthread.h>

enum { STEP = 8 };
static uint32_t tables[STEP][256];

static void fill_tables(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int k = 0; k < STEP; k++) {
            for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320U : 0);
            tables[k][byte] = crc;
        }
    }
}

uint32_t crux_crc32(uint32_t crc, const void *bytes, size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
    const unsigned char *b = bytes;
    crc = ~crc;
    for (; size >= STEP; size -= STEP, b += STEP)
        crc = tables[7][b[0] ^ (crc & 0xFF)] ^ tables[6][b[1] ^ (crc >> 8 & 0xFF)] ^
              tables[5][b[2] ^ (crc >> 16 & 0xFF)] ^ tables[4][b[3] ^ crc >> 24] ^ tables[3][b[4]] ^ tables[2][b[5]] ^
              tables[1][b[6]] ^ tables[0][b[7]];
    for (; size > 0; size--) crc = crc >> 8 ^ tables[0][*b++ ^ (crc & 0xFF)];
    return ~crc;
}
