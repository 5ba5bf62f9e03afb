/* A keeper's life. It supervises one run at a time, and is used again while its first daemon lives,
 * which saves a short job one fork. A later daemon reaches it through a socket of its own. */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "exec/keeper/run.h"
#include "exec/shortage.h"

static void lose_daemon(Keeper *keeper)
{
    close(keeper->daemon);
    keeper->daemon = -1;
    keeper->is_spent = true;
}

/* False if the daemon is gone. */
static bool receive(Keeper *keeper, void *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = read(keeper->daemon, (char *)buffer + done, size - done);

        if (count <= 0) {
            lose_daemon(keeper);
            return false;
        }
        done += (size_t)count;
    }
    return true;
}

int keeper_socket(const Keeper *keeper)
{
    return keeper->daemon >= 0 ? keeper->daemon : keeper->listener;
}

bool keeper_hear(Keeper *keeper, Order *order)
{
    if (keeper->daemon >= 0)
        return receive(keeper, order, sizeof *order);
    keeper->daemon = accept(keeper->listener, NULL, NULL);
    return false;
}

bool keeper_take_signals(Keeper *keeper)
{
    struct signalfd_siginfo signals[3];
    ssize_t size = read(keeper->signals, signals, sizeof signals);
    bool must_end = false;

    for (ssize_t i = 0; i < size / (ssize_t)sizeof *signals; i++) {
        keeper->parks_for_shutdown |= signals[i].ssi_signo == SIGPWR;
        must_end |= signals[i].ssi_signo != SIGCHLD;
    }
    keeper->is_spent |= must_end;
    return must_end;
}

/* A report is far smaller than a socket's buffer, so the kernel takes all of it or none. */
bool keeper_send(Keeper *keeper, const Report *report, int flags)
{
    return keeper->daemon >= 0 &&
           send(keeper->daemon, report, sizeof *report, flags | MSG_NOSIGNAL) == sizeof *report;
}

static bool listen_for_daemons(Keeper *keeper)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    /* The time makes the name unique though pids are reused. */
    snprintf(keeper->socket_path, sizeof keeper->socket_path, KEEPERS_FOLDER "/%d-%" PRId64,
             getpid(), clock_us(CLOCK_BOOTTIME));
    memcpy(address.sun_path, keeper->socket_path, sizeof keeper->socket_path);
    keeper->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    return bind(keeper->listener, (struct sockaddr *)&address, sizeof address) == 0 &&
           listen(keeper->listener, 8) == 0;
}

static bool set_up(Keeper *keeper)
{
    sigset_t signals;
    char adjustment[16];

    setsid();
    prctl(PR_SET_NAME, ZYGOTE_NAME);
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGPWR);
    keeper->signals = signalfd(-1, &signals, SFD_NONBLOCK);
    keeper->setup = mmap(NULL, sizeof(Report) + sizeof(bool), PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    keeper->starts_jvm = (bool *)(keeper->setup + 1);
    sysfile_read(AT_FDCWD, "/proc/self/oom_score_adj", adjustment, sizeof adjustment);
    keeper->has_oom_advantage = adjustment[0] == '-';
    for (unsigned resource = 0; resource < RLIM_NLIMITS; resource++)
        getrlimit(resource, &keeper->rlimits[resource]);
    return keeper->signals >= 0 && keeper->setup != MAP_FAILED &&
           prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 && listen_for_daemons(keeper);
}

static char *take_string(char **at)
{
    char *string = *at;

    *at += strlen(string) + 1;
    return string;
}

static char **take_strings(char **at, uint32_t count)
{
    char **strings = must_resize(NULL, count + 1, sizeof(char *));

    for (uint32_t i = 0; i < count; i++)
        strings[i] = take_string(at);
    strings[count] = NULL;
    return strings;
}

static Transfer take_transfer(char **at, const Plan *plan)
{
    Transfer transfer = {.directory = plan->directory,
                         .program = plan->argv[0],
                         .in = plan->in,
                         .out = plan->out,
                         .err = plan->err,
                         .environment = plan->environment,
                         .rules = plan->head->transfer};

    transfer.inputs = take_string(at);
    transfer.outputs = take_string(at);
    transfer.remaps = take_string(at);
    transfer.destination = take_string(at);
    transfer.scratch = take_string(at);
    transfer.saved = take_string(at);
    return transfer;
}

static Plan unpack(PlanHead *head, size_t bytes)
{
    Plan plan = {.head = head, .bytes = bytes, .groups = (gid_t *)(head + 1)};
    char *at = (char *)(plan.groups + head->group_count);

    plan.directory = take_string(&at);
    plan.in = take_string(&at);
    plan.out = take_string(&at);
    plan.err = take_string(&at);
    plan.caller = take_string(&at);
    plan.argv = take_strings(&at, head->argument_count);
    plan.environment = take_strings(&at, head->variable_count);
    if (head->transfer.is_wanted)
        plan.transfer = take_transfer(&at, &plan);
    plan.container = take_strings(&at, head->container_count);
    plan.needed = take_strings(&at, head->needed_count);
    return plan;
}

static void plan_clear(Plan *plan)
{
    free(plan->container);
    free(plan->needed);
    free(plan->argv);
    free(plan->environment);
}

static void launch(Keeper *keeper, const Order *order)
{
    PlanHead *head = must_resize(NULL, order->plan_bytes, 1);

    if (receive(keeper, head, order->plan_bytes)) {
        Plan plan = unpack(head, order->plan_bytes);

        run_execute(keeper, order, &plan);
        plan_clear(&plan);
    }
    free(head);
}

static void revive(Keeper *keeper, const Order *order)
{
    Revival revival;
    size_t bytes;

    if (!receive(keeper, &revival, sizeof revival))
        return;
    PlanHead *head = park_read_plan(order->run, &bytes);
    Plan plan = head ? unpack(head, bytes) : (Plan){0};
    if (!head || !run_revive(keeper, order, &plan, &revival))
        reap_orphans(keeper, order);
    plan_clear(&plan);
    free(head);
}

/* False if it is told to end instead. */
static bool await_order(Keeper *keeper, Order *order)
{
    struct pollfd sources[] = {{keeper->daemon, POLLIN, 0}, {keeper->signals, POLLIN, 0}};

    while (poll(sources, 2, -1) <= 0 || sources[1].revents) {
        if (keeper_take_signals(keeper))
            return false;
    }
    return receive(keeper, order, sizeof *order);
}

void keeper_serve(int daemon, int idle_watcher)
{
    Keeper keeper = {.daemon = daemon, .idle_watcher = idle_watcher};
    int failure = set_up(&keeper) ? 0 : errno;
    Order order;

    /* Other orders are late ones, for the run before. */
    while (!keeper.is_spent && await_order(&keeper, &order)) {
        /* The daemon finds another keeper. */
        if (failure && order.kind == ORDER_REVIVE)
            break;
        if (failure) {
            Report report = report_new();

            report_explain(&report, order.kind == ORDER_REAP_ORPHANS ? END_LOST : END_SETUP_FAILED,
                           failure, "cannot set up a keeper in the state directory");
            report_note_shortage(&report);
            report_end(&report);
            /* The daemon finds another keeper to reap orphans if it gets no answer. */
            if (order.kind != ORDER_REAP_ORPHANS || !is_shortage(failure))
                keeper_send(&keeper, &report, 0);
            break;
        }
        if (order.kind == ORDER_LAUNCH)
            launch(&keeper, &order);
        else if (order.kind == ORDER_REVIVE)
            revive(&keeper, &order);
        else if (order.kind == ORDER_REAP_ORPHANS)
            reap_orphans(&keeper, &order);
    }
    unlink(keeper.socket_path);
    _exit(0);
}
