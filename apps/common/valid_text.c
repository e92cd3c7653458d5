/* SPDX-License-Identifier: BSD-3-Clause */
/* Any bytes as valid UTF-8. */
#include "apps/common/valid_text.h"
#include "base/utf8.h"

#include <string.h>

size_t crux_valid_text(char *valid, const char *text) {
    static const char replacement[] = "\xef\xbf\xbd";
    size_t length = 0;
    while (*text) {
        uint32_t code;
        const int read = crux_utf8_decode(text, &code);
        const size_t written = read > 0 ? (size_t)read : sizeof replacement - 1;
        if (valid) memcpy(valid + length, read > 0 ? text : replacement, written);
        length += written;
        text += read > 0 ? read : 1;
    }
    if (valid) valid[length] = '\0';
    return length;
}
