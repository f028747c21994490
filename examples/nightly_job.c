/* Runs a job on one machine at a time.
 *
 *   cc examples/nightly_job.c $(pkg-config --cflags --libs lockcore) -o nightly_job
 *   ./nightly_job redis://127.0.0.1:6379 */
#include <inttypes.h>
#include <stdio.h>

#include <lockcore.h>

static lockcore_status run_job(lockcore_client *client)
{
    lockcore_lock *lock;
    lockcore_status status = lockcore_acquire(client, "nightly-job", 5000, &lock);
    if (status != LOCKCORE_OK)
        return status;

    /* The lease is renewed in the background. A long job checks between steps that it still holds
     * the lock, and sends the token with each write, so that its store can refuse a late one. */
    for (int step = 1; step <= 3 && lockcore_held(lock); step++)
        printf("step %d under token %" PRIu64 "\n", step, lockcore_token(lock));

    return lockcore_release(lock); /* LOCKCORE_LOST if the hold ended early */
}

int main(int argc, char **argv)
{
    lockcore_client *client;
    const char *url = argc > 1 ? argv[1] : "redis://127.0.0.1:6379";
    lockcore_status status = lockcore_open(url, NULL, &client);
    if (status == LOCKCORE_OK)
        status = run_job(client);
    if (status != LOCKCORE_OK)
        fprintf(stderr, "nightly_job: %s\n", lockcore_last_error());
    lockcore_close(client);
    return status == LOCKCORE_OK ? 0 : 1;
}
