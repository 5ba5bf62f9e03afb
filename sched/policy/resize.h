/* Changes what a running job has to what it requests. */
#pragma once

#include "sched/core/model.h"

/* EBUSY, with nothing changed, if that cannot be done in place. */
int resize_to_request(Job *job, GError **error);
/* How that is done on this machine. */
int resize_in_place(Job *job, gint64 wanted, GError **error);
