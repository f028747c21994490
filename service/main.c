/* stocklockd: HTTP -> orders -> guard -> store. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/flags.h"
#include "service/guards/mode.h"
#include "service/http/server.h"
#include "service/log.h"
#include "service/stage.h"

static int fail(int status, const cause *why)
{
    fprintf(stderr, "stocklockd: %s\n", why->text);
    return status;
}

/* Before any thread starts, so that all inherit the mask and only the server sees a stop. */
static sigset_t take_over_signals(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    return stops;
}

static int serve(const config *settings, server *http, cause *why)
{
    orders *shop = orders_open(settings, why);
    if (shop == NULL)
        return fail(EXIT_FAILURE, why);
    if (!guard_mode_is_safe(guard_mode_find(settings->lock)))
        log_warning("--lock %s can oversell; only 'on' and 'atomic' are safe", settings->lock);
    server_run(http, shop);
    orders_close(shop);
    log_info("stopped");
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    const config settings = config_parse(argc, argv);
    cause why;
    listen_address address;
    access_policy policy;
    if (!listen_address_resolve(settings.listen, &address, &why) ||
        !access_policy_choose(&settings, &address, &policy, &why))
        return fail(EXIT_USAGE, &why);

    sigset_t stops = take_over_signals();
    if (settings.stage != NULL && !stage_open(settings.stage, &why))
        return fail(EXIT_FAILURE, &why);
    /* The port comes first: an instance that cannot serve should not create a store. */
    server *http = server_open(&settings, &address, &policy, &stops, &why);
    if (http == NULL)
        return fail(EXIT_FAILURE, &why);
    int status = serve(&settings, http, &why);
    server_close(http);
    return status;
}
