/* The tree's machine, as the one node of a Slurm cluster. */
#pragma once

#include <glib.h>

typedef struct {
    char *name;
    const char *state; /* idle, mixed, allocated, draining or drained */
    gint64 cpus;
    gint64 cpus_claimed;
    gint64 memory_mib;
    gint64 memory_claimed_mib;
    gint64 gpus;
    gint64 gpus_claimed;
    char *gres;
    const char *partition; /* any name is accepted, so this is the one that was asked about */
} SlurmNode;

int slurm_node_read(const char *tree, SlurmNode *node, GError **error);
void slurm_node_clear(SlurmNode *node);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SlurmNode, slurm_node_clear)
