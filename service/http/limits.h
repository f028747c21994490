/* What a request may bring. docs/api.md states these; the shop's own are in service/shop.h. */
#ifndef SERVICE_HTTP_LIMITS_H
#define SERVICE_HTTP_LIMITS_H

/* The request line and all headers. */
#define HEAD_MAX 8192

/* Holds a full cart of the longest SKUs, escaped and indented. */
#define BODY_MAX 65536

/* A refused body is read to its end up to this size, since many clients read no reply until they
 * have sent everything. */
#define BODY_DRAIN_MAX (16 * 1024 * 1024)

#define NESTING_MAX 8
#define PAGE_SIZE_DEFAULT 100

/* Audits of the whole shop, from request to last byte: each may keep a temporary file. */
#define AUDITS_MAX 16

/* Pages longer than BODY_MAX stay in memory until their clients have read them. Once they add up to
 * this, more are refused. */
#define UNREAD_PAGES_MAX (32 * 1024 * 1024)

#endif
