/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes a PNG. Cairo's own writer tries every filter on every row and searches long for matches, which takes several
 * times as long as the drawing. Here each row is stored as its difference from the one above, mostly runs of zeros. */
#include "apps/common/plot/draw.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { FILTER_UP = 2, COLOR_RGB = 2, CHUNK = 1 << 15 };

static void put_word(unsigned char *bytes, uint32_t word) {
    for (int i = 0; i < 4; i++) bytes[i] = (unsigned char)(word >> (24 - 8 * i));
}

static void write_chunk(crux_output *output, const char *type, const unsigned char *bytes, uint32_t size) {
    unsigned char word[4];
    put_word(word, size);
    crux_output_write(output, word, sizeof word);
    crux_output_write(output, type, 4);
    crux_output_write(output, bytes, size);
    put_word(word, (uint32_t)crc32(crc32(0, (const unsigned char *)type, 4), bytes, size));
    crux_output_write(output, word, sizeof word);
}

static void filter_row(unsigned char *line, const uint32_t *row, const uint32_t *above, int width) {
    memset(line, 0, 1 + 3 * (size_t)width);
    *line++ = FILTER_UP;
    for (int x = 0; x < width; x++, line += 3) {
        const uint32_t old = above ? above[x] : 0;
        if (row[x] == old) continue;
        for (int k = 0; k < 3; k++) line[k] = (unsigned char)((row[x] >> (16 - 8 * k)) - (old >> (16 - 8 * k)));
    }
}

/* Takes all of the stream's input, and writes `chunk` whenever that is full and at the end. */
static void compress_into(crux_output *output, z_stream *stream, unsigned char *chunk, bool last) {
    for (int result = Z_OK; result == Z_OK && (last || stream->avail_in > 0);) {
        result = deflate(stream, last ? Z_FINISH : Z_NO_FLUSH);
        if (stream->avail_out > 0 && result != Z_STREAM_END) continue;
        write_chunk(output, "IDAT", chunk, CHUNK - stream->avail_out);
        stream->next_out = chunk;
        stream->avail_out = CHUNK;
    }
}

bool crux_write_png(crux_output *output, cairo_surface_t *surface) {
    cairo_surface_flush(surface);
    const int width = cairo_image_surface_get_width(surface), height = cairo_image_surface_get_height(surface);
    const size_t stride = (size_t)cairo_image_surface_get_stride(surface) / sizeof(uint32_t);
    const uint32_t *row = (const uint32_t *)cairo_image_surface_get_data(surface);
    unsigned char *chunk = malloc(CHUNK + 1 + 3 * (size_t)width), header[13] = {[8] = 8, COLOR_RGB};
    z_stream stream = {.next_out = chunk, .avail_out = CHUNK};
    if (!chunk || deflateInit(&stream, Z_BEST_SPEED) != Z_OK) {
        free(chunk);
        return false;
    }
    put_word(header, (uint32_t)width);
    put_word(header + 4, (uint32_t)height);
    crux_output_write(output, "\x89PNG\r\n\x1a\n", 8);
    write_chunk(output, "IHDR", header, sizeof header);
    for (int y = 0; y < height; y++, row += stride) {
        filter_row(chunk + CHUNK, row, y > 0 ? row - stride : NULL, width);
        stream.next_in = chunk + CHUNK;
        stream.avail_in = 1 + 3 * (unsigned)width;
        compress_into(output, &stream, chunk, y == height - 1);
    }
    write_chunk(output, "IEND", header, 0);
    deflateEnd(&stream);
    free(chunk);
    return true;
}
