/* Inputs that are named by an http or https URL. */
#pragma once

#include "exec/transfer/copy.h"

/* Has curl put it in the scratch directory, under the last part of its path. `environment` is the
 * job's, whose proxy and certificates curl then uses. */
void url_fetch(Copier *copier, const char *url, char **environment);
