/* The SQLite store's own traps, and the writer, whose syncs can be watched here. */
#include <errno.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/store/books.h"

static books b;
static cause why;

/* These two replace the C library's for SQLite. The hook runs first, and false fails the sync. */
static bool (*_Atomic before_sync)(int descriptor);

__attribute__((visibility("default"))) int fdatasync(int fildes)
{
    bool (*hook)(int) = before_sync;
    if (hook == NULL || hook(fildes))
        return (int)syscall(SYS_fdatasync, fildes);
    errno = EIO;
    return -1;
}

__attribute__((visibility("default"))) int fsync(int fd)
{
    return fdatasync(fd);
}

static void run_sql(sqlite3 *db, const char *text)
{
    ck_assert_msg(sqlite3_exec(db, text, NULL, NULL, NULL) == SQLITE_OK, "%s", sqlite3_errmsg(db));
}

static sqlite3 *open_outside(const char *text)
{
    sqlite3 *db;
    ck_assert_int_eq(sqlite3_open(b.options.location, &db), SQLITE_OK);
    run_sql(db, "PRAGMA wal_autocheckpoint = 0");
    run_sql(db, text);
    return db;
}

static struct stat stat_of(const char *suffix)
{
    struct stat file = {0};
    stat(rig_format(b.rig, "%s%s", b.options.location, suffix), &file);
    return file;
}

static rlim_t set_limit(int resource, rlim_t value)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    rlim_t before = limit.rlim_cur;
    limit.rlim_cur = value;
    setrlimit(resource, &limit);
    return before;
}

START_TEST(places_that_would_lose_orders_are_refused)
{
    b = books_prepare(ON_SQLITE);
    const char *places[] = {"", ":memory:", "file::memory:", "file:shop.db?mode=memory"};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        why = books_refusal(&(store_options){.location = places[i]});
        ASSERT_CAUSE(why, "could lose orders");
    }
    ck_assert_int_eq(chdir(rig_folder(b.rig)), 0);
    const char *servers[] = {"redis", "localhost:6380", "me:secret@shop", "redis:/:secret@shop/0"};
    for (size_t i = 0; i < sizeof servers / sizeof *servers; i++) {
        why = books_refusal(&(store_options){.location = servers[i]});
        ASSERT_CAUSE(why, "redis://");
        ck_assert_ptr_null(strstr(why.text, "secret"));
    }
    why = books_refusal(&(store_options){.location = rig_path(b.rig, "missing/shop.db")});
    ASSERT_CAUSE(why, "missing/shop.db");
    ASSERT_CAUSE(why, "No such file");
    why = books_refusal(&(store_options){.location = "postgres://me:secret@127.0.0.1:1/shop"});
    ck_assert_ptr_null(strstr(why.text, "secret"));
    books_end(&b);
}
END_TEST

START_TEST(a_file_that_is_not_ours_is_refused_and_left_alone)
{
    b = books_prepare(ON_SQLITE);
    sqlite3_close(open_outside("CREATE TABLE recipes (name)"));
    struct stat before = stat_of("");
    why = books_refusal(&b.options);
    ASSERT_CAUSE(why, "not a Stocklock store");
    struct stat after = stat_of("");
    ck_assert_mem_eq(&before.st_mtim, &after.st_mtim, sizeof before.st_mtim);

    b.options.location = rig_write_file(b.rig, "notes.txt", "flour, eggs and a pinch of salt\n");
    why = books_refusal(&b.options);
    ASSERT_CAUSE(why, "not a database");
    books_end(&b);
}
END_TEST

START_TEST(a_newer_format_is_refused_also_by_a_running_instance)
{
    b = books_start(ON_SQLITE);
    sqlite3_close(open_outside("PRAGMA user_version = 99"));
    why = books_refusal(&b.options);
    ASSERT_CAUSE(why, "format 99, which is newer");
    ck_assert_int_eq(books_sell_many(b.store, "widget", 1, &why), STORE_UNAVAILABLE);
    ASSERT_CAUSE(why, "format 99");
    books_end(&b);
}
END_TEST

START_TEST(a_deleted_file_takes_no_orders)
{
    b = books_start(ON_SQLITE);
    sale late;
    ck_assert_int_eq(sale_prepare(&late, b.store, "widget", 1, NULL), STORE_OK);
    ck_assert_int_eq(unlink(b.options.location), 0);
    ck_assert_int_eq(store_write(b.store, &late.commit, IN_TIME, &why), STORE_UNAVAILABLE);
    ASSERT_CAUSE(why, "deleted");
    /* Or "sold out" would be said of a file that is no longer the store. */
    ck_assert_int_eq(sale_prepare(&late, b.store, "widget", 1, NULL), STORE_UNAVAILABLE);
    ck_assert_int_eq(store_ping(b.store, IN_TIME, &why), STORE_UNAVAILABLE);
    books_end(&b);
}
END_TEST

typedef struct {
    sale sale;
    pthread_t thread;
    _Atomic pid_t thread_id;
    store_status status;
} committer;

static void *commit_sale(void *argument)
{
    committer *self = argument;
    self->thread_id = gettid();
    self->status = store_write(b.store, &self->sale.commit, IN_TIME, NULL);
    return NULL;
}

static void start_committer(committer *self, const char *sku)
{
    ck_assert_int_eq(sale_prepare(&self->sale, b.store, sku, 1, NULL), STORE_OK);
    self->thread_id = 0;
    pthread_create(&self->thread, NULL, commit_sale, self);
}

static bool is_asleep(const committer *self)
{
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", self->thread_id);
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return false;
    bool asleep = fscanf(file, "%*d %*s %c", &state) == 1 && state == 'S';
    fclose(file);
    return asleep;
}

static store_status finish_committer(committer *self)
{
    pthread_join(self->thread, NULL);
    return self->status;
}

static void assert_refused_at_deadline(void)
{
    sale hurried;
    ck_assert_int_eq(sale_prepare(&hurried, b.store, "hurried", 1, NULL), STORE_OK);
    int64_t deadline = clock_after_ms(50);
    ck_assert_int_eq(store_write(b.store, &hurried.commit, deadline, &why), STORE_UNAVAILABLE);
    ck_assert_int_ge(clock_now(), deadline);
    ck_assert_int_lt(clock_now(), deadline + 5 * NS_PER_S);
    ASSERT_CAUSE(why, "time ran out");
}

START_TEST(a_frozen_writer_stops_only_commits_and_each_at_its_deadline)
{
    b = books_start(ON_SQLITE);
    sqlite3 *frozen = open_outside("BEGIN IMMEDIATE");
    assert_refused_at_deadline(); /* as the leader */
    committer patient;
    start_committer(&patient, "patient");
    WAIT_UNTIL(is_asleep(&patient));
    assert_refused_at_deadline(); /* behind one that waits longer */
    store_close(books_open(&b.options));
    ck_assert_int_eq(books_audit(b.store), 0);
    sqlite3_close(frozen);
    ck_assert_int_eq(finish_committer(&patient), STORE_OK);
    ck_assert_int_eq(books_audit(b.store), 1);
    books_end(&b);
}
END_TEST

static atomic_int syncs;
static atomic_bool sync_may_end;

static bool count_and_stall(int descriptor)
{
    (void)descriptor;
    syncs++;
    for (int64_t give_up_at = IN_TIME; !sync_may_end && clock_now() < give_up_at;)
        clock_sleep_ms(1);
    return true;
}

START_TEST(commits_that_wait_together_share_a_sync_and_fail_alone)
{
    enum {
        FOLLOWERS = 16
    };
    b = books_start(ON_SQLITE);
    books_put(b.store, "first", 1);
    before_sync = count_and_stall;
    committer leader, followers[FOLLOWERS];
    start_committer(&leader, "first");
    WAIT_UNTIL(syncs == 1);
    ck_assert_int_eq(books_row(b.store, "first").sold, 0); /* reads go on, and see no early write */
    for (int i = 0; i < FOLLOWERS; i++) {
        start_committer(&followers[i], rig_format(b.rig, "pair-%d", i / 2));
        WAIT_UNTIL(is_asleep(&followers[i]));
    }
    assert_refused_at_deadline();
    sync_may_end = true;
    ck_assert_int_eq(finish_committer(&leader), STORE_OK);
    int stale = 0;
    for (int i = 0; i < FOLLOWERS; i++)
        stale += finish_committer(&followers[i]) == STORE_STALE;
    ck_assert_int_eq(stale, FOLLOWERS / 2);
    ck_assert_int_le(syncs, 4); /* 2, unless a thread slept before it reached the queue */
    ck_assert_int_eq(books_audit(b.store), 1 + FOLLOWERS / 2);
    books_end(&b);
}
END_TEST

static bool fail_sync(int descriptor)
{
    (void)descriptor;
    return false;
}

START_TEST(a_failed_sync_is_unknown)
{
    b = books_start(ON_SQLITE);
    books_put(b.store, "widget", 10);
    before_sync = fail_sync;
    sale doubtful, other;
    sale_prepare(&doubtful, b.store, "widget", 1, "doubtful");
    ck_assert_int_eq(store_write(b.store, &doubtful.commit, IN_TIME, &why), STORE_UNKNOWN);
    before_sync = NULL;

    /* Another instance's key takes the place of the one that was rolled back. */
    store *second = books_open(&b.options);
    sale_prepare(&other, second, "widget", 1, "other");
    ck_assert_int_eq(store_write(second, &other.commit, IN_TIME, &why), STORE_OK);
    store_close(second);
    ck_assert_int_eq(store_write(b.store, &other.commit, IN_TIME, &why), STORE_RACED);
    ck_assert_int_eq(books_sell_many(b.store, "widget", 1, &why), STORE_OK);
    ck_assert_int_eq(books_audit(b.store), 2);
    books_end(&b);
}
END_TEST

START_TEST(a_full_disk_refuses_and_recovers)
{
    b = books_start(ON_SQLITE);
    signal(SIGXFSZ, SIG_IGN);
    rlim_t before = set_limit(RLIMIT_FSIZE, 300000);
    int64_t sold = 0;
    store_status status;
    while ((status = books_sell_many(b.store, "widget", 100, &why)) == STORE_OK && sold < 100000)
        sold += 100;
    store_status read_status = store_ping(b.store, IN_TIME, NULL);
    set_limit(RLIMIT_FSIZE, before);
    ck_assert_int_eq(status, STORE_UNAVAILABLE);
    ASSERT_CAUSE(why, "full");
    ck_assert_int_eq(read_status, STORE_OK);
    ck_assert_int_eq(books_audit(b.store), sold);
    ck_assert_int_eq(books_sell_many(b.store, "widget", 100, &why), STORE_OK);
    ck_assert_int_eq(books_audit(b.store), sold + 100);
    books_end(&b);
}
END_TEST

static char long_sku[SKU_MAX + 1];

/* Writes about `megabytes` to the log. */
static store_status fill_log(int megabytes)
{
    memset(long_sku, 'x', SKU_MAX);
    store_status status = STORE_OK;
    for (int i = 0; i < 2 * megabytes && status == STORE_OK; i++)
        status = books_sell_many(b.store, long_sku, 2500, &why);
    return status;
}

START_TEST(selling_needs_no_new_descriptors)
{
    b = books_start(ON_SQLITE);
    store *second = books_open(&b.options);
    store *first = b.store;
    b.store = second; /* one that has never written */
    rlim_t before = set_limit(RLIMIT_NOFILE, 0);
    store_status status = fill_log(10);
    set_limit(RLIMIT_NOFILE, before);
    ck_assert_msg(status == STORE_OK, "%s", why.text);
    ck_assert_int_gt(stat_of("").st_size, 1000000); /* so it has checkpointed too */
    store_close(first);
    books_end(&b);
}
END_TEST

static sqlite3 *rival;
static ino_t database_inode;
static int checkpoints, unguarded_checkpoints;

/* Only a checkpoint syncs the database file. */
static bool try_to_write_beside_checkpoint(int descriptor)
{
    struct stat file;
    if (fstat(descriptor, &file) == 0 && file.st_ino == database_inode) {
        checkpoints++;
        unguarded_checkpoints +=
            sqlite3_exec(rival, "BEGIN IMMEDIATE; ROLLBACK", NULL, NULL, NULL) != SQLITE_BUSY;
    }
    return true;
}

static void fill_log_during_audit(void *unused, const stock_row *row)
{
    (void)unused;
    (void)row;
    ck_assert_int_eq(fill_log(22), STORE_OK);
}

START_TEST(checkpoints_hold_the_write_lock_and_bound_the_log_beside_an_audit)
{
    b = books_start(ON_SQLITE);
    books_put(b.store, "widget", 1);
    rival = open_outside("SELECT * FROM shop");
    database_inode = stat_of("").st_ino;
    before_sync = try_to_write_beside_checkpoint;
    ck_assert_int_eq(store_audit(b.store, NULL, fill_log_during_audit, NULL, 20000, &why),
                     STORE_OK);
    ck_assert_int_lt(stat_of("-wal").st_size, 10000000);
    store_close(b.store);
    b.store = NULL;
    before_sync = NULL;
    ck_assert_int_ge(checkpoints, 2);
    ck_assert_int_eq(unguarded_checkpoints, 0);
    sqlite3_close(rival);
    books_end(&b);
}
END_TEST

START_TEST(the_log_shrinks_after_an_outside_reader_and_goes_at_the_last_close)
{
    b = books_start(ON_SQLITE);
    books_put(b.store, "widget", 1);
    sqlite3 *backup = open_outside("BEGIN; SELECT * FROM stock");
    ck_assert_int_eq(fill_log(19), STORE_OK);
    off_t grown = stat_of("-wal").st_size;
    sqlite3_close(backup);
    ck_assert_int_eq(fill_log(2), STORE_OK);
    ck_assert_int_lt(stat_of("-wal").st_size, grown);
    store_close(b.store);
    b.store = NULL;
    ck_assert_int_eq(stat_of("-wal").st_ino, 0);
    books_end(&b);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("SQLite store");
    TCase *files = test_case(suite, "files");
    tcase_add_test(files, places_that_would_lose_orders_are_refused);
    tcase_add_test(files, a_file_that_is_not_ours_is_refused_and_left_alone);
    tcase_add_test(files, a_newer_format_is_refused_also_by_a_running_instance);
    tcase_add_test(files, a_deleted_file_takes_no_orders);
    TCase *writer = test_case(suite, "writer");
    tcase_add_test(writer, a_frozen_writer_stops_only_commits_and_each_at_its_deadline);
    tcase_add_test(writer, commits_that_wait_together_share_a_sync_and_fail_alone);
    TCase *disk = test_case(suite, "disk");
    tcase_add_test(disk, a_failed_sync_is_unknown);
    tcase_add_test(disk, a_full_disk_refuses_and_recovers);
    tcase_add_test(disk, selling_needs_no_new_descriptors);
    tcase_add_test(disk, checkpoints_hold_the_write_lock_and_bound_the_log_beside_an_audit);
    tcase_add_test(disk, the_log_shrinks_after_an_outside_reader_and_goes_at_the_last_close);
    return suite;
}
