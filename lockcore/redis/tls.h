/* TLS sessions that verify the server's certificate and name, and never raise SIGPIPE. */
#ifndef LOCKCORE_REDIS_TLS_H
#define LOCKCORE_REDIS_TLS_H

#include <openssl/ssl.h>
#include <stdbool.h>

#include "common/cause.h"

typedef struct {
    SSL_CTX *context;
    BIO_METHOD *socket_method;
} redis_tls;

/* `ca_file` is NULL for the system's CAs. Call redis_tls_free() after a failure too. */
bool redis_tls_init(redis_tls *tls, const char *ca_file, cause *why);
void redis_tls_free(redis_tls *tls);

/* A client session on *fd, which stays the caller's and must outlive it. NULL without memory. */
SSL *redis_tls_session(const redis_tls *tls, int *fd, const char *host);

/* A static text for this thread's last OpenSSL error, which is cleared. */
const char *redis_tls_error(void);

#endif
