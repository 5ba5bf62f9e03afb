#include "exec/transfer/url.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "conf/refusal.h"
#include "exec/transfer.h"

static void end_with_transfer_child(gpointer unused G_GNUC_UNUSED)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* An https URL may lead only to others. A server that is silent for five minutes is given up. */
static int run_curl(const char *url, const char *target, char **environment, GError **error)
{
    const char *redirects = strcmp(g_uri_peek_scheme(url), "https") == 0 ? "=https" : "=http,https";
    g_autofree char *curl = g_find_program_in_path("curl");
    const char *argv[] = {curl,
                          "--disable",
                          "--fail",
                          "--silent",
                          "--show-error",
                          "--globoff",
                          "--location",
                          "--proto-redir",
                          redirects,
                          "--speed-limit",
                          "1",
                          "--speed-time",
                          "300",
                          "--output",
                          target,
                          "--url",
                          url,
                          NULL};
    g_autoptr(GError) failure = NULL;
    g_autofree char *complaint = NULL;
    int status;

    if (!curl)
        return refuse(error, ENOENT, "cannot fetch %.200s: curl is not installed", url);
    if (!g_spawn_sync(NULL, (char **)argv, environment, G_SPAWN_STDOUT_TO_DEV_NULL,
                      end_with_transfer_child, NULL, NULL, &complaint, &status, &failure))
        return refuse(error, EIO, "cannot fetch %.200s: %s", url, failure->message);
    if (status == 0)
        return 0;
    complaint[strcspn(complaint, "\n")] = '\0';
    return refuse(error, EIO, "cannot fetch %.200s: %s", url,
                  *complaint ? complaint : "curl was killed");
}

void url_fetch(Copier *copier, const char *url, char **environment)
{
    g_autofree char *name = transfer_url_name(url);
    g_autofree char *target = g_build_filename(copier->scratch, name, NULL);
    GError *failure = NULL;

    if (!*name) {
        refuse(&failure, EISDIR, "cannot fetch %.200s: it does not end in the name of a file", url);
    } else {
        unlink(target); /* an earlier input of that name may be read-only, or a symlink */
        run_curl(url, target, environment, &failure);
    }
    if (failure)
        copier_fail(copier, failure);
}
