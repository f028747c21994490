#include "loadtest/bench/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/clock.h"
#include "loadtest/rig/process.h"

static void find_processor(bench_machine *machine)
{
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (file == NULL)
        return;
    char line[256];
    while (fgets(line, sizeof line, file) != NULL)
        if (sscanf(line, "model name : %127[^\n]", machine->processor) == 1)
            break;
    fclose(file);
}

static void time_the_disk(bench_machine *machine, rig *r)
{
    enum {
        SYNCS = 30
    };
    char page[4096];
    memset(page, 'x', sizeof page);
    int file = open(rig_path(r, "sync"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    int64_t started = clock_now();
    for (int i = 0; i < SYNCS; i++)
        if (file < 0 || write(file, page, sizeof page) < 0 || fdatasync(file) != 0)
            rig_fail("cannot write in %s: %s", rig_folder(r), strerror(errno));
    machine->sync_ms = (double)(clock_now() - started) / NS_PER_MS / SYNCS;
    struct statfs disk;
    machine->scratch_in_memory = fstatfs(file, &disk) == 0 && disk.f_type == TMPFS_MAGIC;
    close(file);
}

bench_machine bench_machine_survey(void)
{
    bench_machine machine = {.processor = "an unnamed processor", .redis = "?"};
    find_processor(&machine);
    cpu_set_t usable;
    if (sched_getaffinity(0, sizeof usable, &usable) == 0)
        machine.cores = CPU_COUNT(&usable);
    machine.memory_gb = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE) / 1e9;
    struct utsname names;
    uname(&names);
    snprintf(machine.system, sizeof machine.system, "%s %s %s", names.sysname, names.release,
             names.machine);

    rig *r = rig_open();
    sscanf(rig_run(r, RIG_LIST("redis-server", "--version"), NULL).output, "%*[^=]=%31s",
           machine.redis);
    time_the_disk(&machine, r);
    rig_close(r);
    return machine;
}
