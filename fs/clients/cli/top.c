/* `jobfs top`: redraws a frame until q is pressed, and leaves the terminal as it found it. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "conf/backport.h"
#include "conf/refusal.h"
#include "fs/clients/cli/client.h"
#include "fs/clients/cli/frame.h"
#include "fs/common/command.h"

#define REDRAW_US G_USEC_PER_SEC
#define ENTER_SCREEN "\033[?1049h\033[?25l"
#define LEAVE_SCREEN "\033[?25h\033[?1049l"

typedef struct {
    struct termios saved;
    bool has_keyboard;
    int signals;
} Screen;

static void show(const char *text)
{
    fputs(text, stdout);
    fflush(stdout);
}

static void screen_enter(Screen *screen)
{
    screen->has_keyboard = tcgetattr(STDIN_FILENO, &screen->saved) == 0;
    if (screen->has_keyboard) {
        struct termios by_key = screen->saved;
        by_key.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        tcsetattr(STDIN_FILENO, TCSANOW, &by_key);
    }
    show(ENTER_SCREEN);
}

static void screen_leave(const Screen *screen)
{
    show(LEAVE_SCREEN);
    if (screen->has_keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, &screen->saved);
}

static int open_signals(void)
{
    static const int handled[] = {SIGINT, SIGTERM, SIGHUP, SIGTSTP, SIGWINCH};
    sigset_t set;

    sigemptyset(&set);
    for (guint i = 0; i < G_N_ELEMENTS(handled); i++)
        sigaddset(&set, handled[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, SFD_CLOEXEC);
}

/* Returns whether to draw again. */
static bool rest(Screen *screen, gint64 pause_us)
{
    struct pollfd sources[] = {{screen->signals, POLLIN, 0},
                               {screen->has_keyboard ? STDIN_FILENO : -1, POLLIN, 0}};
    struct signalfd_siginfo caught;
    char key;

    poll(sources, G_N_ELEMENTS(sources), (int)(pause_us / 1000));
    if (sources[1].revents)
        return read(STDIN_FILENO, &key, 1) == 1 && g_ascii_tolower(key) != 'q';
    if (!sources[0].revents || read(screen->signals, &caught, sizeof caught) < 0)
        return true;
    if (caught.ssi_signo == SIGTSTP) {
        screen_leave(screen);
        raise(SIGSTOP);
        screen_enter(screen);
    }
    return caught.ssi_signo == SIGTSTP || caught.ssi_signo == SIGWINCH;
}

/* Overwrites the last frame rather than clearing it first, which would flicker. */
static int draw(const char *tree, GError **error)
{
    g_autoptr(GString) frame = g_string_new("\033[H");
    TerminalSize size = terminal_size(STDOUT_FILENO);

    /* Text in the last column or a newline in the last row would scroll. */
    int result = frame_print(tree, (TerminalSize){size.columns - 1, size.rows - 1}, frame, error);
    if (result == 0) {
        string_replace(frame, "\n", "\033[K\n");
        show(g_string_append(frame, "\033[J")->str);
    }
    return result;
}

static int watch(const char *tree, GError **error)
{
    Screen screen = {.signals = open_signals()};
    gint64 started_us;
    int result;

    if (screen.signals < 0)
        return refuse_errno(error, "signalfd");
    screen_enter(&screen);
    do {
        started_us = g_get_monotonic_time();
        result = draw(tree, error);
    } while (result == 0 && rest(&screen, terminal_pause_us(started_us, REDRAW_US)));
    screen_leave(&screen);
    close(screen.signals);
    return result;
}

static int print_once(const char *tree, GError **error)
{
    g_autoptr(GString) frame = g_string_new(NULL);
    int result = frame_print(tree, (TerminalSize){G_MAXUINT, G_MAXUINT}, frame, error);

    show(frame->str);
    return result;
}

static int top_main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *tree = NULL;

    if (!command_parse(NULL, 0, &argc, &argv))
        return EXIT_USAGE;
    if (client_find_tree(&tree, &error) < 0 ||
        (isatty(STDOUT_FILENO) ? watch : print_once)(tree, &error) < 0)
        return command_fail(error);
    return 0;
}

COMMAND(top_main, "top", "", "Shows running and held jobs and their memory, live. q quits.")
