FROM golang:1.27-bookworm AS build
WORKDIR /src
# The native libraries change seldom, so they get a layer of their own.
COPY scripts/install scripts/
COPY scripts/packages scripts/packages
RUN scripts/install native && scripts/install packaging
COPY . .
RUN scripts/package tree

FROM debian:12-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /src/dist/andon /opt/andon
RUN useradd --uid 10001 --user-group --groups video --home-dir /data andon && install -d -o andon -g andon -m 700 /data && ln -s /opt/andon/bin/andon /usr/local/bin/andon
USER 10001
# A station's config, models and data folder, or the hub's folder.
WORKDIR /data
VOLUME /data
# A station or a hub touches this file every few seconds, for as long as its work gets on.
ENV ANDON_HEARTBEAT=/dev/shm/andon-heartbeat
HEALTHCHECK --interval=15s --start-period=2m CMD find "$ANDON_HEARTBEAT" -newermt '30 seconds ago' | grep -q .
ENTRYPOINT ["andon"]
CMD ["run"]
