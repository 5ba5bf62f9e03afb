/* The daemon's way to start the zygote. */
#pragma once

/* Started with this as argv[0], a program turns into the zygote. Whoever starts one must take the
 * name from here, which makes the linker keep the zygote: a program without it would run its main()
 * again, and start another. */
extern const char zygote_name[];
