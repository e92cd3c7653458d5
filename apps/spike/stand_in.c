/* SPDX-License-Identifier: BSD-3-Clause */
/* A message's neurons are found in the first window and kept. Each range of them then gets its expected number of
 * spikes, with the fraction carried on, at random neurons and steps. */
#include "apps/spike/stand_in.h"

#include "apps/spike/model/source.h"
#include "base/size.h"

#include <crux/device/spike_layout.h>
#include <stdlib.h>

struct voice {
    bool found;
    struct spike_set neurons; /* Those that have a rate. */
    double owed;              /* The fraction of a spike. */
};

struct spike_stand_in {
    const crux_spike_model *model;
    const struct spike_placement *placement;
    struct spike_set for_rank, for_any; /* The sources that a parcel holds, and those that an all-gather does. */
    int64_t voices;
    struct voice *voice;
    int64_t *word, room;
    uint64_t state;
};

crux_status spike_stand_in_create(struct spike_stand_in **created, const crux_spike_model *model,
                                  const struct spike_placement *placement, int rank, int64_t messages) {
    struct spike_stand_in *s = *created = crux_allocate(1, sizeof *s);
    if (!s) return CRUX_ERR_MEMORY;
    *s = (struct spike_stand_in){model, placement, .voice = crux_allocate(messages, sizeof *s->voice)};
    if (!s->voice) return CRUX_ERR_MEMORY;
    s->voices = messages;
    CRUX_TRY(spike_find_sources(model, placement, rank, &s->for_rank));
    return spike_find_sources(model, placement, SPIKE_ANY_RANK, &s->for_any);
}

void spike_stand_in_destroy(struct spike_stand_in **address) {
    struct spike_stand_in *s = *address;
    if (!s) return;
    for (int64_t i = 0; i < s->voices; i++) free(s->voice[i].neurons.range);
    free(s->voice);
    free(s->word);
    free(s->for_rank.range);
    free(s->for_any.range);
    free(s);
    *address = NULL;
}

static double spikes_a_step(const crux_spike_model *model, struct spike_selection range) {
    return model->source->origin[range.population].full_rate * model->h_ms / 1000 * (double)spike_size(range);
}

static crux_status add_speakers(const struct spike_stand_in *s, struct spike_selection range, struct spike_speakers who,
                                struct spike_set *neurons) {
    const struct spike_gathering *gathering = who.gathering;
    if (!gathering) return spike_set_add(neurons, spike_part_on(s->placement, range, who.first));
    const int members = gathering->members.count;
    for (int first = who.first; first < members; first += who.period)
        for (int place = first; place < first + who.count && place < members; place++)
            if (place != gathering->place)
                CRUX_TRY(spike_set_add(neurons, spike_part_on(s->placement, range, spike_member(gathering, place))));
    return CRUX_OK;
}

static crux_status find_neurons(const struct spike_stand_in *s, struct spike_speakers who, struct voice *voice) {
    const struct spike_set *sources = who.gathering ? &s->for_any : &s->for_rank;
    for (int64_t i = 0; i < sources->count; i++)
        if (spikes_a_step(s->model, sources->range[i]) > 0)
            CRUX_TRY(add_speakers(s, sources->range[i], who, &voice->neurons));
    voice->found = true;
    return CRUX_OK;
}

/* The top bits of Knuth's congruential generator, below `bound`. No result depends on these draws. */
static int64_t draw_below(uint64_t *state, int64_t bound) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int64_t)((double)(int64_t)(*state >> 16) * 0x1p-48 * (double)bound);
}

crux_status spike_stand_in_speak(struct spike_stand_in *s, int64_t message, struct spike_speakers speakers,
                                 int64_t first_step, int64_t steps, crux_buffer *list) {
    struct voice *voice = &s->voice[message];
    if (!voice->found) CRUX_TRY(find_neurons(s, speakers, voice));
    int64_t length = 1;
    for (int64_t i = 0; i < voice->neurons.count; i++) {
        const struct spike_selection range = voice->neurons.range[i];
        const int64_t first_id = spike_first_id(s->model, range), size = spike_size(range);
        voice->owed += fmin(spikes_a_step(s->model, range), (double)size) * (double)steps;
        const int64_t spikes = (int64_t)voice->owed;
        voice->owed -= (double)spikes;
        if (!crux_reserve(&s->word, &s->room, length + spikes, sizeof *s->word)) return CRUX_ERR_MEMORY;
        for (const int64_t end = length + spikes; length < end; length++) {
            const int64_t id = first_id + draw_below(&s->state, size);
            s->word[length] = crux_spike_word(id, first_step + draw_below(&s->state, steps), 1);
        }
    }
    if (length == 1) return CRUX_OK;
    s->word[0] = length;
    return crux_buffer_set(list, s->word, length);
}
