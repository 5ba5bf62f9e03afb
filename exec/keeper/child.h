/* Starting a child that will soon exec(), without the cost of copying the keeper. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define CHILD_STACK_BYTES 131072

typedef struct Child Child;

/* It must last until the child has called exec() or ended. */
struct Child {
    void (*run)(const Child *child); /* never returns */
    const void *data;
    int cgroup; /* the directory of a v2 cgroup to be born in, or -1 */
    /* Lets it run in the keeper's memory, while the keeper runs too. It then has errno to itself,
     * and CHILD_STACK_BYTES of stack, and may neither allocate nor take a lock. */
    bool may_share;
    bool is_in_cgroup; /* set for `run` */
};

/* Returns as fork() does to a parent. Only one child at a time may share. */
pid_t child_start(Child *child);
