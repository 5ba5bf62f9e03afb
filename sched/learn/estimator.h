/* Learns how much memory an owner's commands need from the peaks of earlier, like commands.
 * It does no I/O: the caller stores what it is handed and gives it back after a restart. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct Estimator Estimator;

/* A record has changed, or has been dropped if `record` is NULL. Both are a stored format. */
typedef void (*EstimatorSave)(const char *key, const char *record, void *data);

/* `save` may be NULL. Memory stays bounded, however many commands it sees. */
Estimator *estimator_new(EstimatorSave save, void *data);
void estimator_free(Estimator *estimator);
void estimator_restore(Estimator *estimator, const char *key, const char *record);

/* `command` is a shell command line or script. Gives the MiB to request, or 0 if nothing like it
 * has been seen. */
gint64 estimator_predict(Estimator *estimator, uid_t owner, const char *command);

/* The true peak of a run that went to its end. */
void estimator_observe(Estimator *estimator, uid_t owner, const char *command, gint64 peak_mib);

/* The thousandths of its limit that a run used, on average over its time. 0 is not known. */
guint estimator_used_share(Estimator *estimator, uid_t owner, const char *command);
/* After estimator_observe(). */
void estimator_observe_share(Estimator *estimator, uid_t owner, const char *command, guint share);

/* The next size for a job that has outgrown `provisioned_mib` and uses `used_mib`. */
gint64 estimator_grown(gint64 provisioned_mib, gint64 used_mib);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Estimator, estimator_free)
