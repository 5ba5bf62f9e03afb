/* Where poll() tells nothing, as over sshfs, wait/ seems ready, and so stuck/ is never read. */
#include "fs/clients/cli/follow_stuck.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "conf/refusal.h"
#include "conf/text.h"
#include "exec/userfile.h"

/* Each counts against the user's limit on waiters. */
#define FOLLOWED_MAX 64
#define CULPRITS_NAMED_MAX 10

typedef struct {
    const char *tree;
    const char *const *unopened;           /* the selectors that have yet to be opened in stuck/ */
    struct pollfd files[1 + FOLLOWED_MAX]; /* the first is of wait/ */
    GString *partial[1 + FOLLOWED_MAX];
    GHashTable *named;
} Follower;

static void close_file(struct pollfd *file)
{
    if (file->fd >= 0)
        close(file->fd);
    file->fd = -1;
}

/* A line is JOB CULPRIT REASON. Many jobs may wait behind one, which is named once. */
static void tell(Follower *follower, const char *line)
{
    g_auto(GStrv) words = g_strsplit(line, " ", 3);
    g_autofree char *tree = text_safe(follower->tree);

    if (g_strv_length(words) < 3 || g_hash_table_size(follower->named) > CULPRITS_NAMED_MAX ||
        !g_hash_table_add(follower->named, g_strdup(words[1])))
        return;
    fputs(isatty(STDERR_FILENO) ? "\r\033[Kjobfs: " : "jobfs: ", stderr);
    if (g_hash_table_size(follower->named) > CULPRITS_NAMED_MAX)
        fprintf(stderr, "more jobs need a person; see %s/queue\n", tree);
    else if (strcmp(words[0], words[1]) == 0)
        fprintf(stderr, "%s needs a person (see %s/jobs/%s/why): %s\n", words[1], tree, words[1],
                words[2]);
    else
        fprintf(stderr, "%s waits for %s, which needs a person (see %s/jobs/%s/why): %s\n",
                words[0], words[1], tree, words[1], words[2]);
}

static void read_stuck(Follower *follower, guint index)
{
    GString *text = follower->partial[index];
    char buffer[65536];
    ssize_t length = read(follower->files[index].fd, buffer, sizeof buffer);

    g_string_append_len(text, buffer, MAX(length, 0));
    for (char *end; (end = strchr(text->str, '\n')); g_string_erase(text, 0, end + 1 - text->str)) {
        *end = '\0';
        tell(follower, text->str);
    }
    if (length <= 0 || g_hash_table_size(follower->named) > CULPRITS_NAMED_MAX)
        close_file(&follower->files[index]);
}

static int open_more(Follower *follower, GError **error)
{
    for (guint i = 1; i <= FOLLOWED_MAX && *follower->unopened; i++) {
        if (follower->files[i].fd >= 0)
            continue;
        g_autofree char *path =
            g_build_filename(follower->tree, "stuck", *follower->unopened++, NULL);
        follower->files[i].fd = open(path, O_RDONLY | O_CLOEXEC);
        if (follower->files[i].fd < 0)
            return refuse_errno(error, "%s", path);
    }
    return 0;
}

/* Until the file of wait/ has its answer. One that has it already needs none of stuck/. */
static int follow(Follower *follower, bool returns_if_stuck, GError **error)
{
    if (poll(follower->files, 1, 0) > 0)
        return 0;
    for (;;) {
        int result = open_more(follower, returns_if_stuck ? error : NULL);
        if (result < 0 && returns_if_stuck)
            return result;
        if (TEMP_FAILURE_RETRY(poll(follower->files, 1 + FOLLOWED_MAX, -1)) < 0 ||
            poll(follower->files, 1, 0) > 0)
            return 0;
        for (guint i = 1; i <= FOLLOWED_MAX; i++)
            if (follower->files[i].revents)
                read_stuck(follower, i);
        if (returns_if_stuck && g_hash_table_size(follower->named) > 0)
            return FOLLOW_STUCK;
    }
}

int follow_waits(const char *tree, const char *const *selectors, bool returns_if_stuck,
                 GString *states, GError **error)
{
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Follower follower = {tree, selectors, .named = named};
    int result = 0;

    for (guint i = 0; i <= FOLLOWED_MAX; i++) {
        follower.files[i] = (struct pollfd){-1, POLLIN, 0};
        follower.partial[i] = g_string_new(NULL);
    }
    for (; result == 0 && *selectors; selectors++) {
        g_autofree char *path = g_build_filename(tree, "wait", *selectors, NULL);
        follower.files[0].fd = open(path, O_RDONLY | O_CLOEXEC);
        result = follower.files[0].fd < 0 ? refuse_errno(error, "%s", path)
                                          : follow(&follower, returns_if_stuck, error);
        if (result == 0)
            result = user_file_slurp(follower.files[0].fd, path, G_MAXSSIZE, states, error);
        close_file(&follower.files[0]);
    }
    for (guint i = 0; i <= FOLLOWED_MAX; i++) {
        close_file(&follower.files[i]);
        g_string_free(follower.partial[i], TRUE);
    }
    return result;
}
