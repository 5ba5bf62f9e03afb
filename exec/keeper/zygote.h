/* The daemon's end of the zygote's socket. */
#pragma once

#include <stdbool.h>

/* Asks for a keeper that takes its orders from `socket`. False with errno set, which is EAGAIN
 * while the zygote is behind. */
bool zygote_request_keeper(int zygote, int socket);
