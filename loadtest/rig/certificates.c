#include "loadtest/rig/internal.h"

static void make_certificate(rig *r, const char *folder, const char *name, const char *const *extra)
{
    const char *const *request = RIG_LIST(
        "openssl", "req", "-x509", "-config", "/dev/null", "-days", "2", "-nodes", "-newkey", "ec",
        "-pkeyopt", "ec_paramgen_curve:prime256v1", "-subj",
        rig_format(r, "/CN=Stocklock test %s", name), "-keyout",
        rig_format(r, "%s/%s.key", folder, name), "-out", rig_format(r, "%s/%s.crt", folder, name));
    rig_result made = rig_run(r, rig_join(r, request, extra), NULL);
    if (made.status != 0)
        rig_fail("openssl could not make a certificate:\n%s", made.errors);
}

void rig_make_certificates(rig *r, const char *folder, const char *names)
{
    make_certificate(r, folder, "ca", RIG_LIST("-addext", "basicConstraints=critical,CA:TRUE"));
    make_certificate(r, folder, "server",
                     RIG_LIST("-CA", rig_format(r, "%s/ca.crt", folder), "-CAkey",
                              rig_format(r, "%s/ca.key", folder), "-addext",
                              rig_format(r, "subjectAltName=%s", names)));
}
