/* What the handlers of FUSE's requests share. Rights are checked here and not by the kernel, whose
 * checks would stop the notifier at read-only files and make `rm -r` ask about each. */
#pragma once

#include "fs/tree/handle.h"

Tree *request_tree(fuse_req_t request);
Node *request_node(fuse_req_t request, fuse_ino_t inode);
Caller request_caller(fuse_req_t request);
Handle *request_handle(const struct fuse_file_info *file);
bool request_is_notifiers(fuse_req_t request);

/* False, with the request answered, if the node has gone. */
bool request_begin(fuse_req_t request, fuse_ino_t inode, Call *call);
/* Answers with `result`. If `error` is set, it becomes the caller's `error`, about `name` in the
 * call's node, or about the node itself if `name` is NULL. */
void request_end(fuse_req_t request, const Call *call, const char *name, int result,
                 const GError *error);

/* Hands the node to the kernel; with `file`, as the answer to a create. False if the kernel no
 * longer waits for it. */
bool request_reply_entry(fuse_req_t request, const Call *call, const struct fuse_file_info *file);
/* For the notifier. Takes the reference; NULL is ENOENT. */
void request_reply_to_notifier(fuse_req_t request, Node *node);

/* Each of these files fills in its handlers. */
void names_add_handlers(struct fuse_lowlevel_ops *ops);
void edits_add_handlers(struct fuse_lowlevel_ops *ops);
void io_add_handlers(struct fuse_lowlevel_ops *ops);
void listing_add_handlers(struct fuse_lowlevel_ops *ops);
