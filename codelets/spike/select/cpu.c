/* SPDX-License-Identifier: BSD-3-Clause */
/* Joining and thinning lists of spikes on a core. */
#include "codelets/spike/select/formula.h"
#include "codelets/spike/select/operands.h"

#include <string.h>

CRUX_CPU_FUNCTION(spike_select_cpu) {
    const crux_view ranges = task->operand[SELECT_RANGES];
    int64_t *kept = select_make_room(task).data, length = 1;
    if (!kept) return;
    for (const crux_view *list = task->operand + SELECT_LISTS; list < task->operand + task->operands; list++) {
        const int64_t *word = list->data, end = list->rows;
        if (!ranges.data && end > 1) {
            memcpy(kept + length, word + 1, (size_t)(end - 1) * sizeof *word);
            length += end - 1;
            continue;
        }
        for (int64_t i = 1; i < end; i++) {
            kept[length] = word[i];
            length += select_keeps(word[i], ranges.data, ranges.rows);
        }
    }
    kept[0] = length;
    crux_task_resize(task, SELECT_KEPT, length > 1 ? length : 0);
}
