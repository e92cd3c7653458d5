/* SPDX-License-Identifier: BSD-3-Clause */
/* The files of the board are `claim.I`, `done.I` and `failed.I` for member I, `rank.R` while rank R works, and
 * `go.TOKEN` until the batch is to stop. What another rank waits for is said by removing a file, since that works on a
 * full disk. A rank starts with every R-th member, so claims seldom collide, and then takes from the end of the list.
 */
#include "apps/common/batch/board.h"

#include "base/size.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define BOARD_FOLDER ".crux-board"

enum { NAME_SIZE = 48 };
#define NAME(kind, number) name_of((char[NAME_SIZE]){0}, kind, number)

struct crux_board {
    const char *path;
    int folder, rank, ranks;
    int64_t token; /* Tells this run's board from a killed run's on a disk that the ranks do not share. */
    int64_t count; /* Of all members. */
    bool *open;    /* For each member: wanted, and not known to be claimed. */
    bool *mine;    /* For each member: of the share of this rank. */
    int64_t own;   /* The next member to look at for that share. */
    int64_t last;  /* The next to look at among the others'. */
};

static const char *name_of(char name[NAME_SIZE], const char *kind, int64_t number) {
    snprintf(name, NAME_SIZE, "%s.%lld", kind, (long long)number);
    return name;
}

/* False, with errno, if it exists or cannot be made. */
static bool create(const crux_board *board, const char *name, const char *text) {
    const int file = openat(board->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0) return false;
    if (text) (void)!write(file, text, strlen(text));
    close(file);
    return true;
}

/* Calls `visit` with each name. */
static void walk(crux_board *board, void (*visit)(crux_board *board, const char *name, void *data), void *data) {
    const int again = openat(board->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = again >= 0 ? fdopendir(again) : NULL;
    if (!listing && again >= 0) close(again);
    if (!listing) return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (entry->d_name[0] != '.') visit(board, entry->d_name, data);
    closedir(listing);
}

static void remove_file(crux_board *board, const char *name, void *data) {
    (void)data;
    unlinkat(board->folder, name, 0);
}

static crux_status cannot_write(const crux_board *board) {
    return CRUX_FAIL(CRUX_ERR_IO, "cannot write in %s: %s", board->path, strerror(errno));
}

static int open_folder(const char *path) { return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC); }

/* Rank 0 holds the lock of the output folder, so whatever lies here is a killed run's. */
static crux_status set_up(crux_board *board) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    board->token = 1000000000LL * now.tv_sec + now.tv_nsec;
    if (mkdir(board->path, 0777) != 0 && errno != EEXIST) return cannot_write(board);
    board->folder = open_folder(board->path);
    if (board->folder < 0) return cannot_write(board);
    walk(board, remove_file, NULL);
    return create(board, NAME("go", board->token), NULL) ? CRUX_OK : cannot_write(board);
}

static crux_status join(crux_board *board) {
    if (board->folder < 0) board->folder = open_folder(board->path);
    if (board->folder < 0 || crux_board_stopped(board))
        return CRUX_FAIL(CRUX_ERR_INPUT,
                         "rank %d does not see rank 0's %s; a batch needs an output folder that all its ranks share",
                         board->rank, board->path);
    return create(board, NAME("rank", board->rank), NULL) ? CRUX_OK : cannot_write(board);
}

static crux_status make(crux_board **made, crux_run *run, const bool *wanted, int64_t count) {
    crux_board *board = *made = crux_allocate(1, sizeof *board);
    if (!board) return CRUX_ERR_MEMORY;
    *board = (crux_board){.path = crux_run_file(run, BOARD_FOLDER),
                          .folder = -1,
                          .rank = run->rank,
                          .ranks = crux_group_size(run->group),
                          .count = count,
                          .open = crux_allocate(count, sizeof(bool)),
                          .mine = crux_allocate(count, sizeof(bool)),
                          .last = count - 1};
    if (!board->open || !board->mine) return CRUX_ERR_MEMORY;
    for (int64_t i = 0, turn = 0; i < count; i++) {
        board->open[i] = wanted[i];
        board->mine[i] = wanted[i] && turn++ % board->ranks == board->rank;
    }
    return run->rank == 0 ? set_up(board) : CRUX_OK;
}

crux_status crux_board_open(crux_board **board, crux_run *run, const bool *wanted, int64_t count) {
    const crux_status status = crux_run_agree(run, make(board, run, wanted, count));
    if (status != CRUX_OK || !*board) return status;
    crux_group_broadcast(run->group, 0, &(*board)->token, sizeof(*board)->token);
    return crux_run_agree(run, join(*board));
}

void crux_board_close(crux_board **board) {
    crux_board *b = *board;
    if (!b) return;
    if (b->folder >= 0 && b->rank == 0) {
        walk(b, remove_file, NULL);
        rmdir(b->path);
    }
    if (b->folder >= 0) close(b->folder);
    free(b->open);
    free(b->mine);
    free(b);
    *board = NULL;
}

/* ---- Claims ---- */

static bool is_kind(const char *name, const char *kind, int64_t *number) {
    const size_t length = strlen(kind);
    if (strncmp(name, kind, length) != 0 || name[length] != '.') return false;
    *number = strtoll(name + length + 1, NULL, 10);
    return true;
}

static void note_claim(crux_board *board, const char *name, void *data) {
    (void)data;
    int64_t index = 0;
    if (is_kind(name, "claim", &index) && index >= 0 && index < board->count) board->open[index] = false;
}

static int64_t next_open(crux_board *board, bool steal) {
    while (board->own < board->count && !(board->mine[board->own] && board->open[board->own])) board->own++;
    if (board->own < board->count) return board->own;
    while (board->last >= 0 && !board->open[board->last]) board->last--;
    return steal ? board->last : -1;
}

crux_status crux_board_claim(crux_board *board, bool steal, int64_t *index) {
    while ((*index = next_open(board, steal)) >= 0) {
        board->open[*index] = false;
        if (create(board, NAME("claim", *index), NULL)) break;
        if (errno != EEXIST) return cannot_write(board);
        walk(board, note_claim, NULL); /* One listing spares a try for each of the others' claims. */
    }
    return CRUX_OK;
}

void crux_board_post(crux_board *board, int64_t index, const char *failure) {
    create(board, NAME(failure ? "failed" : "done", index), failure);
}

char *crux_board_failure(const crux_board *board, int64_t index) {
    const int file = openat(board->folder, NAME("failed", index), O_RDONLY | O_CLOEXEC);
    if (file < 0) return NULL;
    char message[CRUX_MESSAGE_SIZE] = "";
    const ssize_t length = read(file, message, sizeof message - 1);
    close(file);
    return strdup(length > 0 ? message : "it failed, and the reason could not be written; is the disk full?");
}

/* ---- The state of the whole ---- */

void crux_board_leave(crux_board *board) { unlinkat(board->folder, NAME("rank", board->rank), 0); }

void crux_board_stop(crux_board *board) { unlinkat(board->folder, NAME("go", board->token), 0); }

/* Opening a file asks the server, where stat() could answer from a cache. */
bool crux_board_stopped(const crux_board *board) {
    const int file = openat(board->folder, NAME("go", board->token), O_RDONLY | O_CLOEXEC);
    if (file >= 0) close(file);
    return file < 0 && (errno == ENOENT || errno == ESTALE);
}

static void count_file(crux_board *board, const char *name, void *data) {
    (void)board;
    crux_board_tally *tally = data;
    int64_t number = 0;
    tally->done += is_kind(name, "done", &number);
    tally->failed += is_kind(name, "failed", &number);
    tally->working += is_kind(name, "rank", &number);
}

crux_board_tally crux_board_count(crux_board *board) {
    crux_board_tally tally = {0};
    walk(board, count_file, &tally);
    return tally;
}
