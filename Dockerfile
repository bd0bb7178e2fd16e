# The image for `kubefed init --host-cluster-context`: see docs/install.md.
FROM debian:12-slim AS build
RUN apt-get update && apt-get install --yes --no-install-recommends make
COPY . /source
RUN make -C /source package

FROM debian:12-slim
COPY --from=build /source/build/packages/*.deb /tmp/
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates /tmp/*.deb \
 && rm -rf /tmp/*.deb /var/lib/apt/lists/*
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["kubefed"]
