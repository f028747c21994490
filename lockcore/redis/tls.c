#include "lockcore/redis/tls.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <string.h>
#include <sys/socket.h>

/* OpenSSL's own socket BIO calls write(), which raises SIGPIPE. */
static int write_socket(BIO *bio, const char *data, int size)
{
    ssize_t sent = send(*(int *)BIO_get_data(bio), data, (size_t)size, MSG_NOSIGNAL);
    BIO_clear_retry_flags(bio);
    if (sent < 0 && errno == EAGAIN)
        BIO_set_retry_write(bio);
    return (int)sent;
}

static int read_socket(BIO *bio, char *data, int size)
{
    ssize_t received = recv(*(int *)BIO_get_data(bio), data, (size_t)size, 0);
    BIO_clear_retry_flags(bio);
    if (received < 0 && errno == EAGAIN)
        BIO_set_retry_read(bio);
    return (int)received;
}

static long control_socket(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

const char *redis_tls_error(void)
{
    unsigned long error = ERR_peek_error();
    const char *reason = ERR_GET_LIB(error) == ERR_LIB_SYS ? strerrordesc_np(ERR_GET_REASON(error))
                                                           : ERR_reason_error_string(error);
    ERR_clear_error();
    return reason != NULL ? reason : "the connection was closed";
}

bool redis_tls_init(redis_tls *tls, const char *ca_file, cause *why)
{
    ERR_clear_error();
    tls->context = SSL_CTX_new(TLS_client_method());
    tls->socket_method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "quiet socket");
    if (tls->context == NULL || tls->socket_method == NULL) {
        cause_set(why, "cannot set up TLS: %s", redis_tls_error());
        return false;
    }
    BIO_meth_set_write(tls->socket_method, write_socket);
    BIO_meth_set_read(tls->socket_method, read_socket);
    BIO_meth_set_ctrl(tls->socket_method, control_socket);
    SSL_CTX_set_min_proto_version(tls->context, TLS1_2_VERSION);
    SSL_CTX_set_verify(tls->context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_mode(tls->context,
                     SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    if (ca_file != NULL ? SSL_CTX_load_verify_locations(tls->context, ca_file, NULL)
                        : SSL_CTX_set_default_verify_paths(tls->context))
        return true;
    cause_set(why, "cannot load the CA file %s: %s", ca_file ? ca_file : "of the system",
              redis_tls_error());
    return false;
}

void redis_tls_free(redis_tls *tls)
{
    SSL_CTX_free(tls->context);
    BIO_meth_free(tls->socket_method);
}

static bool expect_host(SSL *session, const char *host)
{
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host))
        return true;
    char name[256];
    OPENSSL_strlcpy(name, host, sizeof name); /* the SNI macro casts const away */
    SSL_set_hostflags(session, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return SSL_set1_host(session, host) && SSL_set_tlsext_host_name(session, name);
}

SSL *redis_tls_session(const redis_tls *tls, int *fd, const char *host)
{
    SSL *session = SSL_new(tls->context);
    BIO *bio = session != NULL && expect_host(session, host) ? BIO_new(tls->socket_method) : NULL;
    if (bio == NULL) {
        SSL_free(session);
        return NULL;
    }
    BIO_set_data(bio, fd);
    BIO_set_init(bio, 1);
    SSL_set_bio(session, bio, bio);
    return session;
}
