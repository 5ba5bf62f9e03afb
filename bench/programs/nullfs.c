/* nullfs DIR: the yardstick for reads. It mounts one file, `state`, that costs as little as a FUSE
 * file with live contents can: its name and attributes are cached, and only its text is not. */
#include <errno.h>
#include <fuse_lowlevel.h>
#include <stdio.h>
#include <string.h>

#define FILE_INODE 2
#define FOR_GOOD_S 1e9

static const char text[] = "idle\n";

static struct stat status_of(fuse_ino_t inode)
{
    return (struct stat){.st_ino = inode,
                         .st_mode = inode == FILE_INODE ? S_IFREG | 0444 : S_IFDIR | 0555,
                         .st_nlink = 1,
                         .st_size = sizeof text - 1};
}

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    struct fuse_entry_param entry = {.ino = FILE_INODE,
                                     .attr = status_of(FILE_INODE),
                                     .attr_timeout = FOR_GOOD_S,
                                     .entry_timeout = FOR_GOOD_S};

    if (parent == FUSE_ROOT_ID && strcmp(name, "state") == 0)
        fuse_reply_entry(request, &entry);
    else
        fuse_reply_err(request, ENOENT);
}

static void on_getattr(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
    struct stat status = status_of(inode);

    (void)file;
    fuse_reply_attr(request, &status, FOR_GOOD_S);
}

static void on_open(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
    (void)inode;
    file->direct_io = 1;
    fuse_reply_open(request, file);
}

static void on_read(fuse_req_t request, fuse_ino_t inode, size_t size, off_t offset,
                    struct fuse_file_info *file)
{
    const char *rest = text + strnlen(text, (size_t)offset);

    (void)inode;
    (void)file;
    fuse_reply_buf(request, rest, strnlen(rest, size));
}

int main(int argc, char **argv)
{
    const struct fuse_lowlevel_ops ops = {
        .lookup = on_lookup, .getattr = on_getattr, .open = on_open, .read = on_read};
    struct fuse_args arguments = FUSE_ARGS_INIT(1, argv);

    if (argc != 2) {
        fputs("usage: nullfs DIR\n", stderr);
        return 2;
    }

    struct fuse_session *session = fuse_session_new(&arguments, &ops, sizeof ops, NULL);
    if (!session || fuse_session_mount(session, argv[1]) != 0 || fuse_daemonize(0) != 0)
        return 1;
    return fuse_session_loop(session) != 0;
}
