# One image for every role in docker-compose.yml: Redis, the instances, the balancer and the load.
FROM debian:bookworm-slim AS build
WORKDIR /src
COPY scripts/install-packages scripts/
RUN scripts/install-packages build && apt-get install -y -qq --no-install-recommends make
COPY . .
RUN make -s -j"$(nproc)" install DESTDIR=/staged

FROM debian:bookworm-slim
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    ca-certificates curl haproxy redis-server \
    libcjson1 libcurl4 libevent-core-2.1-7 libevent-extra-2.1-7 libevent-pthreads-2.1-7 \
    libhiredis0.14 libmicrohttpd12 libsqlite3-0 libssl3 libutf8proc2 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin stocklock \
 && install -d -o stocklock -g stocklock -m 700 /data /secrets
COPY --from=build /staged/usr/local/bin/ /usr/local/bin/
COPY deploy/with-token deploy/run-load /usr/local/bin/
COPY deploy/haproxy.cfg /etc/haproxy/haproxy.cfg
USER stocklock
WORKDIR /data
EXPOSE 8080
CMD ["stocklockd", "--listen", "0.0.0.0:8080"]
